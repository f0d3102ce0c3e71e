// What differs between the GPU, where results are timed against cuBLAS, and the emulator, where they are only
// verified. bench_gpu.cpp and bench_emulated.cpp each define make_bench(); a program links one of them.
#pragma once

#include <span>

#include "contender.hpp"
#include "report.hpp"
#include "settings.hpp"

namespace weft::profiler {

class Bench {
 public:
  virtual ~Bench() = default;

  // The first line names the device.
  [[nodiscard]] virtual std::string describe() const = 0;
  // Why the device cannot take a problem of this size; empty if it can.
  [[nodiscard]] virtual std::string obstacle(const Problem& problem) const = 0;
  [[nodiscard]] virtual double roofline_microseconds(const Problem& problem) const = 0;
  // cuBLAS at its fastest.
  virtual Contender baseline(const Operands& operands) = 0;
  virtual void time(std::span<Contender> contenders, Rotation rotation) = 0;
  // Of an --operation other than gemm.
  virtual Outcome run_operation(const Problem& problem) = 0;
  // The reports of --mode=accuracy and --mode=overhead.
  virtual std::string measure_accuracy(const Problem& problem) = 0;
  virtual std::string measure_overhead(const Problem& problem) = 0;
};

extern const bool built_for_emulator;

std::unique_ptr<Bench> make_bench(const Settings& settings, cudaStream_t stream);

}  // namespace weft::profiler

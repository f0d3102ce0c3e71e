#include "bench.hpp"

namespace weft::profiler {
namespace {

class EmulatedBench final : public Bench {
 public:
  [[nodiscard]] std::string describe() const override { return "the CPU emulator, which verifies and does not time\n"; }

  [[nodiscard]] std::string obstacle(const Problem& problem) const override {
    constexpr double max_flops = 0x1p31;
    constexpr double max_bytes = 0x1p28;
    if (problem.flops() <= max_flops && problem.bytes() <= max_bytes) return "";
    return "too large for the emulator, whose limits are 2^30 multiply-adds and 256 MiB";
  }

  [[nodiscard]] double roofline_microseconds(const Problem& /*problem*/) const override { return 0; }
  Contender baseline(const Operands& /*operands*/) override { throw Error("cuBLAS does not run in the emulator"); }
  void time(std::span<Contender> /*contenders*/, Rotation /*rotation*/) override {}
  Outcome run_operation(const Problem& /*problem*/) override {
    throw Error("--operation: the emulator runs only gemm");
  }
  std::string measure_accuracy(const Problem& /*problem*/) override {
    throw Error("--mode=accuracy needs a GPU; the emulator only verifies");
  }
  std::string measure_overhead(const Problem& /*problem*/) override {
    throw Error("--mode=overhead needs a GPU; the emulator only verifies");
  }
};

}  // namespace

const bool built_for_emulator = true;

std::unique_ptr<Bench> make_bench(const Settings& /*settings*/, cudaStream_t /*stream*/) {
  return std::make_unique<EmulatedBench>();
}

}  // namespace weft::profiler

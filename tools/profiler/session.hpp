// Runs problems: lays out the operands, verifies each contender, then times those that passed.
#pragma once

#include "bench.hpp"
#include "report.hpp"
#include "verifier.hpp"

namespace weft::profiler {

class Session {
 public:
  Session(const Settings& settings, const KernelChoice& kernels, const Workload& workload, Bench& bench,
          cudaStream_t stream);

  // Throws if the device fails, since nothing can run on it afterwards.
  Outcome run(const Problem& problem);

 private:
  [[nodiscard]] std::vector<Contender> weft_contenders(const Operands& operands) const;
  [[nodiscard]] Contender weft_contender(const Operands& operands, const KernelInfo* kernel, int split_k) const;
  void call_and_verify(Contender& contender, const Operands& operands) const;

  const Settings& settings_;
  const KernelChoice& kernels_;
  Bench& bench_;
  cudaStream_t stream_;
  DeviceMemory arena_;
  DeviceMemory peer_arena_;
  DeviceMemory workspace_;
  Verifier verifier_;
};

}  // namespace weft::profiler

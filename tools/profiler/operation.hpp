// What --operation can name besides gemm. Each file in operations/ registers one, and runs only on a GPU:
//
//   const Registration registration("fused_gemm", [](const Problem& problem, const Lab& lab) { return ...; });
#pragma once

#include "cublas.hpp"
#include "gpu.hpp"
#include "report.hpp"
#include "timer.hpp"

namespace weft::profiler {

struct Lab {
  const Settings& settings;
  cudaStream_t stream;
  const Gpu& gpu;
  const Timer& timer;
  const Cublas& cublas;

  // The fastest of cuBLAS's algorithms for `operands`, not yet tried out. `adjust` is as for Cublas::candidates.
  [[nodiscard]] Contender best_cublas(const Operands& operands, const Cublas::Adjust& adjust = {}) const;

  // Times the usable ones against each other. One call does `flops`, and moves rotation.bytes.
  [[nodiscard]] Outcome race(const Problem& problem, std::vector<Contender> contenders, Rotation rotation,
                             double flops) const;
};

// Throws a weft::Error for a problem that it cannot make sense of, such as one with an unknown variant.
using Operation = Outcome (*)(const Problem&, const Lab&);

struct Registration {
  Registration(const char* name, Operation operation);
};

// Throws if there is none of this name.
Operation find_operation(const std::string& name);

}  // namespace weft::profiler

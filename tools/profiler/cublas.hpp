// The baseline.
#pragma once

#include <cublas_v2.h>

#include "contender.hpp"

namespace weft::profiler {

class Cublas {
 public:
  static constexpr size_t workspace_bytes = size_t{64} << 20;

  Cublas(cudaStream_t stream, const DeviceMemory& workspace);

  // cublasGemmEx, or its strided batched form.
  [[nodiscard]] Contender plain(const Problem& problem) const;

  // plain() and the first eight algorithms that cuBLASLt proposes, less those that fail when called once.
  [[nodiscard]] std::vector<Contender> candidates(const Operands& operands) const;

 private:
  cudaStream_t stream_;
  const DeviceMemory& workspace_;
  std::shared_ptr<cublasContext> handle_;
};

}  // namespace weft::profiler

// The baseline.
#pragma once

#include <cublasLt.h>
#include <cublas_v2.h>

#include "contender.hpp"

namespace weft::profiler {

class Cublas {
 public:
  static constexpr size_t workspace_bytes = size_t{64} << 20;

  Cublas(cudaStream_t stream, const DeviceMemory& workspace);

  // cublasGemmEx, or its strided batched form.
  [[nodiscard]] Call plain(const Problem& problem) const;

  // Sets further attributes, such as an epilogue. cuBLAS's D is column-major: a row-major one is computed transposed.
  using Adjust = std::function<void(cublasLtMatmulDesc_t)>;

  // plain(), unless `adjust` is given, and the first eight algorithms that cuBLASLt proposes, less those that fail
  // when called once. All have the problem's precision, or the type's own where cuBLAS lacks that.
  [[nodiscard]] std::vector<Contender> candidates(const Operands& operands, const Adjust& adjust = {}) const;

  [[nodiscard]] cublasHandle_t handle() const { return handle_.get(); }

 private:
  cudaStream_t stream_;
  const DeviceMemory& workspace_;
  std::shared_ptr<cublasContext> handle_;
};

}  // namespace weft::profiler

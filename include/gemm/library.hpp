// The precompiled GEMM (CMake target weft::gemm). Plain C++.
#pragma once

#include "config.hpp"
#include "options.hpp"

namespace weft {

// D = alpha * A * B + beta * C, with A m x k and B k x n. Asynchronous on options.stream.
// Throws weft::Error before any launch if the call is not valid.
void gemm(const AnyMatrix& a, const AnyMatrix& b, const AnyMatrix& d, const GemmOptions& options = {},
          Where where = {});

// One precompiled kernel, and one way of dealing tiles to it. Each takes every order of every operand, and writes
// every type that its inputs allow.
struct KernelInfo {
  const char* name;
  uint32_t inputs;  // a bit for each Type of A and B
  Type accumulator;
  bool tensor_cores;
  Dims tile;
  Dims instruction;
  int stages;
  int cluster;  // blocks
  int min_sm;   // compute capability times 10
  int max_sm;
  Math math;  // for the tiny and general kernels, fma

  [[nodiscard]] constexpr bool takes(Type input) const { return (inputs >> static_cast<int>(input) & 1) != 0; }
};

int gemm_kernel_count();
const KernelInfo& gemm_kernel(int index);

// What gemm() would do with the same arguments.
struct Plan {
  const KernelInfo* kernel = nullptr;  // null if there is nothing to compute
  int split_k = 1;
  size_t workspace_bytes = 0;
  double predicted_microseconds = 0;
  char description[160] = {};
};

Plan plan_gemm(const AnyMatrix& a, const AnyMatrix& b, const AnyMatrix& d, const GemmOptions& options = {},
               Where where = {});

}  // namespace weft

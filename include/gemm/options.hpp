// Everything about a GEMM call besides A, B and D. Plain C++.
#pragma once

#include <driver_types.h>

#include "../layout/error.hpp"
#include "matrix.hpp"

namespace weft {

// alpha or beta: a number, or a float in device memory that is read when the kernel runs.
struct Scalar {
  float value = 0;
  const float* pointer = nullptr;

  constexpr Scalar(double number = 0) : value(static_cast<float>(number)) {}
  [[nodiscard]] constexpr bool known_zero() const { return pointer == nullptr && value == 0; }
  [[nodiscard]] WEFT_HOST_DEVICE float load() const { return pointer != nullptr ? *pointer : value; }
};

inline Scalar on_device(const float* pointer, Where where = {}) {
  if (pointer == nullptr) refuse(where, "on_device: the pointer to alpha or beta is null");
  Scalar scalar;
  scalar.pointer = pointer;
  return scalar;
}

// Device memory that the caller lends for the length of the call.
struct Workspace {
  void* data = nullptr;
  size_t bytes = 0;
};

struct GemmOptions {
  Scalar alpha = 1;
  Scalar beta = 0;
  AnyMatrix c = {};  // left out, C is D
  cudaStream_t stream = nullptr;
  int max_sms = 0;               // 0: the whole device
  Workspace workspace = {};      // left out, the library finds its own
  const char* kernel = nullptr;  // a name from gemm_kernels(); left out, the cost model picks
  int split_k = 0;               // pieces to cut K into; 0: the cost model picks
};

}  // namespace weft

// Everything about a GEMM call besides A, B and D. Plain C++.
#pragma once

#include <driver_types.h>

#include "../layout/error.hpp"
#include "math.hpp"
#include "matrix.hpp"

namespace weft {

// The type of an alpha or beta in device memory, for A and B of type `input`.
constexpr Type scalar_type(Type input) { return is_complex(input) || input == Type::f64 ? input : Type::f32; }

// alpha or beta: a number, or one in device memory that is read when the kernel runs.
struct Scalar {
  cf64 exact;
  float value;  // the same, rounded here because most GPUs are slow with doubles
  Type pointed_type = Type::f32;
  const void* pointer = nullptr;

  constexpr Scalar(double real = 0, double imag = 0) : exact(real, imag), value(static_cast<float>(real)) {}
  template <class T>
  constexpr Scalar(Complex<T> number) : Scalar(number.real, number.imag) {}

  [[nodiscard]] constexpr bool known_zero() const { return pointer == nullptr && exact.real == 0 && exact.imag == 0; }

  // T is the problem's scalar_type.
  template <class T = float>
  [[nodiscard]] WEFT_HOST_DEVICE T load() const {
    if (pointer != nullptr) return *static_cast<const T*>(pointer);
    if constexpr (is_complex(type_of<T>)) {
      return T(static_cast<typename T::Part>(exact.real), static_cast<typename T::Part>(exact.imag));
    } else {
      return std::is_same_v<T, float> ? value : static_cast<T>(exact.real);
    }
  }
};

template <class T>
Scalar on_device(const T* pointer, Where where = {}) {
  if (pointer == nullptr) refuse(where, "on_device: the pointer to alpha or beta is null");
  Scalar scalar;
  scalar.pointer = pointer;
  scalar.pointed_type = type_of<T>;
  return scalar;
}
inline Scalar on_device(const float* pointer, Where where = {}) { return on_device<float>(pointer, where); }

// Device memory that the caller lends for the length of the call.
struct Workspace {
  void* data = nullptr;
  size_t bytes = 0;

  [[nodiscard]] Workspace aligned_part() const {
    const size_t skipped = -reinterpret_cast<std::uintptr_t>(data) % 256;
    return skipped < bytes ? Workspace{static_cast<char*>(data) + skipped, bytes - skipped} : Workspace{data, 0};
  }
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
  Precision precision = Precision::standard;
  // Floats that an fp8 A (m x k) and B (k x n) are multiplied by. Along each side there is one for the whole side,
  // one for every 128, or, except along k, one for each row of A or column of B.
  AnyMatrix scale_a = {}, scale_b = {};
};

}  // namespace weft

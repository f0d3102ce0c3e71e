// How a caller describes the vectors that a fusion reads, and the reductions that it writes. Plain C++.
#pragma once

#include "options.hpp"

namespace weft {

// What a vector has one element for.
enum class Per : std::uint8_t { row, column, matrix };

constexpr Per flipped(Per per) { return per == Per::row ? Per::column : per == Per::column ? Per::row : per; }

// In device memory. Distances are in elements.
struct AnyVector {
  const void* data = nullptr;
  Type type = Type::f32;
  Per per = Per::column;
  int64_t stride = 1;
  int64_t batch_stride = 0;
};

template <class T, Per Each>
struct Vector : AnyVector {
  // A vector for each matrix of the batch, `distance` elements apart. Without this, one serves them all.
  [[nodiscard]] constexpr Vector batched(int64_t distance) const { return {{data, type, per, stride, distance}}; }
};

// One number for each row of D, as the scales of tokens.
template <class T>
constexpr Vector<T, Per::row> per_row(const T* data, int64_t stride = 1) {
  return {{data, type_of<T>, Per::row, stride}};
}
// One number for each column of D, as a linear layer's bias.
template <class T>
constexpr Vector<T, Per::column> per_column(const T* data, int64_t stride = 1) {
  return {{data, type_of<T>, Per::column, stride}};
}
// One number, read when the kernel runs.
template <class T>
constexpr Vector<T, Per::matrix> scalar(const T* data) {
  return {{data, type_of<T>, Per::matrix}};
}

enum class Reduce : std::uint8_t { sum, abs_max };

// Receives one float for each row, column or matrix of D. Those of a batch follow each other.
template <Reduce How, Per Each>
struct Reduction {
  float* data;
};

template <Per Each>
constexpr Reduction<Reduce::sum, Each> sum_per(float* data) {
  return {data};
}
template <Per Each>
constexpr Reduction<Reduce::abs_max, Each> abs_max_per(float* data) {
  return {data};
}

}  // namespace weft

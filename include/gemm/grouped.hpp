// Many products of different sizes in one launch (CMake target weft::gemm). Plain C++. See docs/grouped.md.
#pragma once

#include <span>

#include "options.hpp"

namespace weft {

enum class Ragged : std::uint8_t { m, k };

// One side of a product, cut into groups. Group g runs from ends[g - 1], or 0, to just before ends[g].
// `ends` is in device memory and is read when the kernel runs. Each is clamped between the one before it and the side.
struct Groups {
  Ragged side;
  const std::int32_t* ends;
  int64_t count;
};

// Each group of A's rows is multiplied by its own matrix of the batch B, into the same rows of D.
constexpr Groups ragged_m(const std::int32_t* ends, int64_t count) { return {Ragged::m, ends, count}; }
// Each group of A's columns is multiplied by the same rows of B, into its own matrix of the batch D.
constexpr Groups ragged_k(const std::int32_t* ends, int64_t count) { return {Ragged::k, ends, count}; }

// D = alpha * A * B + beta * C for each group. Asynchronous on options.stream.
// Throws weft::Error before any launch if the call is not valid.
void grouped_gemm(const AnyMatrix& a, const AnyMatrix& b, const AnyMatrix& d, const Groups& groups,
                  const GemmOptions& options = {}, Where where = {});

// One product of a list. The last three are as in GemmOptions.
struct GemmOperands {
  AnyMatrix a, b, d;
  AnyMatrix c = {}, scale_a = {}, scale_b = {};
};

// The same for products that share only their types, alpha and beta. The list itself is in host memory.
void grouped_gemm(std::span<const GemmOperands> products, const GemmOptions& options = {}, Where where = {});

}  // namespace weft

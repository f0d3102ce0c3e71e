// What the thin kernel and the cost model both know of its shape. Plain C++.
#pragma once

#include "matrix.hpp"

namespace weft::thin {

inline constexpr int threads = 256, blocks_per_sm = 2;
inline constexpr int columns = 4;        // of a thread
inline constexpr int fewest_pieces = 8;  // of K among a block's threads: a power of two from this to `threads`

inline constexpr int most_useful_rows = 32;

// Floats may be summed in double, which takes twice the registers.
constexpr int most_rows(Type input) { return input == Type::f32 ? 4 : 8; }
// The rows of the kernel that takes a thin side of m.
constexpr int rows(int m, Type input) { return m <= 2 ? m : m <= 4 ? 4 : most_rows(input); }
// The steps along K whose loads a thread has in flight.
constexpr int depth(int rows, Type input) { return rows < most_rows(input) ? 8 : 4; }
// The columns of a block.
constexpr int width(int pieces) { return threads / pieces * columns; }

// For an operand as (rows,k).
constexpr bool runs_along_k(const AnyMatrix& x) { return x.order == Order::row; }

// A step along K must be under 2^32 bytes.
constexpr bool can_step_through(const AnyMatrix& x) { return runs_along_k(x) || bytes_of(x.type, x.ld) <= UINT32_MAX; }

}  // namespace weft::thin

// A or B of any type, order and alignment, read a number at a time.
#pragma once

#include "operand.hpp"

namespace weft {

// (rows, k) of real numbers. Each row of a complex operand is followed by a row of its imaginary parts.
struct RealView {
  using Offsets = Layout<Shape<Shape<_2, int>, int>, Stride<Stride<int64_t, int64_t>, int64_t>>;

  const void* data;
  int64_t batch_stride;
  Offsets offsets;
  int rows, depth;
  Type type;
  bool indirect;

  static RealView of(const AnyMatrix& x) {
    const int sides = sides_of(x.type), rows = static_cast<int>(x.rows * sides), depth = static_cast<int>(x.columns);
    const int64_t down = x.order == Order::row ? x.ld : 1, along = x.order == Order::row ? 1 : x.ld;
    return {x.data,
            x.indirect ? 0 : x.batch_stride * sides,
            Offsets({{_2{}, ceil_div(rows, 2)}, depth}, {{sides == 2 ? 1 : down, 2 * down}, along * sides}),
            rows,
            depth,
            x.type,
            x.indirect};
  }

  // Stored is float, double, or a byte for the types of 8 bits and fewer.
  template <class Stored>
  struct Reader {
    const RealView& view;
    const Stored* base;
    int64_t first;

    [[nodiscard]] WEFT_DEVICE int64_t offset(int row, int k) const { return first + view.offsets(row, k); }
    [[nodiscard]] WEFT_DEVICE bool has_nibbles() const {
      return sizeof(Stored) == 1 && (view.type == Type::s4 || view.type == Type::u4);
    }

    // A 4-bit integer comes widened to 8.
    WEFT_DEVICE Stored operator()(int row, int k) const {
      const int64_t at = offset(row, k);
      if constexpr (sizeof(Stored) == 1) {
        if (has_nibbles()) return view.type == Type::s4 ? s4{base[at >> 1]}.get(at & 1) : u4{base[at >> 1]}.get(at & 1);
      }
      return base[at];
    }
  };

  template <class Stored>
  [[nodiscard]] WEFT_DEVICE Reader<Stored> reader(int batch) const {
    return {*this, Operand{data, 0, 0, indirect}.start<const Stored>(batch), batch * batch_stride};
  }
};

// The 2 x 2 sums, as (column, row), of two rows of A and two of B. a(row, k) and b(row, k) give numbers.
template <class Sum, class A, class B>
WEFT_DEVICE auto product_by_fma(const A& a, const B& b, Coord<int, int> first, Coord<int, int> second,
                                Shape<int, int> extent, int k_begin, int k_end) {
  const auto within = [](int index, int count) { return index < count ? index : count - 1; };
  const int rows[] = {within(get<0>(first), get<0>(extent)), within(get<0>(second), get<0>(extent))};
  const int columns[] = {within(get<1>(first), get<1>(extent)), within(get<1>(second), get<1>(extent))};
  Tensor sums = make_tensor<Sum>(Shape<_2, _2>{});
  clear(sums);
  const auto step = [&](int k) {
    for_each_index(_4{}, [&](int i) {
      sums(i) = fma(static_cast<Sum>(a(rows[i / 2], k)), static_cast<Sum>(b(columns[i % 2], k)), sums(i));
    });
  };
  constexpr int together = 4;  // steps whose loads are in flight at once
  int k = k_begin;
  WEFT_NO_UNROLL
  for (; k + together <= k_end; k += together) for_each_index(Int<together>{}, [&](int i) { step(k + i); });
  WEFT_NO_UNROLL
  for (; k < k_end; ++k) step(k);
  return sums;
}

// An operand's scales, by its row and its block of K.
struct Scales {
  const float* data;  // null for ones
  int64_t batch_stride;
  Shape<int, int> last;  // row, and block of K
  Stride<int, int> steps;
  int row_shift;
  static constexpr int block_shift = log2_of(scale_block);

  static Scales of(const AnyMatrix& scales, int64_t rows) {
    const int ld = scales.line_count() > 1 ? static_cast<int>(scales.ld) : 0;
    return {static_cast<const float*>(scales.data),
            scales.batch_stride,
            {static_cast<int>(scales.rows) - 1, static_cast<int>(scales.columns) - 1},
            {scales.order == Order::row ? ld : 1, scales.columns == 1          ? 0
                                                  : scales.order == Order::row ? 1
                                                                               : ld},
            scales.rows == 1      ? 31
            : scales.rows == rows ? 0
                                  : block_shift};
  }

  // Offsets are 32-bit, as the widest tile has no registers for more. Past the edge they are the last one's.
  [[nodiscard]] WEFT_DEVICE uint32_t offset_of_row(int row) const {
    return min(row >> row_shift, get<0>(last)) * get<0>(steps);
  }
  [[nodiscard]] WEFT_DEVICE uint32_t offset_of_block(int k_block) const {
    return min(k_block, get<1>(last)) * get<1>(steps);
  }
  [[nodiscard]] WEFT_DEVICE const float* of_batch(int batch) const { return data + batch * batch_stride; }

  WEFT_DEVICE float operator()(int row, int k_block, int batch) const {
    return data == nullptr ? 1 : of_batch(batch)[offset_of_row(row) + offset_of_block(k_block)];
  }
};

}  // namespace weft

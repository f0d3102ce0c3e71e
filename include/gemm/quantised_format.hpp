// Where everything lies in packed weights. Users store these bytes, so a change here needs a new version, and readers
// for the old ones. Plain C++. See docs/quantised.md.
#pragma once

#include "../layout/layout.hpp"
#include "../tensor/number.hpp"

namespace weft {

// A k x n matrix of small integers. Down each column, every `group_size` of them share a scale and a zero point.
struct WeightFormat {
  int64_t k = 0, n = 0;
  int bits = 4;              // or 8
  int group_size = 128;      // 32, 64, a multiple of 128, or 0 for the whole column
  Type type = Type::f16;     // or bf16: of the scales, the activations and the expanded weights
  bool zero_points = false;  // without them, zero is 2^(bits - 1)

  bool operator==(const WeightFormat&) const = default;
  [[nodiscard]] constexpr int64_t groups() const {
    return group_size == 0 ? (k > 0 ? 1 : 0) : ceil_div(k, int64_t{group_size});
  }
  [[nodiscard]] constexpr int64_t packed_bytes() const;
};

namespace packing {

inline constexpr int version = 1;
inline constexpr int header_bytes = 128;

// After the header come the values: for each strip of 16 columns, its blocks in order of k.
inline constexpr int strip_columns = 16, block_words = 128;
WEFT_HOST_DEVICE constexpr int block_depth(int bits) { return block_words * 32 / bits / strip_columns; }

// From (column, k) to the number of a value in its block, counted from the lowest bits of the first byte. Each 16
// bytes are one thread's share of a tensor core's A operand, and a mask picks two neighbours in k out of a word.
template <int Bits>
using Block = std::conditional_t<
    Bits == 4, Layout<Shape<Shape<_8, _2>, Shape<_2, _4, _2, _4>>, Stride<Stride<_128, _1>, Stride<_4, _32, _2, _8>>>,
    Layout<Shape<Shape<_8, _2>, Shape<_2, _4, _2, _2>>, Stride<Stride<_64, _1>, Stride<_2, _16, _4, _8>>>>;

// Then for each group a row of scales and, if there are any, a row of zero points. A row has 16 bits for each column,
// and in each strip columns c and c + 8 share a word.
using RowOrder = Layout<Shape<_8, _2, int>, Stride<_2, _1, _16>>;

struct Sections {
  int64_t strips, strip_words;
  int64_t rows_per_group, rows, row_words;

  constexpr explicit Sections(const WeightFormat& format)
      : strips(ceil_div(format.n, int64_t{strip_columns})),
        strip_words(ceil_div(format.k, int64_t{block_depth(format.bits)}) * block_words),
        rows_per_group(format.zero_points ? 2 : 1),
        rows(format.groups() * rows_per_group),
        row_words(strips * strip_columns / 2) {}

  [[nodiscard]] constexpr int64_t rows_offset() const { return header_bytes + 4 * strips * strip_words; }
  [[nodiscard]] constexpr int64_t end() const { return rows_offset() + 4 * rows * row_words; }
};

}  // namespace packing

constexpr int64_t WeightFormat::packed_bytes() const { return packing::Sections(*this).end(); }

// Packed weights on the GPU. `data` is a copy of all their bytes, header included, and is aligned to 16.
struct PackedWeights {
  WeightFormat format;
  const void* data = nullptr;
};

}  // namespace weft

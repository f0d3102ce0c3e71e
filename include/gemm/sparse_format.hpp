// Where everything lies in a compressed 2:4 matrix. Users store these bytes, so a change here needs a new version, and
// readers for the old ones. Plain C++. See docs/sparse.md.
#pragma once

#include "../layout/layout.hpp"
#include "../tensor/number.hpp"

namespace weft {

namespace compression {

inline constexpr int version = 1;
inline constexpr int header_bytes = 128;
inline constexpr int strip_rows = 64;

// After the header come the blocks: for each strip of 64 rows, its blocks in order of k. A block has its kept values
// and then their positions, both as the tensor cores read them, so it goes to shared memory as it is.
template <int ElementBytes>
struct Block {
  static constexpr int depth = 128 / ElementBytes, chunk = 16 / ElementBytes;
  static constexpr int value_bytes = strip_rows * 64, bytes = value_bytes + strip_rows * depth / 8;

  // From (row, number among the row's kept values) to the value's place.
  using Values =
      Layout<Shape<Int<strip_rows>, Shape<Int<chunk>, _4>>, Stride<Int<chunk>, Stride<_1, Int<strip_rows * chunk>>>>;
  // From (row, group of four) to the place of its nibble, from the lowest bits of the first byte. It is the inverse of
  // fragment::Metadata, for two instructions.
  using Nibbles = std::conditional_t<
      ElementBytes == 2, Layout<Shape<Shape<_8, _2, _4>, Shape<_4, _4>>, Stride<Stride<_32, _4, _256>, Stride<_1, _8>>>,
      Layout<Shape<Shape<_8, _2, _4>, Shape<_8, _2, _2>>, Stride<Stride<_32, _8, _256>, Stride<_1, _16, _1024>>>>;
};

// A group of four numbers along a row: where its two values start, and where their positions are.
struct Group {
  int64_t values, positions;  // in bytes from the first block
  int shift;                  // of the nibble in its byte
};

template <int ElementBytes>
struct Blocks {
  using Of = Block<ElementBytes>;
  int strips, per_strip;  // the latter is even, so that a stage may hold two

  WEFT_HOST_DEVICE static constexpr Blocks of(int m, int k) {
    return {ceil_div(m, strip_rows), 2 * ceil_div(k, 2 * Of::depth)};
  }

  [[nodiscard]] WEFT_HOST_DEVICE constexpr int64_t start(int strip, int block) const {
    return (int64_t{strip} * per_strip + block) * Of::bytes;
  }
  [[nodiscard]] WEFT_HOST_DEVICE constexpr int64_t bytes() const { return start(strips, 0); }

  [[nodiscard]] WEFT_HOST_DEVICE constexpr Group group(int row, int group) const {
    constexpr int groups = Of::depth / 4;
    const int64_t block = start(row / strip_rows, group / groups);
    const int nibble = typename Of::Nibbles{}(row % strip_rows, group % groups);
    return {block + ElementBytes * typename Of::Values{}(row % strip_rows, group % groups * 2),
            block + Of::value_bytes + nibble / 2, nibble % 2 * 4};
  }
};

}  // namespace compression

// An m x k matrix in which at most two of each four neighbours along a row are not zero.
struct SparseFormat {
  int64_t m = 0, k = 0;
  Type type = Type::f16;  // or bf16 or s8

  bool operator==(const SparseFormat&) const = default;

  // visit(its compression::Blocks)
  template <class Visit>
  constexpr auto visit(Visit visit) const {
    const int rows = static_cast<int>(m), depth = static_cast<int>(k);
    return type == Type::s8 ? visit(compression::Blocks<1>::of(rows, depth))
                            : visit(compression::Blocks<2>::of(rows, depth));
  }
  [[nodiscard]] constexpr int64_t compressed_bytes() const {
    return compression::header_bytes + visit([](auto blocks) { return blocks.bytes(); });
  }
};

// A compressed matrix on the GPU. `data` is a copy of all its bytes, header included, and is aligned to 16.
struct SparseMatrix {
  SparseFormat format;
  const void* data = nullptr;
};

}  // namespace weft

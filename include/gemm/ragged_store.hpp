// How a warp stores 16 rows of 16-bit results whose rows are not aligned, a piece of Width columns after another.
//
// L2 is several times slower to write part of a 32-byte sector than all of it. So each row is staged as far to the
// right as it starts into its sector, and leaves in aligned vectors; what sticks out joins the next piece.
#pragma once

#include "../atoms/mma_sync.hpp"

namespace weft {

template <int Width>
struct RaggedStore {
  using Bits = std::uint16_t;
  static constexpr int sector = 16, run = 8, runs = Width / run;
  using Staging = SharedArray<Bits, Layout<Shape<_16, Int<Width + sector>>, Stride<Int<Width + sector + run>, _1>>>;

  // `values` is this lane's share of a piece, as an mma.sync accumulator. `d` starts at the piece's corner, and
  // `extent` of it lies inside both the matrix and the tile. `first` says that the tile starts there too.
  template <class Values, class D>
  static WEFT_DEVICE void store(Staging& staging, const Values& values, const D& d, Shape<int, int> extent, bool first,
                                int lane) {
    const Tensor staged = staging.tensor();
    const Tensor vectors = logical_divide(staged, make_tile(_, Int<run>{}));  // (row, (place in the run, run))
    const auto vector = [&](int row, int index) { return vectors(row, make_coord(_, index)); };
    const auto skew = [&](int row) {
      return static_cast<int>(reinterpret_cast<std::uintptr_t>(d(row, _).data().get()) / sizeof(Bits) % sector);
    };
    const auto [half, own_row] = idx2crd(lane, Shape<_2, _16>{});  // for the sector that sticks out
    Tensor held = make_tensor<Bits>(Int<run>{});
    if (first) {
      clear(held);
    } else {
      copy(VectorCopy<Bits>{}, vector(own_row, runs + half), held);
    }
    copy(VectorCopy<Bits>{}, held, vector(own_row, first ? runs + half : half));
    __syncwarp();

    const Tensor coords =
        TiledMma<MmaSync<f16>>::get_slice(lane).partition_C(make_identity_tensor(Shape<_16, Int<Width>>{}));
    for_each_index(size(values), [&](int i) {
      const auto [row, column] = coords(i);
      staged(row, column + skew(row)) = values(i);
    });
    __syncwarp();

    constexpr int rounds = 16 * runs / 32;
    const int begin = first ? 0 : -sector, end = get<1>(extent);
    WEFT_NO_UNROLL
    for (int i = 0; i < rounds + (end <= Width ? 1 : 0); ++i) {
      const auto [body_run, body_row] = idx2crd(i * 32 + lane, Shape<Int<runs>, _16>{});
      const int row = i < rounds ? body_row : own_row, index = i < rounds ? body_run : runs + half;
      const int column = index * run - skew(row);
      if (row >= get<0>(extent) || column >= end) continue;
      const Tensor to = make_tensor(d(row, _).data() + column, Int<run>{});
      if (column >= begin && column + run <= end) {
        copy(VectorCopy<Bits>{}, vector(row, index), to);
      } else {
        copy_if([&](int j) { return column + j >= begin && column + j < end; }, vector(row, index), to);
      }
    }
    __syncwarp();
  }
};

}  // namespace weft

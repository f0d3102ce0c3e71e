// How a warp stores 16 rows of 16-bit results whose rows are not aligned, a piece of Width columns after another.
//
// L2 is several times slower to write part of a 32-byte sector than all of it. So each row is staged as far to the
// right as it starts into its sector, and leaves in aligned vectors; what sticks out joins the next piece.
#pragma once

#include "../atoms/mma_sync.hpp"
#include "../atoms/shared_layouts.hpp"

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
    const auto first_skew = static_cast<uint32_t>(reinterpret_cast<std::uintptr_t>(d.data().get()) / sizeof(Bits));
    const auto skew_step = static_cast<uint32_t>(stride<0>(d));
    const auto skew = [&](int row) { return static_cast<int>((first_skew + row * skew_step) % sector); };
    const auto [half, own_row] = idx2crd(lane, Shape<_2, _16>{});  // for the sector that sticks out
    Tensor held = make_tensor<Bits>(Int<run>{});
    if (first) {
      clear(held);  // so that whole vectors can be read where a row has not yet begun, or has ended
      copy(VectorCopy<Bits>{}, held, vector(own_row, runs + half));
    } else {
      copy(VectorCopy<Bits>{}, vector(own_row, runs + half), held);
    }
    copy(VectorCopy<Bits>{}, held, vector(own_row, half));
    __syncwarp();

    const Tensor coords =
        TiledMma<MmaSync<f16>>::get_slice(lane).partition_C(make_identity_tensor(Shape<_16, Int<Width>>{}));
    for_each_index(size(values), [&](int i) {
      const auto [row, column] = coords(i);
      staged(row, column + skew(row)) = values(i);
    });
    __syncwarp();

    const int begin = first ? 0 : -sector, end = get<1>(extent);
    const bool last = end <= Width;
    const auto is_whole = [&](int sector_start) { return (sector_start >= begin) & (sector_start + sector <= end); };
    const auto store_if_whole = [&](const auto& run_values, int row, int index) {
      const Tensor to = make_tensor(d(row, _).data() + (index * run - skew(row)), Int<run>{});
      if ((row < get<0>(extent)) & is_whole(index / 2 * sector - skew(row))) copy(VectorCopy<Bits>{}, run_values, to);
    };
    const Tensor own = logical_divide(make_identity_tensor(Shape<Int<runs>, _16>{}), _32{})(lane, _);  // (run, row)
    Tensor own_values = make_tensor<Bits>(Shape<Int<run>, Int<runs / 2>>{});
    for_each_index(size(own),
                   [&](int i) { copy(VectorCopy<Bits>{}, vector(get<1>(own(i)), get<0>(own(i))), own_values(_, i)); });
    for_each_index(size(own), [&](int i) { store_if_whole(own_values(_, i), get<1>(own(i)), get<0>(own(i))); });

    // A row's first and last sectors in the tile may be broken. Each goes in one request, an element to a lane.
    const auto [place, row_of_pair] = idx2crd(lane, Shape<Int<sector>, _2>{});
    constexpr int together = 4;  // pairs of rows
    WEFT_NO_UNROLL
    for (int pair = first ? 0 : 8; pair < (last ? 16 : 8); pair += together) {
      Bits elements[together];
      const auto for_each_row = [&, place = place, first_row = pair % 8 * 2 + row_of_pair](auto use) {
        for_each_index(Int<together>{}, [&](int i) {
          const int row = first_row + 2 * i, start = pair < 8 ? 0 : (skew(row) + end) & -sector;
          use(i, row, start + place, start - skew(row));
        });
      };
      for_each_row([&](int i, int row, int position, int) { elements[i] = staged(row, position); });
      for_each_row([&](int i, int row, int position, int sector_start) {
        const int column = position - skew(row);
        Bits* const to = d(row, _).data().get() + column;
        // NOLINTNEXTLINE(clang-diagnostic-bitwise-instead-of-logical): one predicate, with no branches.
        if ((row < get<0>(extent)) & (column >= begin) & (column < end) & !is_whole(sector_start)) *to = elements[i];
      });
    }
    __syncwarp();
  }
};

}  // namespace weft

// The rows of a partitioned tile: which of a thread's values lie in one row, and which other threads hold the rest.
// Both follow from the thread-value layout of a tiled copy, or of a tiled MMA's accumulator.
//
//   Tensor rows = row_view(mma, acc);                        // (row, column) of this thread's values
//   Tensor largest = reduce_rows(mma, acc, -INFINITY, Max{});  // (row), over the whole tile
#pragma once

#include "../tensor/partition.hpp"
#include "../tensor/reduce.hpp"

WEFT_VALUE_BEGIN

// The numbers of those threads or values (`which` is 0 or 1) that differ from number 0 only along one axis of a tile.
constexpr Tree steps_along(Context& c, const Tree& tv, int which, const Tree& tile, int axis) {
  const Tree projection = pair(Tree(size(c, tile.mode(0)), {1 - axis}), Tree(size(c, tile.mode(1)), {axis}));
  Tree numbers;
  Num step = {1};
  for (const Leaf& leaf : compose_layouts(c, projection, tv.mode(which))) {
    if (!is(leaf.stride, 0)) numbers.push(leaf.extent, step);
    step = c.mul(step, leaf.extent);
  }
  return coalesce(c, numbers.bracket_several());
}

constexpr Tree threads_of_a_row(Context& c, const Tree& tv, const Tree& tile) { return steps_along(c, tv, 0, tile, 1); }

// From (values, repeats down, repeats across, further modes...) to (row, column, further modes...).
constexpr Tree row_view(Context& c, const Tree& share, const Tree& tv, const Tree& tile) {
  if (share.rank() < 3) c.fail(Fault::coordinate_rank, 3, share.rank());
  const Tree modes = padded(share, 3);
  const Num held = size(c, modes.mode(0));
  c.require(c.equal(held, size(c, tv.mode(1))), Fault::size_mismatch, held, size(c, tv.mode(1)));
  Tree result;
  for (int axis = 0; axis < 2; ++axis) {
    const Tree inside = compose_layouts(c, modes.mode(0), steps_along(c, tv, 1, tile, axis));
    result.append(coalesce(c, pair(inside, modes.mode(1 + axis))));
  }
  result.append(modes.modes(3));
  return result.bracket();
}

WEFT_VALUE_END

namespace weft {

namespace detail {

template <class Tiling>
struct Ownership {
  using ThreadValues = typename Tiling::ThreadValues;
  using Tile = typename Tiling::Tile;
};
template <class Tiling>
  requires requires { typename Tiling::TileC; }
struct Ownership<Tiling> {
  using ThreadValues = typename Tiling::ThreadValuesC;
  using Tile = typename Tiling::TileC;
};

// The bits of a thread's number that vary within a row.
template <class Tiling>
struct RowBits {
  using Threads =
      LayoutOf<value::threads_of_a_row, typename Ownership<Tiling>::ThreadValues, typename Ownership<Tiling>::Tile>;
  static constexpr int mask = decltype(cosize(Threads{}))::value - 1;
  static_assert(1 << __builtin_popcount(mask) == static_size<Threads>,
                "weft: the threads that share a row must differ in whole bits of their numbers");
};

template <int Mask, int Threads, class PerRow, class Combine>
WEFT_DEVICE void reduce_across_warps(PerRow& per_row, Combine combine) {
  constexpr int rows = decltype(size(per_row))::value;
  __shared__ ElementOf<PerRow> partial[rows][Threads];
  for_each_index(size(per_row), [&](int row) { partial[row][threadIdx.x] = per_row(row); });
  __syncthreads();
  const unsigned first = threadIdx.x & ~Mask;
  for_each_index(size(per_row), [&](int row) {
    per_row(row) = partial[row][first];
    WEFT_UNROLL
    for (int other = 32; other <= Mask; other += 32) {
      if ((other & ~Mask) == 0) per_row(row) = combine(per_row(row), partial[row][first + other]);
    }
  });
  __syncthreads();  // the next reduction uses the same memory
}

}  // namespace detail

// A thread's share of a tile, or a fragment like it, as (row, column, further modes...).
template <class Tiling, AnyTensor T>
WEFT_HOST_DEVICE constexpr auto row_view(const Tiling& /*tiling*/, T&& share, Where where = {}) {
  using Owners = detail::Ownership<Tiling>;
  return share.with(
      detail::lifted<value::row_view>(where, share.layout(), typename Owners::ThreadValues{}, typename Owners::Tile{}));
}

// `per_row` has a partial result for each of this thread's rows. Afterwards each thread of a row has the whole result.
// Whole warps call it. If a row spans warps, the block must be the tiling's threads, and all of them call it.
template <class Tiling, AnyTensor PerRow, class Combine>
WEFT_DEVICE void reduce_across_threads(const Tiling& /*tiling*/, PerRow&& per_row, Combine combine) {
  constexpr int mask = detail::RowBits<Tiling>::mask;
  static_assert(Tiling::thread_count % 32 == 0, "weft: a reduction across threads needs whole warps");
  WEFT_UNROLL
  for (int bit = 1; bit < 32; bit *= 2) {
    if ((mask & bit) == 0) continue;
    for_each_index(size(per_row),
                   [&](int row) { per_row(row) = combine(per_row(row), __shfl_xor_sync(~0U, per_row(row), bit)); });
  }
  if constexpr (mask >= 32) detail::reduce_across_warps<mask & ~31, Tiling::thread_count>(per_row, combine);
}

// A fragment with the reduction of each of this thread's rows over the whole tile. Every thread starts from
// `identity`, so it must change nothing: 0 for Plus, -INFINITY for Max.
template <class Tiling, AnyTensor T, class Result, class Combine, class Map = Unchanged>
WEFT_DEVICE auto reduce_rows(const Tiling& tiling, const T& share, Result identity, Combine combine, Map map = {}) {
  const Tensor rows = row_view(tiling, share);
  Tensor result = make_tensor<Result>(size<0>(rows));
  for_each_index(size(result), [&](int row) { result(row) = reduce(rows(row, _), identity, combine, map); });
  reduce_across_threads(tiling, result, combine);
  return result;
}

// Multiplies each of this thread's rows of a fragment by its own factor.
template <class Tiling, AnyTensor T, AnyTensor PerRow>
WEFT_DEVICE void scale_rows(const Tiling& tiling, T&& share, const PerRow& factors, Where where = {}) {
  const Tensor rows = row_view(tiling, share, where);
  for_each_index(common_size(rows(_, _0{}), factors, where), [&](int row) {
    for_each_index(size<1>(rows), [&](auto column) { rows(row, column) *= factors(row); });
  });
}

}  // namespace weft

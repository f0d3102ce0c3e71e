// Cutting a tensor into tiles for blocks, and a tile into shares for threads.
#pragma once

#include "tensor_type.hpp"

WEFT_VALUE_BEGIN

// The coordinate of one tile in tiled_divide's two halves: all of the tile, at `coord`, in all further modes.
constexpr Tree tile_coordinate(const Tree& halves, const Tree& tiler, const Tree& coord) {
  const Leaf all = {{1}, {0}, 0, 0, 0, 0, true};
  Tree inside;
  for (int i = 0; i < (tiler.is_tuple() ? tiler.rank() : 1); ++i) inside.push(all);
  if (tiler.is_tuple()) inside.bracket();
  if (coord.is_leaf()) return pair(inside, coord);
  Tree which = coord.modes(0);
  for (int i = coord.rank(); i < halves.mode(1).rank(); ++i) which.push(all);
  return pair(inside, which.bracket());
}

constexpr Tree tile_layout(Context& c, const Tree& layout, const Tree& tiler, const Tree& coord) {
  const Tree halves = zipped_divide(c, layout, tiler);
  return slice(c, halves, tile_coordinate(halves, tiler, coord));
}

constexpr Tree tile_offset(Context& c, const Tree& layout, const Tree& tiler, const Tree& coord) {
  const Tree halves = zipped_divide(c, layout, tiler);
  return evaluate(c, halves, tile_coordinate(halves, tiler, coord));
}

constexpr Tree shift(Context& c, const Tree& layout, const Tree& coord) {
  for (int i = 0; i < coord.rank() && i < layout.rank(); ++i) {
    const int strides = merged_leaves(c, layout.mode(i), true).count;
    if (strides > 1 && !is(size(c, coord.mode(i)), 0)) c.fail(Fault::not_one_stride, i, strides);
  }
  return evaluate(c, layout, coord);
}

// The size of each mode, as a tiler.
constexpr Tree mode_sizes(Context& c, const Tree& layout) {
  Tree sizes;
  for (int i = 0; i < layout.rank(); ++i) sizes.push(size(c, layout.mode(i)), {1});
  return sizes.bracket_tuple();
}

// (thread, value, repeats of the tile along each mode...). `tv` maps (thread, value) to an index into the tile.
constexpr Tree partition(Context& c, const Tree& layout, const Tree& tv, const Tree& tile) {
  for (int i = 0; i < tile.rank() && i < layout.rank(); ++i) {
    const Num whole = size(c, layout.mode(i));
    const Num part = size(c, tile.mode(i));
    c.require(c.divides(part, whole), Fault::tile_indivisible, {i}, whole, part);
  }
  const Tree halves = zipped_divide(c, layout, tile);
  Tree result = compose_layouts(c, halves.mode(0), tv).modes(0);
  result.append(halves.mode(1).modes(0));
  return result.bracket();
}

constexpr Tree thread_values(Context& c, const Tree& layout, const Tree& tv, const Tree& tile) {
  return partition(c, layout, tv, tile).modes(1).bracket();
}
constexpr Tree thread_starts(Context& c, const Tree& layout, const Tree& tv, const Tree& tile) {
  return partition(c, layout, tv, tile).mode(0);
}

// One value for each thread of a tile shaped like `threads`, which maps a place in the tile to its thread.
constexpr Tree one_each(Context& c, const Tree& layout, const Tree& threads) {
  const Tree places = right_inverse(c, threads);
  c.require(c.equal(size(c, places), size(c, threads)), Fault::not_a_numbering, size(c, threads), size(c, places));
  return partition(c, layout, pair(places, Tree({1}, {0})), mode_sizes(c, threads));
}
constexpr Tree one_each_values(Context& c, const Tree& layout, const Tree& threads) {
  return one_each(c, layout, threads).modes(2).bracket();
}
constexpr Tree one_each_starts(Context& c, const Tree& layout, const Tree& threads) {
  return one_each(c, layout, threads).mode(0);
}

WEFT_VALUE_END

namespace weft {

// The tile at `coord`: (the tile's modes..., the modes of `coord` that are `_`..., the tensor's further modes...).
// A tile may hang over the edge of the tensor; an identity tensor, tiled alike, says where.
template <AnyTensor T, class Tiler, class C>
WEFT_HOST_DEVICE constexpr auto local_tile(T&& tensor, const Tiler& tiler, const C& coord, Where where = {}) {
  return make_tensor(
      tensor.data() + detail::lifted<value::tile_offset, detail::Form::offset>(where, tensor.layout(), tiler, coord),
      detail::lifted<value::tile_layout>(where, tensor.layout(), tiler, coord));
}

// The same layout, starting at `coord`. Each mode in which that is not 0 must have one stride.
template <AnyTensor T, class C>
WEFT_HOST_DEVICE constexpr auto shifted(T&& tensor, const C& coord, Where where = {}) {
  return make_tensor(tensor.data() + detail::lifted<value::shift, detail::Form::offset>(where, tensor.layout(), coord),
                     tensor.layout());
}

// The elements of thread `index`, when `threads` is repeated over the tensor.
template <AnyTensor T, class Threads, class Index>
WEFT_HOST_DEVICE constexpr auto local_partition(T&& tensor, const Threads& threads, Index index, Where where = {}) {
  return make_tensor(tensor.data() + detail::lifted<value::one_each_starts>(where, tensor.layout(), threads)(index),
                     detail::lifted<value::one_each_values>(where, tensor.layout(), threads));
}

// (values, repeats of the tile along each mode..., further modes...) of one thread of a thread-value layout.
template <class Tv, class TileShape, AnyTensor T>
WEFT_HOST_DEVICE constexpr auto partition(T&& tensor, int thread, Where where = {}) {
  return make_tensor(
      tensor.data() + detail::lifted<value::thread_starts>(where, tensor.layout(), Tv{}, TileShape{})(thread),
      detail::lifted<value::thread_values>(where, tensor.layout(), Tv{}, TileShape{}));
}

}  // namespace weft

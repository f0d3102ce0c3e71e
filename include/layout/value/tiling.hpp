// Divides cut a layout into tiles; products repeat one.
#pragma once

#include "complement.hpp"
#include "composition.hpp"

WEFT_VALUE_BEGIN

// (place in a tile, which tile). The last tile may hang over the edge.
constexpr Tree divide_layouts(Context& c, const Tree& a, const Tree& tile) {
  const Gaps gaps = find_gaps(c, tile);
  for (int i = 0; i < tile.count && !surely(gaps.tiles); ++i) {
    const Leaf& leaf = tile.leaves[i];
    c.require(c.either(c.at_most({0}, leaf.stride), c.equal(leaf.extent, {1})), Fault::negative_stride, leaf.stride);
  }
  c.require(gaps.tiles, Fault::gapped, gaps.stride, gaps.span);
  return compose_layouts(c, a, pair(tile, fill_gaps(c, tile, {gaps.leaves, {1}, {}, {}}, size(c, a))));
}

// (place in a copy of A, which copy)
constexpr Tree multiply_layouts(Context& c, const Tree& a, const Tree& b) {
  check_extents(c, b);
  const Tree places = merged_leaves(c, find_gaps(c, a).leaves, true);
  // Copies that interleave would collide with their mirror images.
  for (const Leaf& leaf : b) {
    if (places.count > 1 && !is(leaf.extent, 1)) {
      c.require(c.at_most({0}, leaf.stride), Fault::negative_stride, leaf.stride);
    }
  }
  return pair(a, compose_layouts(c, places, b));
}

// From ((t0,r0),(t1,r1),x) to ((t0,t1),(r0,r1,x)).
constexpr Tree zipped(Context& c, const Tree& layout, const Tree& tiler, Binary operation) {
  if (tiler.is_underscore()) return pair(layout, Tree({1}, {0}));
  if (!tiler.is_tuple()) return operation(c, layout, tiler);
  const int rank = tiler.rank();
  if (rank > layout.rank()) c.fail(Fault::tiler_rank, rank, layout.rank());
  Tree tiles;
  Tree rests;
  for (int i = 0; i < rank && !c.failed(); ++i) {
    const Tree halves = zipped(c, layout.mode(i), tiler.mode(i), operation);
    tiles.append(halves.mode(0));
    rests.append(halves.mode(1));
  }
  rests.append(layout.modes(rank));
  return pair(tiles.bracket(), rests.bracket());
}

// A mode of rank 1 keeps its brackets.
constexpr Tree unpacked(const Tree& mode) { return mode.rank() > 1 ? mode.modes(0) : mode; }
constexpr Tree tiled(const Tree& halves) { return pair(halves.mode(0), unpacked(halves.mode(1))); }
constexpr Tree flat(const Tree& halves) { return pair(unpacked(halves.mode(0)), unpacked(halves.mode(1))); }

constexpr Tree logical_divide(Context& c, const Tree& a, const Tree& b) {
  return by_mode(c, a, b, divide_layouts, true);
}
constexpr Tree zipped_divide(Context& c, const Tree& a, const Tree& b) { return zipped(c, a, b, divide_layouts); }
constexpr Tree tiled_divide(Context& c, const Tree& a, const Tree& b) { return tiled(zipped_divide(c, a, b)); }
constexpr Tree flat_divide(Context& c, const Tree& a, const Tree& b) { return flat(zipped_divide(c, a, b)); }

constexpr Tree logical_product(Context& c, const Tree& a, const Tree& b) {
  return by_mode(c, a, b, multiply_layouts, true);
}
constexpr Tree zipped_product(Context& c, const Tree& a, const Tree& b) { return zipped(c, a, b, multiply_layouts); }
constexpr Tree tiled_product(Context& c, const Tree& a, const Tree& b) { return tiled(zipped_product(c, a, b)); }
constexpr Tree flat_product(Context& c, const Tree& a, const Tree& b) { return flat(zipped_product(c, a, b)); }

constexpr Tree padded(const Tree& layout, int rank) {
  Tree result = layout.modes(0);
  for (int i = layout.rank(); i < rank; ++i) result.push({1}, {0});
  result.bracket();
  return result;
}

constexpr Tree interleaved_product(Context& c, const Tree& a, const Tree& b, bool copies_first) {
  const int rank = a.rank() > b.rank() ? a.rank() : b.rank();
  const Tree block = padded(a, rank);
  const Tree copies = multiply_layouts(c, block, padded(b, rank)).mode(1);
  // Unless both sides are tuples, a product of rank 1 pairs the operands whole.
  const bool whole = rank == 1 && (a.is_leaf() || b.is_leaf());
  Tree result;
  for (int i = 0; i < rank; ++i) {
    const Tree inner = whole ? a : block.mode(i);
    const Tree outer = whole && !b.is_leaf() ? copies : copies.mode(i);
    result.append(copies_first ? pair(outer, inner) : pair(inner, outer));
  }
  result.bracket();
  return result;
}
constexpr Tree blocked_product(Context& c, const Tree& a, const Tree& b) { return interleaved_product(c, a, b, false); }
constexpr Tree raked_product(Context& c, const Tree& a, const Tree& b) { return interleaved_product(c, a, b, true); }

// Repeats `block` to fill `shape`. Copies go along mode order[0] first, then order[1], and so on.
constexpr Tree tile_to_shape_in_order(Context& c, const Tree& block, const Tree& shape, const Tree& order) {
  check_extents(c, shape);
  const int rank = shape.rank();
  if (block.rank() > rank) c.fail(Fault::tiler_rank, block.rank(), rank);
  if (order.count != rank) c.fail(Fault::coordinate_rank, order.count, rank);
  if (c.failed()) return block;
  const Tree blocks = padded(block, rank);
  Tree counts;
  for (int i = 0; i < rank; ++i) {
    const Num part = size(c, blocks.mode(i));
    const Num whole = size(c, shape.mode(i));
    c.require(c.divides(part, whole), Fault::block_indivisible, part, whole);
    counts.push(c.div(whole, part), {0});
  }
  Num stride = {1};
  uint64_t seen = 0;
  for (const Leaf& index : order) {
    const int64_t mode = index.extent.factor;
    if (!has_mode(c, shape, mode)) return block;
    if ((seen >> mode & 1) != 0) c.fail(Fault::repeated_mode, mode);
    seen |= uint64_t{1} << mode;
    counts.leaves[mode].stride = stride;
    stride = c.mul(stride, counts.leaves[mode].extent);
  }
  return blocked_product(c, block, counts.bracket());
}

constexpr Tree tile_to_shape(Context& c, const Tree& block, const Tree& shape) {
  Tree order;
  for (int i = 0; i < shape.rank(); ++i) order.push({i}, {1});
  return tile_to_shape_in_order(c, block, shape, order);
}

WEFT_VALUE_END

// Coordinates: evaluating a layout at one, and slicing by one.
#pragma once

#include "structure.hpp"

WEFT_VALUE_BEGIN

// Splits `index` over the leaves, first fastest; each leaf's extent becomes its digit. The last is unbounded.
constexpr Tree digits(Context& c, Num index, const Tree& layout) {
  Tree result = layout;
  for (int i = 0; i + 1 < result.count; ++i) {
    const Num extent = result.leaves[i].extent;
    result.leaves[i].extent = c.mod(index, extent);
    index = c.div(index, extent);
  }
  if (result.count > 0) result.back().extent = index;
  return result;
}

// The fully nested coordinate that `index` stands for; it may be partly nested already.
constexpr Tree idx2crd(Context& c, const Tree& index, const Tree& shape) {
  if (index.is_leaf()) return digits(c, index.leaves[0].extent, shape);
  if (index.rank() != shape.rank()) c.fail(Fault::coordinate_rank, index.rank(), shape.rank());
  if (c.failed()) return shape;
  Tree result;
  for (int i = 0; i < index.rank(); ++i) result.append(idx2crd(c, index.mode(i), shape.mode(i)));
  if (!shape.is_leaf()) result.bracket();
  return result;
}

// Walks a coordinate down a layout. Modes at `_` go to `kept`; the others go to `terms` as digit:stride.
constexpr void match(Context& c, const Tree& layout, const Tree& coord, Tree& kept, Tree& terms) {
  if (coord.is_underscore()) {
    kept.append(layout);
  } else if (coord.is_leaf()) {
    terms.append(digits(c, coord.leaves[0].extent, merged_leaves(c, layout, true)));
  } else if (const int rank = coord.rank(); rank != layout.rank()) {
    c.fail(Fault::coordinate_rank, rank, layout.rank());
  } else {
    for (int i = 0; i < rank; ++i) match(c, layout.mode(i), coord.mode(i), kept, terms);
  }
}

// The value at `coord`, where `_` counts as 0: an integer, or for a coordinate layout a tuple with one per axis.
constexpr Tree evaluate(Context& c, const Tree& layout, const Tree& coord) {
  Tree kept;
  Tree terms;
  match(c, layout, coord, kept, terms);
  Tree sums = integer({0});
  for (const Leaf& term : terms) {
    while (sums.count < term.axis) sums.push({0}, {1});
    Num& sum = sums.leaves[term.axis == 0 ? 0 : term.axis - 1].extent;
    sum = c.add(sum, c.mul(term.extent, term.stride));
  }
  if (terms.has_axes()) sums.bracket_tuple();
  return sums;
}

constexpr Tree slice(Context& c, const Tree& layout, const Tree& coord) {
  if (coord.is_underscore()) return layout;
  Tree zeroed = coord;  // the place does not matter, so record no arithmetic on it
  for (Leaf& leaf : zeroed) leaf.extent = {0};
  Tree kept;
  Tree terms;
  match(c, layout, zeroed, kept, terms);
  kept.bracket();
  return kept;
}

// Whether every value at a coordinate in range fits 32 bits, whatever the run-time integers are.
constexpr bool has_narrow_values(Context& c, const Tree& layout) {
  const bool coordinates = layout.has_axes();
  double reach = 0;
  for (const Leaf& leaf : layout) {
    if (leaf.stride.symbol != 0 || !c.narrow(leaf.extent)) return false;
    if (leaf.extent.symbol != 0 && !coordinates && leaf.stride.factor != 0) return false;
    const int64_t stride = leaf.stride.factor < 0 ? -leaf.stride.factor : leaf.stride.factor;
    reach += static_cast<double>(leaf.extent.factor) * static_cast<double>(stride);
  }
  return reach <= INT32_MAX;
}

WEFT_VALUE_END

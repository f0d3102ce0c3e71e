// Operations that build layouts, or regroup their leaves without changing what the leaves are.
#pragma once

#include "tree.hpp"

WEFT_VALUE_BEGIN

constexpr Tree make_layout(Context& c, const Tree& shape, const Tree& stride) {
  Tree result = shape;
  if (!congruent(shape, stride)) c.fail(Fault::not_congruent, shape.count, stride.count);
  for (int i = 0; i < result.count && !c.failed(); ++i) {
    Leaf& leaf = result.leaves[i];
    if (leaf.extent.symbol == 0 && leaf.extent.factor < 0) c.fail(Fault::negative_extent, leaf.extent.factor);
    leaf.stride = stride.leaves[i].extent;
    leaf.axis = stride.leaves[i].axis;
    leaf.tuple_depth = 0;
  }
  return result;
}

constexpr Tree check_extents(Context& c, const Tree& shape) {
  for (const Leaf& leaf : shape) c.require(c.at_most({0}, leaf.extent), Fault::negative_extent, leaf.extent);
  return integer({1});
}

constexpr Tree compact(Context& c, const Tree& shape, bool last_fastest) {
  Tree result = shape;
  Num stride = {1};
  for (int i = 0; i < result.count; ++i) {
    Leaf& leaf = result.leaves[last_fastest ? result.count - 1 - i : i];
    if (leaf.extent.symbol == 0 && leaf.extent.factor < 0) c.fail(Fault::negative_extent, leaf.extent.factor);
    leaf.stride = stride;
    leaf.axis = leaf.tuple_depth = 0;
    if (i + 1 < result.count) stride = c.mul(stride, leaf.extent);
  }
  return result;
}
constexpr Tree column_major(Context& c, const Tree& shape) { return compact(c, shape, false); }
constexpr Tree row_major(Context& c, const Tree& shape) { return compact(c, shape, true); }

// Leaf k steps along axis k, so the layout's value at a coordinate is that coordinate, flattened.
constexpr Tree identity(Context& /*c*/, const Tree& shape) {
  Tree result = shape;
  for (int i = 0; i < result.count; ++i) {
    result.leaves[i].stride = {1};
    result.leaves[i].axis = i + 1;
    result.leaves[i].tuple_depth = 0;
  }
  return result;
}

constexpr Tree flatten(Context& /*c*/, const Tree& layout) {
  Tree result;
  for (const Leaf& leaf : layout) result.push(leaf.extent, leaf.stride, leaf.axis);
  if (!layout.is_leaf()) result.bracket();
  return result;
}

// The fewest leaves with the same values, not bracketed. Run-time leaves merge only where that is certain.
// With `unbounded`, a last leaf of extent 1 stays, because it decides the values past the size.
constexpr Tree merged_leaves(Context& c, const Tree& layout, bool unbounded) {
  Tree result;
  for (int i = 0; i < layout.count; ++i) {
    const Leaf& leaf = layout.leaves[i];
    if (is(leaf.extent, 1) && !(unbounded && i + 1 == layout.count)) continue;
    if (result.count > 0) {
      Leaf& last = result.leaves[result.count - 1];
      if (last.axis == leaf.axis && same(c.mul(last.extent, last.stride), leaf.stride)) {
        last.extent = c.mul(last.extent, leaf.extent);
        continue;
      }
    }
    result.push(leaf.extent, leaf.stride, leaf.axis);
  }
  return result;
}

constexpr Tree coalesce(Context& c, const Tree& layout) { return merged_leaves(c, layout, false).bracket_several(); }

constexpr Tree filter(Context& c, const Tree& layout) {
  Tree nonzero = layout;
  for (Leaf& leaf : nonzero) leaf.extent = c.select(c.equal(leaf.stride, {0}), {1}, leaf.extent);
  return coalesce(c, nonzero);
}

using Binary = Tree (*)(Context&, const Tree&, const Tree&);

// Applies `operation` to each mode of `layout` and the matching mode of a by-mode tiler. `_` leaves a mode alone.
constexpr Tree by_mode(Context& c, const Tree& layout, const Tree& tiler, Binary operation, bool keep_further_modes) {
  if (tiler.is_underscore()) return layout;
  if (!tiler.is_tuple()) return operation(c, layout, tiler);
  const int rank = tiler.rank();
  if (rank > layout.rank()) {
    c.fail(Fault::tiler_rank, rank, layout.rank());
    return layout;
  }
  Tree result;
  for (int i = 0; i < rank; ++i) {
    result.append(by_mode(c, layout.mode(i), tiler.mode(i), operation, keep_further_modes));
  }
  if (keep_further_modes) result.append(layout.modes(rank));
  result.bracket();
  return result;
}

constexpr Tree coalesce_by(Context& c, const Tree& layout, const Tree& profile) {
  return by_mode(c, layout, profile, [](Context& c, const Tree& mode, const Tree&) { return coalesce(c, mode); }, true);
}

constexpr bool has_mode(Context& c, const Tree& layout, int64_t index) {
  if (index < 0 || index >= layout.rank()) c.fail(Fault::no_such_mode, index, layout.rank());
  return !c.failed();
}

// The mode reached by the constants in `path`, outermost first.
constexpr Tree mode_at(Context& c, const Tree& layout, const Tree& path) {
  Tree result = layout;
  for (const Leaf& index : path) {
    if (has_mode(c, result, index.extent.factor)) result = result.mode(static_cast<int>(index.extent.factor));
  }
  return result;
}

// The measures as trees, for the typed front.
constexpr Tree size_of(Context& c, const Tree& layout) { return integer(size(c, layout)); }
constexpr Tree cosize_of(Context& c, const Tree& layout) { return integer(cosize(c, layout)); }
constexpr Tree depth_of(Context& /*c*/, const Tree& layout) { return integer({layout.depth()}); }

// The layout whose modes are those that the constants in `indices` name.
constexpr Tree select(Context& c, const Tree& layout, const Tree& indices) {
  Tree result;
  for (const Leaf& index : indices) {
    if (has_mode(c, layout, index.extent.factor)) result.append(layout.mode(static_cast<int>(index.extent.factor)));
  }
  result.bracket();
  return result;
}

// Modes [first, last) become one.
constexpr Tree group_modes(Context& c, const Tree& layout, const Tree& range) {
  const int64_t end = range.leaves[1].extent.factor;
  if (!has_mode(c, layout, range.leaves[0].extent.factor) || !has_mode(c, layout, end - 1)) return layout;
  const int first = static_cast<int>(range.leaves[0].extent.factor);
  const int last = static_cast<int>(end);
  if (last <= first) c.fail(Fault::empty_tile, last - first);
  Tree result = layout.modes(0, first);
  result.append(layout.modes(first, last).bracket());
  result.append(layout.modes(last));
  result.bracket();
  return result;
}

WEFT_VALUE_END

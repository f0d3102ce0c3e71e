// A layout as a value: its (extent, stride) leaves in order, each with the brackets that open and close around it.
//
//   ((2,3),4):((1,8),2)   is   2:1 after two "(",   3:8 before one ")",   4:2 before one ")"
//
// Shapes, coordinates and tilers are trees too. An integer n among them is the leaf n:1.
#pragma once

#include "number.hpp"

WEFT_VALUE_BEGIN

struct Leaf {
  Num extent;
  Num stride;
  int axis;  // 0 for an integer stride; k + 1 if the stride counts along axis k of a coordinate
  int opens;
  int closes;
  int tuple_depth;  // how many of the enclosing brackets belong to a tuple, rather than to a layout inside it
  bool underscore;
};

struct Tree {
  static constexpr int max_leaves = 64;

  int count = 0;
  Leaf leaves[max_leaves];  // only the first `count` are initialised or copied, which keeps compiles short

  constexpr Tree() {}  // NOLINT(modernize-use-equals-default): a defaulted one would let `{}` clear the leaves
  constexpr Tree(Num extent, Num stride, int axis = 0) { push(extent, stride, axis); }
  constexpr Tree(const Tree& other) { append(other); }
  constexpr Tree& operator=(const Tree& other) {  // NOLINT(bugprone-unhandled-self-assignment): it is harmless
    count = other.count;
    for (int i = 0; i < count; ++i) leaves[i] = other.leaves[i];
    return *this;
  }

  [[nodiscard]] constexpr const Leaf* begin() const { return leaves; }
  [[nodiscard]] constexpr const Leaf* end() const { return leaves + count; }
  constexpr Leaf* begin() { return leaves; }
  constexpr Leaf* end() { return leaves + count; }
  constexpr Leaf& back() { return leaves[count - 1]; }

  // A tree is built as a list of modes, then bracketed.
  constexpr void push(const Leaf& leaf) {
    if (count == max_leaves) throw Error("a layout has more than the limit of %d leaves", max_leaves);
    leaves[count++] = leaf;
  }
  constexpr void push(Num extent, Num stride, int axis = 0) { push({extent, stride, axis, 0, 0, 0, false}); }
  constexpr void append(const Tree& mode) {
    for (int i = 0; i < mode.count; ++i) push(mode.leaves[i]);
  }

  // Brackets the modes from leaf `first` on into one mode of a layout. No modes at all become 1:0.
  constexpr Tree& bracket(int first = 0) {
    if (count == first) push({1}, {0});
    ++leaves[first].opens;
    ++leaves[count - 1].closes;
    return *this;
  }
  // The same, but a lone leaf stays bare.
  constexpr Tree& bracket_several(int first = 0) {
    if (count == first) push({1}, {0});
    return count - first > 1 ? bracket(first) : *this;
  }
  // The same, into a tuple: a shape, a coordinate or a by-mode tiler.
  constexpr Tree& bracket_tuple(int first = 0) {
    bracket(first);
    for (int i = first; i < count; ++i) ++leaves[i].tuple_depth;
    return *this;
  }

  [[nodiscard]] constexpr bool is_leaf() const { return leaves[0].opens == 0; }
  [[nodiscard]] constexpr bool is_tuple() const { return leaves[0].tuple_depth > 0; }
  [[nodiscard]] constexpr bool is_underscore() const { return leaves[0].opens == 0 && leaves[0].underscore; }

  [[nodiscard]] constexpr int rank() const {
    int modes = 0;
    for (int i = 0, level = 0; i < count; ++i) {
      if (level <= 1) ++modes;
      level += leaves[i].opens - leaves[i].closes;
    }
    return modes;
  }

  [[nodiscard]] constexpr int depth() const {
    int deepest = 0;
    for (int i = 0, level = 0; i < count; level -= leaves[i++].closes) {
      level += leaves[i].opens;
      if (level > deepest) deepest = level;
    }
    return deepest;
  }

  // Top-level modes [first, last) as a list, not bracketed. A leaf is its own only mode.
  [[nodiscard]] constexpr Tree modes(int first, int last = max_leaves) const {
    Tree list;
    for (int i = 0, level = 0, index = -1; i < count; ++i) {
      if (level <= 1 && ++index == last) break;
      level += leaves[i].opens - leaves[i].closes;
      if (index < first) continue;
      Leaf& leaf = list.leaves[list.count++] = leaves[i];
      if (i == 0 && leaf.opens > 0) --leaf.opens;
      if (i == count - 1 && leaf.closes > 0) --leaf.closes;
      if (leaf.tuple_depth > 0) --leaf.tuple_depth;
    }
    return list;
  }
  [[nodiscard]] constexpr Tree mode(int index) const { return modes(index, index + 1); }

  [[nodiscard]] constexpr bool has_symbols() const {
    for (int i = 0; i < count; ++i) {
      if (leaves[i].extent.symbol != 0 || leaves[i].stride.symbol != 0) return true;
    }
    return false;
  }
  [[nodiscard]] constexpr bool has_axes() const {
    for (int i = 0; i < count; ++i) {
      if (leaves[i].axis != 0) return true;
    }
    return false;
  }
};

constexpr Tree integer(Num n) { return {n, {1}}; }

constexpr Tree pair(const Tree& first, const Tree& second) {
  Tree result = first;
  result.append(second);
  result.bracket();
  return result;
}

constexpr bool congruent(const Tree& a, const Tree& b) {
  if (a.count != b.count) return false;
  for (int i = 0; i < a.count; ++i) {
    if (a.leaves[i].opens != b.leaves[i].opens || a.leaves[i].closes != b.leaves[i].closes) return false;
  }
  return true;
}

constexpr Num size(Context& c, const Tree& layout) {
  Num product = {1};
  for (int i = 0; i < layout.count; ++i) product = c.mul(product, layout.leaves[i].extent);
  return product;
}

constexpr void require_offsets(Context& c, const Tree& layout) {
  for (int i = 0; i < layout.count; ++i) {
    if (layout.leaves[i].axis != 0) c.fail(Fault::not_offsets, layout.leaves[i].axis - 1);
  }
}

// The largest value, plus one; 0 if there are no values.
constexpr Num cosize(Context& c, const Tree& layout) {
  require_offsets(c, layout);
  Num span = {1};
  Num empty = {0};
  for (const Leaf& leaf : layout) {
    span = c.add(span, c.mul(c.sub(leaf.extent, {1}), c.max(leaf.stride, {0})));
    empty = c.either(empty, c.equal(leaf.extent, {0}));
  }
  return c.select(empty, {0}, span);
}

WEFT_VALUE_END

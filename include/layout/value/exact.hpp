// Decisions by enumeration, for layouts of constants on which a quick rule gives no verdict.
#pragma once

#include "structure.hpp"

WEFT_VALUE_BEGIN

constexpr bool enumerable(const Tree& layout) { return !layout.has_symbols() && !layout.has_axes(); }

// L(index), with the last leaf unbounded and L(-i) = -L(i).
constexpr int64_t value_at(Context& c, const Tree& layout, int64_t index) {
  Num sum = {0};
  for (int i = 0; i < layout.count; ++i) {
    const Leaf& leaf = layout.leaves[i];
    const bool unbounded = i + 1 == layout.count || leaf.extent.factor == 0;
    sum = c.add(sum, c.mul({unbounded ? index : index % leaf.extent.factor}, leaf.stride));
    index = unbounded ? 0 : index / leaf.extent.factor;
  }
  return sum.factor;
}

// Whether holds(i) for every i < count. An early exception settles it at any size; a proof must fit the limit.
template <class Predicate>
constexpr bool for_all(Context& c, int64_t count, Predicate holds) {
  for (int64_t i = 0; i < count && i < c.exact_limit; ++i) {
    if (!holds(i)) return false;
  }
  if (count > c.exact_limit) c.fail(Fault::too_large_to_decide, count, c.exact_limit);
  return !c.failed();
}

// Appends to `result`, as one mode, the only layout that could have values f(0), ..., f(count - 1): the first break
// in the progression fixes each extent. The caller checks the remaining points. False if the extents do not divide.
template <class Function>
constexpr bool fit_layout(Context& c, int64_t count, Function f, Tree& result) {
  const int first = result.count;
  for (int64_t step = 1; step < count;) {
    const int64_t stride = f(step);
    const int64_t rest = count / step;
    int64_t extent = 0;
    for_all(c, rest, [&](int64_t i) {
      const bool on_line = f(i * step) == c.mul({i}, {stride}).factor;
      extent += on_line ? 1 : 0;
      return on_line;
    });
    if (c.failed() || extent < 2 || rest % extent != 0) return false;
    result.push({extent}, {stride});
    step *= extent;
  }
  result.bracket_several(first);
  return true;
}

// Whether two coordinates share a value: whether some non-zero difference of coordinates has the value 0.
constexpr bool overlaps(Context& c, const Tree& layout) {
  Tree differences;
  int64_t centre = 0;
  double count = 1;
  int widest = 0;
  for (int i = 0; i < layout.count; ++i) {
    if (layout.leaves[i].extent.factor > layout.leaves[widest].extent.factor) widest = i;
  }
  // The widest leaf's difference is solved for, not enumerated.
  for (int i = 0; i < layout.count; ++i) {
    const Leaf& leaf = layout.leaves[i];
    if (leaf.extent.factor > 1 && leaf.stride.factor == 0) return true;
    if (i == widest) continue;
    differences.push(c.add(leaf.extent, {leaf.extent.factor - 1}), leaf.stride);
    centre = c.add({centre}, c.mul({leaf.extent.factor - 1}, leaf.stride)).factor;
    count *= static_cast<double>(differences.back().extent.factor);
  }
  const int64_t extent = layout.leaves[widest].extent.factor;
  const int64_t stride = layout.leaves[widest].stride.factor;
  if (extent <= 1) return false;
  // Differences come in opposite pairs about the middle one, which is zero.
  const int64_t middle = count < 1e18 ? size(c, differences).factor / 2 : INT64_MAX;
  return !for_all(c, middle, [&](int64_t i) {
    const int64_t gap = c.sub({value_at(c, differences, i)}, {centre}).factor;
    return gap % stride != 0 || gap / stride >= extent || gap / stride <= -extent;
  });
}

WEFT_VALUE_END

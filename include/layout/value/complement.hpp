// complement(A, M) is the increasing layout of the places at which copies of A fill [0, M) without overlap.
#pragma once

#include "search.hpp"

WEFT_VALUE_BEGIN

struct Gaps {
  Tree leaves;       // not bracketed; the last has extent 1 and repeats the whole pattern
  Num tiles;         // a condition: the copies leave no holes
  Num stride, span;  // where they first do
};

constexpr Gaps find_gaps(Context& c, const Tree& a) {
  require_points(c, a);
  Gaps gaps = {{}, {1}, {}, {}};
  Num span = {1};
  for (const Move& move : Moves(c, a)) {
    // A unit step from the origin is right whether or not the leaf moves, which spares run-time tile sizes any test.
    const Num idle = same(move.stride, span) ? Num{0} : stays(c, move);
    const Num stride = c.select(idle, span, c.abs(move.stride));
    const Num clears = c.at_most(span, stride);
    if (surely_not(clears) && enumerable(a)) {
      // Leaves may interleave without colliding, as (2,2):(2,3) does. Whole copies then go end to end.
      const Tree moving = filter(c, a);
      if (overlaps(c, moving)) c.fail(Fault::overlap, stride.factor, span.factor);
      Num width = {1};
      for (const Leaf& leaf : moving) width = c.add(width, c.mul(c.sub(leaf.extent, {1}), c.abs(leaf.stride)));
      return {Tree({1}, width), {0}, stride, span};
    }
    c.require(clears, Fault::overlap, stride, span);
    gaps.stride = c.select(gaps.tiles, move.stride, gaps.stride);
    gaps.span = c.select(gaps.tiles, span, gaps.span);
    gaps.tiles = c.both(gaps.tiles, c.both(c.divides(span, stride), c.either(idle, c.less({0}, move.stride))));
    gaps.leaves.push(c.div(stride, span), span);
    span = c.mul(stride, c.select(idle, {1}, move.extent));
  }
  gaps.leaves.push({1}, span);
  return gaps;
}

constexpr Tree fill_gaps(Context& c, const Tree& a, const Gaps& gaps, Num bound) {
  Tree result = gaps.leaves;
  Leaf& repeat = result.back();
  Num shortfall = {0};  // holes at the end of the pattern do not count towards the bound
  if (!surely(gaps.tiles)) shortfall = c.sub(c.add(repeat.stride, {1}), c.add(cosize(c, a), cosize(c, result)));
  repeat.extent = c.ceil_div(c.add(bound, shortfall), repeat.stride);
  return coalesce(c, result);
}

constexpr Tree complement_within(Context& c, const Tree& a, const Tree& bound) {
  check_extents(c, bound);
  return fill_gaps(c, a, find_gaps(c, a), size(c, bound));
}

constexpr Tree complement(Context& c, const Tree& a) { return complement_within(c, a, integer(cosize(c, a))); }

WEFT_VALUE_END

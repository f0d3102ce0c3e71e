// Inverses: layouts from values back to indices.
#pragma once

#include "complement.hpp"

WEFT_VALUE_BEGIN

// R with L(R(i)) = i, over the values 0, 1, 2, ... for as long as L has them.
constexpr Tree right_inverse(Context& c, const Tree& layout) {
  Tree result;
  Num covered = {1};
  for (const Move& move : Moves(c, layout)) {
    const Num extent = c.select(c.equal(move.stride, covered), move.extent, {1});
    result.push(extent, move.index_stride);
    covered = c.mul(covered, extent);
  }
  return coalesce(c, result);
}

// R with L(R(x)) = x for every value x of L. Each stride becomes a place value of x.
constexpr Tree left_inverse(Context& c, const Tree& layout) {
  Tree result;
  Move last = {{1}, {1}, {0}};
  for (const Move& move : Moves(c, layout)) {
    const Num idle = stays(c, move);
    const Num radix = c.select(idle, {1}, c.div(move.stride, last.stride));
    const Num follows = c.both(c.less({0}, move.stride), c.divides(last.stride, move.stride));
    c.require(c.either(idle, c.both(follows, c.at_most(last.extent, radix))), Fault::no_left_inverse, move.stride,
              last.stride, last.extent);
    result.push(radix, last.index_stride);
    last = {c.select(idle, last.extent, move.extent), c.select(idle, last.stride, move.stride),
            c.select(idle, last.index_stride, move.index_stride)};
  }
  result.push(last.extent, last.index_stride);
  return coalesce(c, result);
}

WEFT_VALUE_END

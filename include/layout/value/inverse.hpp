// Inverses: layouts from values back to indices.
#pragma once

#include "inverse_search.hpp"

WEFT_VALUE_BEGIN

// The indices of 0, 1, 2, ..., for as long as each stride starts where the smaller ones end.
constexpr Tree leading_run(Context& c, const Tree& layout) {
  Tree result;
  Num covered = {1};
  for (const Move& move : Moves(c, layout)) {
    const Num extent = c.select(c.equal(move.stride, covered), move.extent, {1});
    result.push(extent, move.index_stride);
    covered = c.mul(covered, extent);
  }
  return coalesce(c, result);
}

// A negative stride can bring a larger one back to the end of the run, as in (2,2):(3,-2).
constexpr bool extend_run_exactly(Context& c, const Tree& layout, Tree& result) {
  Search search(c, layout);
  result = leading_run(c, layout);
  int64_t count = size(c, result).factor;
  if (search.index_in(count, count) < 0 || overlaps(c, filter(c, layout))) return !c.failed();
  while (search.index_in(count, count) >= 0) ++count;
  const auto index_of = [&](int64_t value) { return search.index_in(value, value); };
  result.count = 0;
  if (fit_layout(c, count, index_of, result) &&
      for_all(c, count, [&](int64_t i) { return value_at(c, result, i) == index_of(i); })) {
    return true;
  }
  c.fail(Fault::no_right_inverse, count);
  return false;
}

// R with L(R(i)) = i, over the values 0, 1, 2, ... for as long as L has them.
constexpr Tree right_inverse(Context& c, const Tree& layout) {
  require_points(c, layout);
  const auto quick = [&] {
    Tree run = leading_run(c, layout);
    for (const Leaf& leaf : layout) {
      const Num forward = c.either(c.at_most({0}, leaf.stride), c.equal(leaf.extent, {1}));
      if (surely(forward)) continue;
      c.require(c.either(forward, c.at_most(cosize(c, layout), size(c, run))), Fault::negative_stride, leaf.stride);
    }
    return run;
  };
  return decide(c, enumerable(layout), quick, [&](Tree& result) { return extend_run_exactly(c, layout, result); });
}

// Each stride becomes a place value of x. If the smallest stride is negative, all must be.
constexpr Tree invert_place_values(Context& c, const Tree& layout) {
  const Moves moves(c, layout);
  const Num sign = {moves.count > 0 && moves.moves[0].stride.symbol == 0 && moves.moves[0].stride.factor < 0 ? -1 : 1};
  Tree result;
  Move last = {{1}, {1}, {0}};
  for (const Move& move : moves) {
    const Num idle = stays(c, move);
    const Num stride = c.mul(move.stride, sign);
    const Num radix = c.select(idle, {1}, c.div(stride, last.stride));
    const Num follows = c.both(c.less({0}, stride), c.divides(last.stride, stride));
    c.require(c.either(idle, c.both(follows, c.at_most(last.extent, radix))), Fault::no_left_inverse, move.stride,
              c.mul(last.stride, sign), last.extent);
    result.push(radix, last.index_stride);
    last = {c.select(idle, last.extent, move.extent), c.select(idle, last.stride, stride),
            c.select(idle, last.index_stride, c.mul(move.index_stride, sign))};
  }
  result.push(last.extent, last.index_stride);
  return coalesce(c, result);
}

// R with L(R(x)) = x for every value x of L.
constexpr Tree left_inverse(Context& c, const Tree& layout) {
  require_points(c, layout);
  return decide(
      c, enumerable(layout), [&] { return invert_place_values(c, layout); },
      [&](Tree& result) { return InverseSearch(c, layout).find(result); });
}

WEFT_VALUE_END

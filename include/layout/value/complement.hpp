// complement(A, M) is the increasing layout of the places at which copies of A fill [0, M) without overlap.
#pragma once

#include "exact.hpp"

WEFT_VALUE_BEGIN

// A leaf that moves, and how far one step along it moves the index.
struct Move {
  Num extent, stride, index_stride;
};

struct Moves {
  int count = 0;
  Move moves[Tree::max_leaves];

  // Sorts by the stride's magnitude. Every exchange is a select, so run-time strides sort too.
  constexpr Moves(Context& c, const Tree& layout) {
    Num index_stride = {1};
    for (int i = 0; i < layout.count; ++i) {
      const Leaf& leaf = layout.leaves[i];
      if (!is(leaf.extent, 1) && !is(leaf.stride, 0)) insert(c, {leaf.extent, leaf.stride, index_stride});
      if (i + 1 < layout.count) index_stride = c.mul(index_stride, leaf.extent);
    }
  }

  [[nodiscard]] constexpr const Move* begin() const { return moves; }
  [[nodiscard]] constexpr const Move* end() const { return moves + count; }

 private:
  constexpr void insert(Context& c, const Move& move) {
    moves[count] = move;
    for (int k = count++; k > 0; --k) {
      const Move low = moves[k - 1];
      const Move high = moves[k];
      const Num swap = c.less(c.abs(high.stride), c.abs(low.stride));
      const auto pick = [&](const Move& x, const Move& y) {
        return Move{c.select(swap, x.extent, y.extent), c.select(swap, x.stride, y.stride),
                    c.select(swap, x.index_stride, y.index_stride)};
      };
      if (surely_not(swap)) continue;
      moves[k - 1] = pick(high, low);
      moves[k] = pick(low, high);
    }
  }
};

// At run time a leaf may turn out not to move after all.
constexpr Num stays(Context& c, const Move& move) {
  return c.either(c.equal(move.extent, {1}), c.equal(move.stride, {0}));
}

struct Gaps {
  Tree leaves;       // not bracketed; the last has extent 1 and repeats the whole pattern
  Num tiles;         // a condition: the copies leave no holes
  Num stride, span;  // where they first do
};

constexpr Gaps find_gaps(Context& c, const Tree& a) {
  Gaps gaps = {{}, {1}, {}, {}};
  Num span = {1};
  for (const Move& move : Moves(c, a)) {
    if (move.extent.symbol != 0) c.require(c.less({0}, move.extent), Fault::empty_tile, move.extent);
    if (is(move.extent, 0)) c.fail(Fault::empty_tile, 0);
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
  return fill_gaps(c, a, find_gaps(c, a), size(c, bound));
}

constexpr Tree complement(Context& c, const Tree& a) { return complement_within(c, a, integer(cosize(c, a))); }

WEFT_VALUE_END

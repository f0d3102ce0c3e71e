// A layout's leaves in order of stride, which is how complements, inverses and searches read it.
#pragma once

#include "structure.hpp"

WEFT_VALUE_BEGIN

// A leaf that moves, and how far one step along it moves the index.
struct Move {
  Num extent, stride, index_stride;
};

struct Moves {
  int count = 0;
  Move moves[Tree::max_leaves];

  // Sorts by the stride's magnitude. Every exchange is a select, so run-time strides sort too.
  constexpr Moves(Context& c, const Tree& layout, bool with_broadcasts = false) {
    Num index_stride = {1};
    for (int i = 0; i < layout.count; ++i) {
      const Leaf& leaf = layout.leaves[i];
      if (!is(leaf.extent, 1) && (with_broadcasts || !is(leaf.stride, 0))) {
        insert(c, {leaf.extent, leaf.stride, index_stride});
      }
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
      if (surely_not(swap)) continue;
      const auto pick = [&](const Move& x, const Move& y) {
        return Move{c.select(swap, x.extent, y.extent), c.select(swap, x.stride, y.stride),
                    c.select(swap, x.index_stride, y.index_stride)};
      };
      moves[k - 1] = pick(high, low);
      moves[k] = pick(low, high);
    }
  }
};

// At run time a leaf may turn out not to move after all.
constexpr Num stays(Context& c, const Move& move) {
  return c.either(c.equal(move.extent, {1}), c.equal(move.stride, {0}));
}

// What can be complemented or inverted: a layout of offsets that is not empty.
constexpr void require_points(Context& c, const Tree& layout) {
  require_offsets(c, layout);
  for (const Leaf& leaf : layout) c.require(c.less({0}, leaf.extent), Fault::empty_tile, leaf.extent);
}

WEFT_VALUE_END

// Finds the indices at which a layout of constants takes given values, without visiting the rest.
#pragma once

#include "exact.hpp"
#include "moves.hpp"

WEFT_VALUE_BEGIN

// Chooses digits from the largest stride down, keeping only those from which the smaller strides reach the window.
class Search {
  // Ahead of its callers, where clang needs it in a constant expression.
  template <class Found>
  constexpr bool choose(int left, int64_t value, int64_t index, int64_t low, const int64_t& high, Found& found) {
    if (left == 0) return found(value, index);
    const Move& move = moves_.moves[left - 1];
    const int64_t stride = move.stride.factor;
    const int64_t needed = low > value ? low - value - reach_[left - 1] : 0;
    for (int64_t digit = needed > 0 ? (needed - 1) / stride + 1 : 0;
         digit < move.extent.factor && value + digit * stride <= high && c.spend(); ++digit) {
      if (choose(left - 1, value + digit * stride, index + digit * move.index_stride.factor, low, high, found)) {
        return true;
      }
    }
    return false;
  }

 public:
  // With `differences`, digits run from 1 - extent, so that the search is over L(i) - L(j) and i - j.
  constexpr Search(Context& context, const Tree& layout, bool differences = false)
      : c(context), moves_(context, layout, true) {
    reach_[0] = 0;
    for (int k = 0; k < moves_.count; ++k) {
      Move& move = moves_.moves[k];
      const Num last = c.sub(move.extent, {1});
      const bool backward = move.stride.factor < 0;
      if (backward) move = {move.extent, {-move.stride.factor}, {-move.index_stride.factor}};
      if (backward || differences) {
        lowest_ = c.sub(lowest_, c.mul(last, move.stride));
        lowest_index_ = c.sub(lowest_index_, c.mul(last, move.index_stride));
      }
      if (differences) move.extent = c.add(move.extent, last);
      reach_[k + 1] = c.add({reach_[k]}, c.mul({move.extent.factor - 1}, move.stride)).factor;
    }
    // With this much room, no sum below can overflow.
    c.mul(c.add({reach_[moves_.count]}, size(c, layout)), {4});
  }

  // Calls found(value, index) for values in [low, high] until it returns true. It may lower `high` as it goes.
  template <class Found>
  constexpr bool any(int64_t low, const int64_t& high, Found found) {
    if (c.failed() || lowest_.factor > high || lowest_.factor + reach_[moves_.count] < low) return false;
    return choose(moves_.count, lowest_.factor, lowest_index_.factor, low, high, found);
  }

  // An index of a value in [low, high], or -1.
  constexpr int64_t index_in(int64_t low, int64_t high) {
    int64_t result = -1;
    any(low, high, [&](int64_t, int64_t index) { return (result = index) >= 0; });
    return result;
  }

  // The least value above `floor`, or INT64_MAX.
  constexpr int64_t next_value(int64_t floor) {
    int64_t high = INT64_MAX - 1;
    any(floor + 1, high, [&](int64_t value, int64_t) { return (high = value - 1) == floor; });
    return high + 1;
  }

 private:
  Context& c;
  Moves moves_;                          // with every stride made positive
  int64_t reach_[Tree::max_leaves + 1];  // the most that the first k moves can add
  Num lowest_ = {};
  Num lowest_index_ = {};
};

// Whether two coordinates share a value.
constexpr bool overlaps(Context& c, const Tree& layout) {
  return Search(c, layout, true).any(0, 0, [](int64_t, int64_t index_gap) { return index_gap != 0; });
}

WEFT_VALUE_END

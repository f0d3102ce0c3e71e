// The exact decision for left_inverse, where strides interleave, overlap or differ in sign.
//
// Any layout is R(x) = sum of weight[k] * (x / place[k]), for places 1 = place[0] | place[1] | ... and integer weights.
// So each value of L gives a linear equation in the weights. The search takes the values in increasing order, and
// where the weights so far cannot meet one, tries each further place.
#pragma once

#include "search.hpp"

WEFT_VALUE_BEGIN

constexpr Tree mirrored(const Tree& layout) {
  Tree result = layout;
  for (Leaf& leaf : result) leaf.stride.factor = -leaf.stride.factor;
  return result;
}

class InverseSearch {
 public:
  constexpr InverseSearch(Context& context, const Tree& layout)
      : c(context), layout_(layout), above_(context, layout), below_(context, mirrored(layout)) {}

  constexpr bool find(Tree& result) {
    Weights start = {};
    start.add_place(1);
    return solve(start, 0, result);
  }

 private:
  static constexpr int max_places = 24;

  // Every solution so far: `weight` plus any integer combination of the first `freedoms` rows of `free`.
  struct Weights {
    int places, freedoms;
    int64_t place[max_places], weight[max_places], free[max_places][max_places];

    constexpr void add_place(int64_t value) {
      for (int k = 0; k < max_places; ++k) free[freedoms][k] = k == places ? 1 : 0;
      ++freedoms;
      place[places++] = value;
    }
  };

  constexpr int64_t apply(const Weights& w, const int64_t* weights, int64_t x) {
    Num sum = {0};
    for (int k = 0; k < w.places && c.spend(); ++k) sum = c.add(sum, c.mul({weights[k]}, {x / w.place[k]}));
    return sum.factor;
  }

  constexpr void add_multiple(const Weights& w, int64_t* to, int64_t factor, const int64_t* row) {
    for (int k = 0; k < w.places && c.spend(); ++k) to[k] = c.add({to[k]}, c.mul({factor}, {row[k]})).factor;
  }

  // Euclid's algorithm on the freedoms, until only the last changes R(x). Returns by how much.
  constexpr int64_t isolate(Weights& w, int64_t x) {
    int64_t last = 0;
    for (int k = 0; k < w.freedoms; ++k) {
      int64_t previous = last;
      last = apply(w, w.free[k], x);
      while (previous != 0 && !c.failed()) {
        add_multiple(w, w.free[k], -(last / previous), w.free[k - 1]);
        for (int j = 0; j < w.places; ++j) {
          const int64_t held = w.free[k][j];
          w.free[k][j] = w.free[k - 1][j];
          w.free[k - 1][j] = held;
        }
        const int64_t remainder = last % previous;
        last = previous;
        previous = remainder;
      }
    }
    return last;
  }

  // Whether the weights, which are right for every value of magnitude up to `done`, extend to a left inverse.
  constexpr bool solve(const Weights& w, int64_t done, Tree& result) {
    Weights trial = w;
    int64_t x = done;
    for (int64_t pull = 0; pull == 0;) {
      const int64_t up = above_.next_value(x);
      const int64_t down = below_.next_value(x);
      if (c.failed()) return false;
      if (up == down) return up == INT64_MAX && write(w, x, result);  // R(-x) = -R(x) cannot be an index too
      x = up < down ? up : down;
      const int64_t sign = up < down ? 1 : -1;
      const int64_t now = apply(w, w.weight, x);
      pull = isolate(trial, x);
      if (pull == 0 && !is_index_of(sign * now, sign * x)) break;
      const auto settle = [&](int64_t, int64_t index) {
        const int64_t gap = c.sub({sign * index}, {now}).factor;
        if (gap % pull != 0) return false;
        Weights next = trial;
        add_multiple(next, next.weight, gap / pull, next.free[--next.freedoms]);
        return solve(next, x, result);
      };
      if (pull != 0 && above_.any(sign * x, sign * x, settle)) return true;
    }
    // A new place leaves smaller values alone. Prime ratios are enough, since any other is a chain of them.
    const int64_t last = w.place[w.places - 1];
    for (int64_t ratio = x / last; ratio > 1 && ratio * last > done && c.spend(); --ratio) {
      if (!is_prime(ratio)) continue;
      if (w.places == max_places) c.fail(Fault::too_large_to_decide, c.exact_limit);
      if (c.failed()) return false;
      Weights next = w;
      next.add_place(ratio * last);
      if (solve(next, ratio * last - 1, result)) return true;
    }
    return false;
  }

  constexpr bool is_index_of(int64_t index, int64_t value) {
    return index >= 0 && index < size_ && value_at(c, layout_, index) == value;
  }

  constexpr bool is_prime(int64_t n) {
    int64_t factor = 2;
    while (factor <= n / factor && n % factor != 0 && c.spend()) ++factor;
    return factor > n / factor;
  }

  constexpr bool write(const Weights& w, int64_t largest, Tree& result) {
    for (int k = 0; k < w.places; ++k) {
      const int64_t extent = k + 1 < w.places ? w.place[k + 1] / w.place[k] : largest / w.place[k] + 1;
      result.push({extent}, {apply(w, w.weight, w.place[k])});
    }
    result = coalesce(c, result);
    return !c.failed();
  }

  Context& c;
  const Tree& layout_;
  int64_t size_ = size(c, layout_).factor;
  Search above_;
  Search below_;
};

WEFT_VALUE_END

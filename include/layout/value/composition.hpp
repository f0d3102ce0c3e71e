// composition(A, B) is the layout R, with B's modes, such that R(i) = A(B(i)).
//
// Each leaf of B walks through A's leaves, which are the digits of an index. With A = (6,2):(8,2), the leaf 4:3
// takes 2 steps of 3 in the digit of 6, then 2 steps of 1 in the next, giving (2,2):(24,2). The leaves of B can be
// treated apart as long as their digits never add up to a carry.
#pragma once

#include "exact.hpp"

WEFT_VALUE_BEGIN

struct Condition {
  Num holds;
  Fault fault;
  Num a, b, c;
};

// The quick rule. It stops at the first condition that is surely false, and reports it in `obstacle`.
class Composer {
 public:
  Condition obstacle = {};

  constexpr Composer(Context& context, const Tree& a) : c(context), digits_(merged_leaves(context, a, true)) {
    for (int k = 0; k < digits_.count; ++k) reached_[k] = {0};
  }

  // Appends the mode that one leaf of B becomes.
  constexpr void walk(Num steps, Num step, Tree& result) {
    const int first = result.count;
    const int last = digits_.count - 1;
    Num sign = {1};
    if (last > 0 && !is(steps, 1)) sign = orient(step);
    step = c.mul(step, sign);
    for (int k = 0; k < last && !is(steps, 1); ++k) {
      const Leaf& digit = digits_.leaves[k];
      const Num skips = c.divides(digit.extent, step);
      if (surely(skips)) {
        step = c.div(step, digit.extent);
        continue;
      }
      const Num fits = c.less(c.mul(c.sub(steps, {1}), step), digit.extent);
      Num taken = steps;
      if (!surely(fits)) {
        const Num to_fill = c.div(digit.extent, step);
        const Num fills = c.both(c.divides(step, digit.extent), c.divides(to_fill, steps));
        if (!need({c.either(skips, c.either(fits, fills)), Fault::indivisible, steps, step, digit.extent})) return;
        taken = c.select(fits, steps, to_fill);
      }
      taken = c.select(skips, {1}, taken);
      result.push(taken, c.mul(c.mul(step, sign), digit.stride), digit.axis);
      const bool shared = !is(reached_[k], 0);
      reached_[k] = c.add(reached_[k], c.mul(c.sub(taken, {1}), step));
      if (shared && !need({c.less(reached_[k], digit.extent), Fault::carry, reached_[k], digit.extent, {}})) return;
      steps = c.div(steps, taken);
      step = c.select(skips, c.div(step, digit.extent), {1});
    }
    if (!is(steps, 1) || result.count == first) {
      result.push(steps, c.mul(c.mul(step, sign), digits_.leaves[last].stride), digits_.leaves[last].axis);
    }
    if (result.count - first > 1) result.bracket(first);
  }

 private:
  constexpr bool need(const Condition& condition) {
    if (surely_not(condition.holds)) {
      obstacle = condition;
      return false;
    }
    c.require(condition.holds, condition.fault, condition.a, condition.b, condition.c);
    return true;
  }

  // A(-i) = -A(i), so B may run backwards as a whole. Strides of both signs would borrow between digits.
  constexpr Num orient(Num step) {
    if (is(step, 0)) return {1};
    const int sign = step.symbol == 0 && step.factor < 0 ? -1 : 1;
    if (step.symbol != 0) need({c.at_most({0}, step), Fault::negative_stride, step, {}, {}});
    if (sign < 0) backward_ = step;
    forward_ = forward_ || sign > 0;
    if (forward_ && backward_.factor != 0) need({{0}, Fault::negative_stride, backward_, {}, {}});
    return {sign};
  }

  Context& c;
  Tree digits_;
  Num reached_[Tree::max_leaves];  // the largest value of each digit, over B's leaves so far
  Num backward_ = {};
  bool forward_ = false;
};

// Gives the mode from leaf `first` on the brackets that `original` had.
constexpr void rebracket(Tree& result, int first, const Leaf& original) {
  result.leaves[first].opens += original.opens;
  result.back().closes += original.closes;
}

constexpr bool compose_exactly(Context& c, const Tree& a, const Tree& b, Tree& result) {
  result = b;
  if (is(size(c, b), 0)) return true;
  result.count = 0;
  for (const Leaf& leaf : b) {
    const int first = result.count;
    const auto along_leaf = [&](int64_t i) { return value_at(c, a, c.mul({i}, leaf.stride).factor); };
    if (!fit_layout(c, leaf.extent.factor, along_leaf, result)) return false;
    rebracket(result, first, leaf);
  }
  return for_all(c, size(c, b).factor,
                 [&](int64_t i) { return value_at(c, result, i) == value_at(c, a, value_at(c, b, i)); });
}

constexpr Tree compose_layouts(Context& c, const Tree& a, const Tree& b) {
  require_offsets(c, b);
  Composer composer(c, a);
  Tree result;
  for (int i = 0; i < b.count; ++i) {
    const int first = result.count;
    composer.walk(b.leaves[i].extent, b.leaves[i].stride, result);
    if (const Condition& obstacle = composer.obstacle; obstacle.fault != Fault::none) {
      if (enumerable(a) && enumerable(b) && compose_exactly(c, a, b, result)) return result;
      c.require(obstacle.holds, obstacle.fault, obstacle.a, obstacle.b, obstacle.c);
      return b;
    }
    rebracket(result, first, b.leaves[i]);
  }
  return result;
}

constexpr Tree composition(Context& c, const Tree& a, const Tree& tiler) {
  check_extents(c, tiler);
  return by_mode(c, a, tiler, compose_layouts, false);
}

WEFT_VALUE_END

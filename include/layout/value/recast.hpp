// The same memory, counted in wider or narrower elements.
#pragma once

#include "inverse.hpp"

WEFT_VALUE_BEGIN

// The quick rule: each stride is whole words or steps evenly through one, and the steps inside a word never leave it.
constexpr Tree upcast_aligned(Context& c, const Tree& layout, Num n) {
  Tree result = layout;
  Num reached = {0};  // the furthest place inside a word
  for (Leaf& leaf : result) {
    const Num magnitude = c.abs(leaf.stride);
    const Num whole_words = c.either(c.divides(n, magnitude), c.equal(leaf.extent, {1}));
    const Num per_word = c.div(n, magnitude);
    const Num inside = c.both(c.less({0}, leaf.stride), c.divides(magnitude, n));
    // A run-time stride must be whole words, so that static extents stay static.
    const Num splits = leaf.stride.symbol == 0 ? c.both(inside, c.equal(whole_words, {0})) : Num{0};
    c.require(c.either(whole_words, splits), Fault::upcast_stride, leaf.stride, n);
    reached = c.add(reached, c.select(splits, c.mul(c.sub(c.min(leaf.extent, per_word), {1}), magnitude), {0}));
    leaf.extent = c.select(splits, c.ceil_div(leaf.extent, per_word), leaf.extent);
    const Num words = c.div(magnitude, n);
    leaf.stride =
        c.select(surely(inside) ? inside : splits, {1}, c.select(c.less(leaf.stride, {0}), c.sub({0}, words), words));
  }
  c.require(c.less(reached, n), Fault::upcast_carry, reached, n);
  return result;
}

constexpr int64_t floor_div(int64_t x, int64_t n) { return x / n - (x % n < 0 ? 1 : 0); }

constexpr bool upcast_exactly(Context& c, const Tree& layout, int64_t n, Tree& result) {
  result = layout;
  Num reached = {0};
  for (Leaf& leaf : result) {
    const int64_t stride = leaf.stride.factor;
    const int64_t last = c.mul({leaf.extent.factor - 1}, leaf.stride).factor;
    if (stride == 0 || leaf.extent.factor == 0) continue;
    leaf.stride = {stride > 0 && stride < n ? 1 : floor_div(stride, n)};
    const bool dense = stride > -n && stride < n;  // it misses no word on its way
    if (dense) leaf.extent = {floor_div(last, n) * leaf.stride.factor + 1};
    const int64_t drift = c.sub({last}, c.mul(c.mul({leaf.extent.factor - 1}, leaf.stride), {n})).factor;
    if (drift >= n) return false;
    reached = c.add(reached, {dense && (stride < 0 || last >= n) ? n - 1 : drift});
  }
  if (reached.factor < n || is(size(c, layout), 0)) return true;
  // A sum carries, so the words must be compared one by one.
  const Tree elements = filter(c, layout);
  const Tree words = filter(c, result);
  Search in_elements(c, elements);
  Search in_words(c, words);
  const auto is_listed = [&](int64_t i) {
    const int64_t word = floor_div(value_at(c, elements, i), n);
    return in_words.index_in(word, word) >= 0;
  };
  const auto is_touched = [&](int64_t i) {
    const Num start = c.mul({value_at(c, words, i)}, {n});
    return in_elements.index_in(start.factor, c.add(start, {n - 1}).factor) >= 0;
  };
  // The last element is the likeliest to carry.
  const int64_t count = size(c, elements).factor;
  return is_listed(count - 1) && for_all(c, count, is_listed) && for_all(c, size(c, words).factor, is_touched);
}

// The layout of the words of n elements that L touches: its values are the floor(L(i) / n).
constexpr Tree upcast(Context& c, const Tree& layout, const Tree& factor) {
  const Num n = factor.leaves[0].extent;
  require_offsets(c, layout);
  c.require(c.less({0}, n), Fault::empty_tile, n);
  return decide(
      c, enumerable(layout) && n.symbol == 0, [&] { return upcast_aligned(c, layout, n); },
      [&](Tree& result) { return upcast_exactly(c, layout, n.factor, result); });
}

// The layout of the n parts of each element of L.
constexpr Tree downcast(Context& c, const Tree& layout, const Tree& factor) {
  const Num n = factor.leaves[0].extent;
  c.require(c.less({0}, n), Fault::empty_tile, n);
  require_offsets(c, layout);
  Tree result = layout;
  for (Leaf& leaf : result) leaf.stride = c.mul(leaf.stride, n);
  // The parts join a leaf of stride 1, or failing that one of extent 1, whose stride decides nothing. Constants go
  // first, so that static extents stay static.
  Num found = {0};
  for (int choice = 0; choice < 4; ++choice) {
    for (int i = 0; i < result.count && !surely(found); ++i) {
      const Num unit = c.equal(layout.leaves[i].stride, {1});
      const Num single = c.equal(layout.leaves[i].extent, {1});
      const Num suits[] = {{surely(unit) && !surely(single) ? 1 : 0}, {surely(unit) ? 1 : 0}, unit, single};
      const Num here = c.both(c.equal(found, {0}), suits[choice]);
      found = c.either(found, suits[choice]);
      Leaf& leaf = result.leaves[i];
      leaf.extent = c.select(here, c.mul(layout.leaves[i].extent, n), leaf.extent);
      leaf.stride = c.select(here, {1}, leaf.stride);
    }
  }
  c.require(c.either(found, c.equal(n, {1})), Fault::no_unit_stride, n);
  return result;
}

// upcast, for a layout that must own every element of each word that it touches.
constexpr Tree upcast_whole_words(Context& c, const Tree& layout, const Tree& factor) {
  const Num n = factor.leaves[0].extent;
  Tree inside;
  for (const Leaf& leaf : layout) {
    if (leaf.stride.symbol == 0 && leaf.stride.factor > 0 && leaf.stride.factor < n.factor) inside.push(leaf);
  }
  const Num run = size(c, leading_run(c, inside));
  c.require(c.divides(n, run), Fault::not_contiguous, n, run);
  return upcast_aligned(c, layout, n);
}

WEFT_VALUE_END

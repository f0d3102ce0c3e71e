// The same memory, counted in wider or narrower elements.
#pragma once

#include "inverse.hpp"

WEFT_VALUE_BEGIN

// The layout of the words of n elements that L touches: its values are the floor(L(i) / n).
constexpr Tree upcast(Context& c, const Tree& layout, const Tree& factor) {
  const Num n = factor.leaves[0].extent;
  c.require(c.less({0}, n), Fault::empty_tile, n);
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

// The layout of the n parts of each element of L.
constexpr Tree downcast(Context& c, const Tree& layout, const Tree& factor) {
  const Num n = factor.leaves[0].extent;
  c.require(c.less({0}, n), Fault::empty_tile, n);
  int unit = -1;
  for (int i = 0; i < layout.count; ++i) {
    if (is(layout.leaves[i].stride, 1) && (unit < 0 || is(layout.leaves[unit].extent, 1))) unit = i;
  }
  Tree result = layout;
  Num found = {unit >= 0};
  for (int i = 0; i < result.count; ++i) {
    Leaf& leaf = result.leaves[i];
    const Num here = unit >= 0 ? Num{i == unit} : c.both(c.equal(found, {0}), c.equal(leaf.stride, {1}));
    found = c.either(found, here);
    leaf.extent = c.select(here, c.mul(leaf.extent, n), leaf.extent);
    leaf.stride = c.select(here, {1}, c.mul(leaf.stride, n));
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
  const Num run = size(c, right_inverse(c, inside));
  c.require(c.divides(n, run), Fault::not_contiguous, n, run);
  return upcast(c, layout, factor);
}

WEFT_VALUE_END

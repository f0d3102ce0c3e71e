// Swizzles as values. Their unit is always the element.
#pragma once

#include "search.hpp"

namespace weft {

// XORs `bits` bits, starting `shift` above bit `base`, into those at bit `base`. A negative shift swaps the roles.
template <class Offset>
WEFT_HOST_DEVICE constexpr Offset swizzle_offset(int bits, int base, int shift, Offset offset) {
  const Offset mask = ((Offset{1} << bits) - 1) << base;
  return offset ^ (shift >= 0 ? (offset >> shift) & mask : (offset & mask) << -shift);
}

}  // namespace weft

WEFT_VALUE_BEGIN

struct Swizzle {
  int bits, base, shift;
};

constexpr bool valid_swizzle(int64_t bits, int64_t base, int64_t shift) {
  const int64_t distance = shift < 0 ? -shift : shift;
  return bits >= 0 && base >= 0 && bits <= distance && base <= 30 && distance <= 30 && bits + base + distance <= 30;
}

// swizzle(offset + inner(coordinate)), for an inner layout of constants. With no bits, a plain layout.
struct Swizzled {
  Tree inner;
  Swizzle swizzle = {};
  int64_t offset = 0;
};

constexpr int64_t value_at(Context& c, const Swizzled& layout, int64_t index) {
  int64_t value = value_at(c, layout.inner, index);
  if (layout.offset != 0) value = c.add({value}, {layout.offset}).factor;
  return swizzle_offset(layout.swizzle.bits, layout.swizzle.base, layout.swizzle.shift, value);
}

// The largest value, plus one. A swizzle moves an offset only within an aligned run, so only the last run matters.
constexpr int64_t cosize(Context& c, const Swizzled& layout) {
  if (is(size(c, layout.inner), 0)) return 0;
  const Swizzle& swizzle = layout.swizzle;
  const int64_t run = int64_t{1} << (swizzle.bits + swizzle.base + (swizzle.shift < 0 ? -swizzle.shift : 0));
  const int64_t top = cosize(c, layout.inner).factor - 1;
  const int64_t before_top = swizzle.bits == 0 ? 0 : c.add({top}, {layout.offset}).factor & (run - 1);
  int64_t largest = INT64_MIN;
  Search(c, filter(c, layout.inner)).any(top - before_top, top, [&](int64_t value, int64_t) {
    value = swizzle_offset(swizzle.bits, swizzle.base, swizzle.shift, c.add({value}, {layout.offset}).factor);
    largest = value > largest ? value : largest;
    return false;
  });
  return c.add({largest}, {1}).factor;
}

// The same permutation of memory, for elements wider / narrower times as large.
constexpr Swizzle recast_swizzle(Context& c, const Swizzle& swizzle, int64_t wider, int64_t narrower) {
  if (swizzle.bits == 0) return swizzle;
  const int64_t run = c.mul({int64_t{1} << swizzle.base}, {narrower}).factor;
  for (int base = 0; wider > 0 && run % wider == 0 && valid_swizzle(swizzle.bits, base, swizzle.shift); ++base) {
    if (run / wider == int64_t{1} << base) return {swizzle.bits, base, swizzle.shift};
  }
  c.fail(Fault::swizzle_splits_word, int64_t{1} << swizzle.base, wider, narrower);
  return swizzle;
}

constexpr Num recast_offset(Context& c, Num offset, Num wider, Num narrower) {
  const Num words = c.div(c.abs(offset), wider);
  c.require(c.divides(wider, c.abs(offset)), Fault::not_aligned, wider, offset);
  return c.mul(c.select(c.less(offset, {0}), c.sub({0}, words), words), narrower);
}

// The typed front passes `parts`: (bits, base, shift, offset).
constexpr Swizzle swizzle_of(const Tree& parts) {
  const auto part = [&](int i) { return static_cast<int>(parts.leaves[i].extent.factor); };
  return {part(0), part(1), part(2)};
}

constexpr Tree swizzled_cosize_of(Context& c, const Tree& inner, const Tree& parts) {
  return integer({cosize(c, Swizzled{inner, swizzle_of(parts), parts.leaves[3].extent.factor})});
}

// The new (base, offset), given (wider, narrower).
constexpr Tree recast_swizzle_parts(Context& c, const Tree& parts, const Tree& ratio) {
  const Num wider = ratio.leaves[0].extent;
  const Num narrower = ratio.leaves[1].extent;
  return pair(integer({recast_swizzle(c, swizzle_of(parts), wider.factor, narrower.factor).base}),
              integer(recast_offset(c, parts.leaves[3].extent, wider, narrower)));
}

WEFT_VALUE_END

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
  const auto [bits, base, shift] = layout.swizzle;
  const int64_t top = c.add(cosize(c, layout.inner), c.sub({layout.offset}, {1})).factor;
  const int64_t run = bits == 0 ? 1 : int64_t{1} << (bits + base + (shift < 0 ? -shift : 0));
  const int64_t start = top & -run;
  Search search(c, filter(c, layout.inner));
  for (int64_t place = run - 1; place >= 0 && c.spend(); --place) {
    const int64_t source = swizzle_offset(bits, base, shift, start + place) - layout.offset;
    if (search.index_in(source, source) >= 0) return start + place + 1;
  }
  return 0;
}

// The same, for the typed front: `swizzle` is (bits, base, shift, offset).
constexpr Tree swizzled_cosize_of(Context& c, const Tree& inner, const Tree& swizzle) {
  const auto part = [&](int i) { return static_cast<int>(swizzle.leaves[i].extent.factor); };
  return integer({cosize(c, Swizzled{inner, {part(0), part(1), part(2)}, swizzle.leaves[3].extent.factor})});
}

WEFT_VALUE_END

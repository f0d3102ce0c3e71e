// The algebra on static, run-time and mixed layouts. Each function is its namesake in value/, where the laws are.
// A call with no answer is a compile error; if only run-time integers decide, it throws, or traps on the device.
#pragma once

#include "layout_type.hpp"
#include "value/recast.hpp"
#include "value/tiling.hpp"

namespace weft {

#define WEFT_UNARY(name)                                                               \
  template <class S, class D>                                                          \
  WEFT_HOST_DEVICE constexpr auto name(const Layout<S, D>& layout, Where where = {}) { \
    return detail::lifted<value::name>(where, layout);                                 \
  }

#define WEFT_BINARY(name, operation)                                                                       \
  template <class S, class D, class Other>                                                                 \
  WEFT_HOST_DEVICE constexpr auto name(const Layout<S, D>& layout, const Other& other, Where where = {}) { \
    return detail::lifted<value::operation>(where, layout, other);                                         \
  }

WEFT_UNARY(flatten)
WEFT_UNARY(coalesce)
WEFT_UNARY(filter)
WEFT_UNARY(complement)
WEFT_UNARY(right_inverse)
WEFT_UNARY(left_inverse)

WEFT_BINARY(coalesce, coalesce_by)
WEFT_BINARY(slice, slice)
WEFT_BINARY(composition, composition)
WEFT_BINARY(complement, complement_within)
WEFT_BINARY(logical_divide, logical_divide)
WEFT_BINARY(zipped_divide, zipped_divide)
WEFT_BINARY(tiled_divide, tiled_divide)
WEFT_BINARY(flat_divide, flat_divide)
WEFT_BINARY(logical_product, logical_product)
WEFT_BINARY(zipped_product, zipped_product)
WEFT_BINARY(tiled_product, tiled_product)
WEFT_BINARY(flat_product, flat_product)
WEFT_BINARY(blocked_product, blocked_product)
WEFT_BINARY(raked_product, raked_product)
WEFT_BINARY(tile_to_shape, tile_to_shape)
WEFT_BINARY(upcast, upcast)
WEFT_BINARY(downcast, downcast)

#undef WEFT_UNARY
#undef WEFT_BINARY

// The modes of a tile_to_shape in the order in which copies fill them, fastest first.
template <int... Modes>
struct FillOrder {};

template <class S, class D, class Target, int... Modes>
WEFT_HOST_DEVICE constexpr auto tile_to_shape(const Layout<S, D>& block, const Target& shape, FillOrder<Modes...>,
                                              Where where = {}) {
  return detail::lifted<value::tile_to_shape_in_order>(where, block, shape, Coord<Int<Modes>...>{});
}

template <int N, class S, class D>
WEFT_HOST_DEVICE constexpr auto upcast(const Layout<S, D>& layout, Where where = {}) {
  return detail::lifted<value::upcast>(where, layout, Int<N>{});
}

template <int N, class S, class D>
WEFT_HOST_DEVICE constexpr auto downcast(const Layout<S, D>& layout, Where where = {}) {
  return detail::lifted<value::downcast>(where, layout, Int<N>{});
}

// What the offset of a slice is: the layout's value with each `_` taken as 0.
template <class S, class D, class C>
WEFT_HOST_DEVICE constexpr auto slice_offset(const Layout<S, D>& layout, const C& coord) {
  return detail::lifted<value::evaluate, detail::Form::offset>({}, layout, coord);
}

}  // namespace weft

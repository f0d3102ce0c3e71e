// Swizzles permute offsets to spread shared-memory accesses over the banks. Their unit is always the element.
#pragma once

#include "algebra.hpp"
#include "value/swizzle.hpp"

namespace weft {

template <int Bits, int Base, int Shift>
struct Swizzle {
  static_assert(value::valid_swizzle(Bits, Base, Shift),
                "weft: a swizzle needs Bits >= 0, Base >= 0, |Shift| >= Bits and Bits + Base + |Shift| <= 30");
  static constexpr int bits = Bits, base = Base, shift = Shift;
  // swizzle(x + period) = swizzle(x) + period
  static constexpr int period = Bits == 0 ? 1 : 1 << (Bits + Base + (Shift < 0 ? -Shift : Shift));

  template <class Offset>
  WEFT_HOST_DEVICE constexpr auto operator()(Offset offset) const {
    return swizzle_offset(Bits, Base, Shift, +offset);
  }
};

using NoSwizzle = Swizzle<0, 0, 0>;

// swizzle(offset + inner(coord)). The offset of a slice stays inside the swizzle, so slices keep their values.
template <class SwizzleT, class Offset, class Inner>
struct SwizzledLayout : private Tuple<Offset, Inner> {
  constexpr SwizzledLayout() = default;
  WEFT_HOST_DEVICE constexpr SwizzledLayout(const Offset& offset, const Inner& inner)
      : Tuple<Offset, Inner>(offset, inner) {}

  [[nodiscard]] WEFT_HOST_DEVICE constexpr SwizzleT swizzle() const { return {}; }
  [[nodiscard]] WEFT_HOST_DEVICE constexpr Offset offset() const { return this->template get<0>(); }
  [[nodiscard]] WEFT_HOST_DEVICE constexpr Inner inner() const { return this->template get<1>(); }
  [[nodiscard]] WEFT_HOST_DEVICE constexpr auto shape() const { return inner().shape(); }

  template <class L>
  [[nodiscard]] WEFT_HOST_DEVICE constexpr auto with(const L& layout) const {
    return SwizzledLayout<SwizzleT, Offset, L>(offset(), layout);
  }

  template <class... Cs>
  WEFT_HOST_DEVICE constexpr auto operator()(const Cs&... coord) const {
    if constexpr (sizeof...(Cs) > 1) {
      return (*this)(make_coord(coord...));
    } else if constexpr ((has_underscore<Cs> || ...)) {
      const auto start = offset() + slice_offset(inner(), coord...);
      const auto kept = inner()(coord...);
      return SwizzledLayout<SwizzleT, std::remove_const_t<decltype(start)>, std::remove_const_t<decltype(kept)>>(start,
                                                                                                                 kept);
    } else {
      return SwizzleT{}(offset() + inner()(coord...));
    }
  }
};

template <class T>
inline constexpr bool is_swizzle = false;
template <int Bits, int Base, int Shift>
inline constexpr bool is_swizzle<Swizzle<Bits, Base, Shift>> = true;
template <class T>
inline constexpr bool is_swizzled = false;
template <class W, class O, class L>
inline constexpr bool is_swizzled<SwizzledLayout<W, O, L>> = true;

template <class W, class O, class L>
inline constexpr bool is_static<SwizzledLayout<W, O, L>> = is_static<O> && is_static<L>;
template <class W, class O, class L>
inline constexpr int rank_of<SwizzledLayout<W, O, L>> = rank_of<L>;
template <class W, class O, class L>
inline constexpr int64_t static_size<SwizzledLayout<W, O, L>> = static_size<L>;

template <int Bits, int Base, int Shift, class S, class D>
WEFT_HOST_DEVICE constexpr auto composition(Swizzle<Bits, Base, Shift>, const Layout<S, D>& layout) {
  return SwizzledLayout<Swizzle<Bits, Base, Shift>, _0, Layout<S, D>>({}, layout);
}

// A layout seen through something: a swizzle here, a pointer in a Tensor. Whatever only regroups the coordinates
// passes through to inner(), and with() puts the result back.
template <class T>
concept Wrapped = requires(const T& wrapped) { wrapped.inner(); };

#define WEFT_THROUGH(name, operation)                                                       \
  template <class T, class Other>                                                           \
    requires Wrapped<std::remove_reference_t<T>>                                            \
  WEFT_HOST_DEVICE constexpr auto name(T&& wrapped, const Other& other, Where where = {}) { \
    return wrapped.with(detail::lifted<value::operation>(where, wrapped.inner(), other));   \
  }
WEFT_THROUGH(coalesce, coalesce_by)
WEFT_THROUGH(composition, composition)
WEFT_THROUGH(logical_divide, logical_divide)
WEFT_THROUGH(zipped_divide, zipped_divide)
WEFT_THROUGH(tiled_divide, tiled_divide)
WEFT_THROUGH(flat_divide, flat_divide)
#undef WEFT_THROUGH

template <Wrapped T>
WEFT_HOST_DEVICE constexpr auto coalesce(T&& wrapped) {
  return wrapped.with(coalesce(wrapped.inner()));
}
template <Wrapped T>
WEFT_HOST_DEVICE constexpr auto flatten(T&& wrapped) {
  return wrapped.with(flatten(wrapped.inner()));
}
template <int... I, Wrapped T>
WEFT_HOST_DEVICE constexpr auto select(T&& wrapped) {
  return wrapped.with(select<I...>(wrapped.inner()));
}
template <int First, int Last, Wrapped T>
WEFT_HOST_DEVICE constexpr auto group_modes(T&& wrapped) {
  return wrapped.with(group_modes<First, Last>(wrapped.inner()));
}
template <int... I, Wrapped T>
WEFT_HOST_DEVICE constexpr auto size(const T& wrapped) {
  return size<I...>(wrapped.inner());
}
template <int... I, Wrapped T>
WEFT_HOST_DEVICE constexpr auto shape(const T& wrapped) {
  return shape<I...>(wrapped.inner());
}
template <int... I, Wrapped T>
WEFT_HOST_DEVICE constexpr auto rank(const T& wrapped) {
  return rank<I...>(wrapped.inner());
}

template <class W, class O, class L, class C>
WEFT_HOST_DEVICE constexpr auto slice(const SwizzledLayout<W, O, L>& layout, const C& coord) {
  return layout(coord);
}

template <class W, class O, class L, class Target, class... Order>
WEFT_HOST_DEVICE constexpr auto tile_to_shape(const SwizzledLayout<W, O, L>& block, const Target& shape,
                                              Order... order) {
  return block.with(tile_to_shape(block.inner(), shape, order...));
}

namespace detail {

template <class W, class O>
WEFT_HOST_DEVICE constexpr auto swizzle_parts(O offset) {
  return make_coord(Int<W::bits>{}, Int<W::base>{}, Int<W::shift>{}, offset);
}

template <auto Operation, int Wider, int Narrower, class W, class O, class L>
WEFT_HOST_DEVICE constexpr auto recast_swizzled(const SwizzledLayout<W, O, L>& layout, Where where) {
  auto parts = lifted<value::recast_swizzle_parts, Form::tuple>(where, swizzle_parts<W>(layout.offset()),
                                                                Coord<Int<Wider>, Int<Narrower>>{});
  auto offset = get<rank_of<decltype(parts)> - 1>(parts);
  auto inner = lifted<Operation>(where, layout.inner(), Int<Wider * Narrower>{});
  return SwizzledLayout<Swizzle<W::bits, decltype(get<0>(parts))::value, W::shift>, decltype(offset), decltype(inner)>(
      offset, inner);
}

}  // namespace detail

template <int N, class W, class O, class L>
WEFT_HOST_DEVICE constexpr auto upcast(const SwizzledLayout<W, O, L>& layout, Where where = {}) {
  return detail::recast_swizzled<value::upcast, N, 1>(layout, where);
}
template <int N, class W, class O, class L>
WEFT_HOST_DEVICE constexpr auto downcast(const SwizzledLayout<W, O, L>& layout, Where where = {}) {
  return detail::recast_swizzled<value::downcast, 1, N>(layout, where);
}

// The largest value, plus one. With run-time integers it visits every coordinate.
template <class W, class O, class L>
WEFT_HOST_DEVICE constexpr auto cosize(const SwizzledLayout<W, O, L>& layout) {
  if constexpr (is_static<O> && is_static<L>) {
    return detail::lifted<value::swizzled_cosize_of, detail::Form::tuple>({}, L{}, detail::swizzle_parts<W>(O{}));
  } else {
    int64_t result = 0;
    for (int64_t i = 0; i < size(layout); ++i) result = i == 0 || layout(i) >= result ? layout(i) + 1 : result;
    return result;
  }
}

}  // namespace weft

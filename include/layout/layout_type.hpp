// Layout<Shape, Stride>: a function from coordinates to offsets. (4,(2,3)):(2,(1,8)) maps (i,(j,k)) to 2i + j + 8k.
// An integer may stand for any subtree of a coordinate; it is split first mode fastest.
#pragma once

#include "lower.hpp"

namespace weft {

namespace detail {

template <class T>
inline constexpr int leaf_count = 1;
template <class... Ts>
inline constexpr int leaf_count<Tuple<Ts...>> = (leaf_count<Ts> + ...);

template <bool IsCongruent>
struct Congruence {
  template <class S, class D>
  using Checked = D;
};
template <>
struct Congruence<false> {
  template <class S, class D>
  using Checked = decltype(value::refusal<value::Fault::not_congruent, leaf_count<S>, leaf_count<D>, 0>(), D{});
};

}  // namespace detail

template <class ShapeT, class StrideT = typename detail::LayoutOf<value::column_major, ShapeT>::Stride>
struct Layout : detail::Storage<ShapeT, StrideT> {
  using Shape = ShapeT;
  using Stride = typename detail::Congruence<detail::congruent<ShapeT, StrideT>>::template Checked<ShapeT, StrideT>;

  constexpr Layout() = default;
  WEFT_HOST_DEVICE constexpr Layout(const Shape& shape, const Stride& stride)
      : detail::Storage<Shape, Stride>(shape, stride) {}

  [[nodiscard]] WEFT_HOST_DEVICE constexpr Shape shape() const { return detail::stored<0, Shape>(*this); }
  [[nodiscard]] WEFT_HOST_DEVICE constexpr Stride stride() const { return detail::stored<1, Stride>(*this); }

  // The offset of a coordinate in range; or, if the coordinate has a `_`, the layout of the modes at each `_`.
  template <class... Cs>
  WEFT_HOST_DEVICE constexpr auto operator()(const Cs&... coord) const {
    constexpr bool slices = (has_underscore<Cs> || ...);
    constexpr auto operation = slices ? value::slice : value::evaluate;
    constexpr detail::Form form = slices ? detail::Form::layout : detail::Form::offset;
    if constexpr (sizeof...(Cs) == 1) {
      return detail::lifted<operation, form>({}, *this, coord...);
    } else {
      return detail::lifted<operation, form>({}, *this, Coord<Cs...>(coord...));
    }
  }
};

template <class T>
inline constexpr bool is_layout = false;
template <class S, class D>
inline constexpr bool is_layout<Layout<S, D>> = true;
template <class S, class D>
inline constexpr int rank_of<Layout<S, D>> = rank_of<S>;
template <class S, class D>
inline constexpr int64_t static_size<Layout<S, D>> = static_size<S>;

template <class T>
concept ShapeOrLayout = is_layout<T> || IntTuple<T>;

template <class SA, class DA, class SB, class DB>
WEFT_HOST_DEVICE constexpr bool operator==(const Layout<SA, DA>& a, const Layout<SB, DB>& b) {
  return detail::equal(a.shape(), b.shape()) && detail::equal(a.stride(), b.stride());
}

namespace detail {

// The device skips this check, and so need not compile it.
template <class S>
WEFT_HOST_DEVICE constexpr void check_extents([[maybe_unused]] const S& shape, [[maybe_unused]] Where where) {
#ifndef __CUDA_ARCH__
  if constexpr (!is_static<S>) lifted<value::check_extents, Form::tuple>(where, shape);
#endif
}

}  // namespace detail

struct LayoutLeft {};   // first mode fastest: column-major
struct LayoutRight {};  // last mode fastest: row-major

template <IntTuple S, IntTuple D>
WEFT_HOST_DEVICE constexpr auto make_layout(const S& shape, const D& stride, Where where = {}) {
  detail::check_extents(shape, where);
  return Layout<S, D>(shape, stride);
}

template <IntTuple S>
WEFT_HOST_DEVICE constexpr auto make_layout(const S& shape, LayoutLeft = {}, Where where = {}) {
  detail::check_extents(shape, where);
  return detail::lifted<value::column_major>(where, shape);
}

template <IntTuple S>
WEFT_HOST_DEVICE constexpr auto make_layout(const S& shape, LayoutRight, Where where = {}) {
  detail::check_extents(shape, where);
  return detail::lifted<value::row_major>(where, shape);
}

// The layout whose modes are the given layouts.
template <class... S, class... D>
WEFT_HOST_DEVICE constexpr auto make_layout(const Layout<S, D>&... modes) {
  return Layout<Shape<S...>, Stride<D...>>({modes.shape()...}, {modes.stride()...});
}

// The layout whose value at a coordinate is that coordinate, flattened to a tuple of integers.
template <IntTuple S>
WEFT_HOST_DEVICE constexpr auto make_identity_layout(const S& shape) {
  return detail::lifted<value::identity>({}, shape);
}

template <int I, int... Deeper, class S, class D>
WEFT_HOST_DEVICE constexpr auto get(const Layout<S, D>& layout) {
  return detail::lifted<value::mode_at>({}, layout, Coord<Int<I>, Int<Deeper>...>{});
}

template <int... I, class S, class D>
WEFT_HOST_DEVICE constexpr auto select(const Layout<S, D>& layout) {
  return detail::lifted<value::select>({}, layout, Coord<Int<I>...>{});
}

// Modes [First, Last) become one.
template <int First, int Last, class S, class D>
WEFT_HOST_DEVICE constexpr auto group_modes(const Layout<S, D>& layout) {
  return detail::lifted<value::group_modes>({}, layout, Coord<Int<First>, Int<Last>>{});
}

// Each measure takes a path of modes: size<0, 1>(x) is size(get<0, 1>(x)).
template <int... I, class S, class D>
WEFT_HOST_DEVICE constexpr auto shape(const Layout<S, D>& layout) {
  if constexpr (sizeof...(I) == 0) {
    return layout.shape();
  } else {
    return get<I...>(layout.shape());
  }
}

template <int... I, class S, class D>
WEFT_HOST_DEVICE constexpr auto stride(const Layout<S, D>& layout) {
  if constexpr (sizeof...(I) == 0) {
    return layout.stride();
  } else {
    return get<I...>(layout.stride());
  }
}

template <int... I, ShapeOrLayout T>
WEFT_HOST_DEVICE constexpr auto size(const T& x) {
  if constexpr (sizeof...(I) == 0 && is_static<T>) {
    return Int<static_size<T>>{};
  } else if constexpr (is_layout<T>) {
    return size<I...>(x.shape());
  } else if constexpr (sizeof...(I) > 0) {
    return size(get<I...>(x));
  } else if constexpr (!is_tuple<T>) {
    return x;
  } else {
    return detail::lifted<value::size_of, detail::Form::tuple>({}, x);
  }
}

template <int... I, ShapeOrLayout T>
WEFT_HOST_DEVICE constexpr auto rank(const T& x) {
  if constexpr (sizeof...(I) > 0) {
    return rank(get<I...>(x));
  } else {
    return Int<rank_of<T>>{};
  }
}

template <ShapeOrLayout T>
WEFT_HOST_DEVICE constexpr auto depth(const T& x) {
  return detail::lifted<value::depth_of, detail::Form::tuple>({}, x);
}

// The largest value, plus one.
template <class S, class D>
WEFT_HOST_DEVICE constexpr auto cosize(const Layout<S, D>& layout) {
  return detail::lifted<value::cosize_of, detail::Form::tuple>({}, layout);
}

// The index-th coordinate of a shape, fully nested.
template <class Index, IntTuple S>
WEFT_HOST_DEVICE constexpr auto idx2crd(const Index& index, const S& shape) {
  return detail::lifted<value::idx2crd, detail::Form::tuple>({}, index, shape);
}

}  // namespace weft

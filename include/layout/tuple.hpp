// Nested tuples of integers: shapes, strides, coordinates and tilers. Static elements take no storage.
#pragma once

#include <utility>

#include "integer.hpp"
#include "value/fault.hpp"

namespace weft {

namespace detail {

template <int I, class T, bool = is_static<T>>
struct Slot {
  T value{};
  constexpr Slot() = default;
  WEFT_HOST_DEVICE constexpr explicit Slot(const T& value) : value(value) {}
};
template <int I, class T>
struct Slot<I, T, true> {
  constexpr Slot() = default;
  WEFT_HOST_DEVICE constexpr explicit Slot(const T&) {}
};

template <class Indices, class... Ts>
struct Slots;
template <int... I, class... Ts>
struct Slots<std::integer_sequence<int, I...>, Ts...> : Slot<I, Ts>... {
  constexpr Slots() = default;
  WEFT_HOST_DEVICE constexpr explicit Slots(const Ts&... values) : Slot<I, Ts>(values)... {}
};

// The base of anything static. Skipping the slots saves the compiler several instantiations a type.
struct Stateless {
  constexpr Stateless() = default;
  template <class... Ts>
  WEFT_HOST_DEVICE constexpr explicit Stateless(const Ts&...) {}
};

template <int... I>
using Indices = std::integer_sequence<int, I...>;
template <int N>
using IndicesBelow = std::make_integer_sequence<int, N>;

template <bool IsStatic>
struct StorageKind {
  template <class... Ts>
  using Type = Stateless;
};
template <>
struct StorageKind<false> {
  template <class... Ts>
  using Type = Slots<IndicesBelow<sizeof...(Ts)>, Ts...>;
};
template <class... Ts>
using Storage = typename StorageKind<(is_static<Ts> && ...)>::template Type<Ts...>;

template <int I, class First, class... Rest>
struct TypeAt : TypeAt<I - 1, Rest...> {};
template <class First, class... Rest>
struct TypeAt<0, First, Rest...> {
  using type = First;
};

template <int I, class T, class Holder>
WEFT_HOST_DEVICE constexpr T stored(const Holder& holder) {
  if constexpr (is_static<T>) {
    return {};
  } else {
    return static_cast<const Slot<I, T>&>(holder).value;
  }
}

}  // namespace detail

template <class... Ts>
struct Tuple : detail::Storage<Ts...> {
  static_assert(sizeof...(Ts) > 0, "weft: a tuple needs at least one element");
  constexpr Tuple() = default;
  WEFT_HOST_DEVICE constexpr Tuple(const Ts&... values) : detail::Storage<Ts...>(values...) {}

  // For structured bindings.
  template <size_t I>
  [[nodiscard]] WEFT_HOST_DEVICE constexpr auto get() const {
    return detail::stored<I, typename detail::TypeAt<I, Ts...>::type>(*this);
  }
};

template <class... Ts>
inline constexpr bool is_static<Tuple<Ts...>> = (is_static<Ts> && ...);

template <int64_t... N>
inline constexpr bool is_static<Tuple<Int<N>...>> = true;

template <class T>
inline constexpr bool is_tuple = false;
template <class... Ts>
inline constexpr bool is_tuple<Tuple<Ts...>> = true;

template <class... Ts>
using Shape = Tuple<Ts...>;
template <class... Ts>
using Stride = Tuple<Ts...>;
template <class... Ts>
using Coord = Tuple<Ts...>;
template <class... Ts>
using Tile = Tuple<Ts...>;

#define WEFT_TUPLE_MAKER(name)                                   \
  template <class... Ts>                                         \
  WEFT_HOST_DEVICE constexpr Tuple<Ts...> name(Ts... elements) { \
    return {elements...};                                        \
  }
WEFT_TUPLE_MAKER(make_shape)
WEFT_TUPLE_MAKER(make_stride)
WEFT_TUPLE_MAKER(make_coord)
WEFT_TUPLE_MAKER(make_tile)
#undef WEFT_TUPLE_MAKER

template <class T>
inline constexpr int rank_of = 1;
template <class... Ts>
inline constexpr int rank_of<Tuple<Ts...>> = sizeof...(Ts);

// size(T{}) of a static shape or layout, as a constant.
template <class T>
inline constexpr int64_t static_size = T::value;
template <class... Ts>
inline constexpr int64_t static_size<Tuple<Ts...>> = (static_size<Ts> * ...);

template <class T>
concept IntTuple = is_tuple<T> || is_scalar<T>;

// get<1, 0>(t) is element 0 of element 1. An integer is its own element 0.
template <int I, int... Deeper, IntTuple T>
WEFT_HOST_DEVICE constexpr auto get(const T& tuple) {
  if constexpr (I < 0 || I >= rank_of<T>) value::refusal<value::Fault::no_such_mode, I, rank_of<T>, 0>();
  if constexpr (!is_tuple<T> || I < 0 || I >= rank_of<T>) {
    return tuple;
  } else if constexpr (sizeof...(Deeper) == 0) {
    return tuple.template get<I>();
  } else {
    return get<Deeper...>(tuple.template get<I>());
  }
}

template <int... I, class... Ts>
WEFT_HOST_DEVICE constexpr auto select(const Tuple<Ts...>& tuple) {
  return make_coord(get<I>(tuple)...);
}

template <class T>
inline constexpr bool has_underscore = std::is_same_v<T, Underscore>;
template <class... Ts>
inline constexpr bool has_underscore<Tuple<Ts...>> = (has_underscore<Ts> || ...);

namespace detail {

template <class A, class B>
inline constexpr bool congruent = !is_tuple<A> && !is_tuple<B>;
template <class... As, class... Bs>
  requires(sizeof...(As) == sizeof...(Bs))
inline constexpr bool congruent<Tuple<As...>, Tuple<Bs...>> = (congruent<As, Bs> && ...);

template <int64_t... A, int64_t... B>
  requires(sizeof...(A) == sizeof...(B))
inline constexpr bool congruent<Tuple<Int<A>...>, Tuple<Int<B>...>> = true;

template <class A, class B, int... I>
WEFT_HOST_DEVICE constexpr bool all_less(const A& a, const B& b, Indices<I...>);

}  // namespace detail

// Whether each integer of `a` is below its partner in `b`: the test of a coordinate against a shape.
template <class A, class B>
WEFT_HOST_DEVICE constexpr bool elem_less(const A& a, const B& b) {
  static_assert(rank_of<A> == rank_of<B>, "weft: the coordinate and the shape differ in rank");
  if constexpr (is_tuple<A> || is_tuple<B>) {
    return detail::all_less(a, b, detail::IndicesBelow<rank_of<A>>{});
  } else {
    return static_cast<int64_t>(a) < static_cast<int64_t>(b);
  }
}

template <class A, class B, int... I>
WEFT_HOST_DEVICE constexpr bool detail::all_less(const A& a, const B& b, Indices<I...>) {
  return (elem_less(get<I>(a), get<I>(b)) && ...);
}

namespace detail {

template <class A, class B, int... I>
WEFT_HOST_DEVICE constexpr bool all_equal(const A& a, const B& b, Indices<I...>);

template <class A, class B>
WEFT_HOST_DEVICE constexpr bool equal(const A& a, const B& b) {
  if constexpr (is_tuple<A> != is_tuple<B> || rank_of<A> != rank_of<B>) {
    return false;
  } else if constexpr (is_tuple<A>) {
    return all_equal(a, b, IndicesBelow<rank_of<A>>{});
  } else {
    return a == b;
  }
}

template <class A, class B, int... I>
WEFT_HOST_DEVICE constexpr bool all_equal(const A& a, const B& b, Indices<I...>) {
  return (equal(get<I>(a), get<I>(b)) && ...);
}

}  // namespace detail

template <class... As, class... Bs>
WEFT_HOST_DEVICE constexpr bool operator==(const Tuple<As...>& a, const Tuple<Bs...>& b) {
  return detail::equal(a, b);
}

template <int AxisA, class A, int AxisB, class B>
WEFT_HOST_DEVICE constexpr bool operator==(const Basis<AxisA, A>& a, const Basis<AxisB, B>& b) {
  return AxisA == AxisB && a.step == b.step;
}

}  // namespace weft

template <class... Ts>
struct std::tuple_size<weft::Tuple<Ts...>> : std::integral_constant<size_t, sizeof...(Ts)> {};

template <size_t I, class... Ts>
struct std::tuple_element<I, weft::Tuple<Ts...>> {
  using type = typename weft::detail::TypeAt<I, Ts...>::type;
};

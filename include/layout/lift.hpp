// From types to values: describes integers, tuples and layouts as trees, with a symbol for each run-time integer.
#pragma once

#include "tuple.hpp"
#include "value/structure.hpp"

namespace weft {

template <class Shape, class Stride>
struct Layout;

template <class S, class D>
inline constexpr bool is_static<Layout<S, D>> = is_static<S> && is_static<D>;

namespace detail {

// Lift<T>::describe appends T's leaves to a tree; gather and build move its run-time integers, in the same order.
template <class T>
struct Lift {
  static_assert(std::is_integral_v<T>, "weft: expected an integer, a tuple or a layout");
  static constexpr void describe(value::Context& c, value::Tree& tree) {
    c.has_64_bit_input = c.has_64_bit_input || sizeof(T) > 4;
    tree.push(c.input(sizeof(T) < 4 || (sizeof(T) == 4 && std::is_signed_v<T>), sizeof(T) <= 4), {1, 0});
  }
  static WEFT_HOST_DEVICE constexpr void gather(T from, int64_t*& to) {
    *to++ = static_cast<int64_t>(from);
#ifndef __CUDA_ARCH__
    if (std::is_unsigned_v<T> && to[-1] < 0) {
      throw Error("overflow: %llu is past the limit of 2^63 - 1", static_cast<unsigned long long>(from));
    }
#endif
  }
  static WEFT_HOST_DEVICE constexpr T build(const int64_t*& from) { return static_cast<T>(*from++); }
};

// Not a template, so that static tuples and layouts cost no instantiation.
WEFT_HOST_DEVICE constexpr void gather(const Stateless& /*from*/, int64_t*& /*to*/) {}
template <class T>
  requires(!__is_base_of(Stateless, T))
WEFT_HOST_DEVICE constexpr void gather(const T& from, int64_t*& to) {
  if constexpr (!is_static<T>) Lift<T>::gather(from, to);
}

template <class T>
WEFT_HOST_DEVICE constexpr T build(const int64_t*& from) {
  if constexpr (is_static<T>) {
    return {};
  } else {
    return Lift<T>::build(from);
  }
}

template <int64_t N>
struct Lift<Int<N>> {
  static constexpr void describe(value::Context&, value::Tree& tree) { tree.push({N, 0}, {1, 0}); }
};

template <>
struct Lift<Underscore> {
  static constexpr void describe(value::Context&, value::Tree& tree) {
    tree.push({1, 0}, {0, 0});
    tree.back().underscore = true;
  }
};

template <int Axis, class Step>
struct Lift<Basis<Axis, Step>> {
  static constexpr void describe(value::Context& c, value::Tree& tree) {
    Lift<Step>::describe(c, tree);
    tree.back().axis = Axis + 1;
  }
  static WEFT_HOST_DEVICE constexpr void gather(Basis<Axis, Step> from, int64_t*& to) { detail::gather(from.step, to); }
  static WEFT_HOST_DEVICE constexpr Basis<Axis, Step> build(const int64_t*& from) {
    return {detail::build<Step>(from)};
  }
};

template <class... Ts>
struct Lift<Tuple<Ts...>> {
  static constexpr void describe(value::Context& c, value::Tree& tree) {
    const int first = tree.count;
    (Lift<Ts>::describe(c, tree), ...);
    tree.bracket_tuple(first);
  }
  template <int... I>
  static WEFT_HOST_DEVICE constexpr void gather(const Slots<Indices<I...>, Ts...>& from, int64_t*& to) {
    (detail::gather(stored<I, Ts>(from), to), ...);
  }
  static WEFT_HOST_DEVICE constexpr Tuple<Ts...> build(const int64_t*& from) {
    return Tuple<Ts...>{detail::build<Ts>(from)...};
  }
};

// The commonest tuple, without an instantiation for each integer.
template <int64_t... N>
struct Lift<Tuple<Int<N>...>> {
  static constexpr void describe(value::Context&, value::Tree& tree) {
    const int first = tree.count;
    (tree.push({N, 0}, {1, 0}), ...);
    tree.bracket_tuple(first);
  }
};

template <class S, class D>
struct Lift<Layout<S, D>> {
  static constexpr void describe(value::Context& c, value::Tree& tree) {
    value::Tree shape;
    value::Tree stride;
    Lift<S>::describe(c, shape);
    Lift<D>::describe(c, stride);
    tree.append(value::make_layout(c, shape, stride));
  }
  static WEFT_HOST_DEVICE constexpr void gather(const Layout<S, D>& from, int64_t*& to) {
    detail::gather(from.shape(), to);
    detail::gather(from.stride(), to);
  }
  static WEFT_HOST_DEVICE constexpr Layout<S, D> build(const int64_t*& from) {
    return Layout<S, D>{detail::build<S>(from), detail::build<D>(from)};
  }
};

}  // namespace detail
}  // namespace weft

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

// A type as data, which costs the compiler less than a function for each type would. Its parts follow it in an array.
struct Part {
  enum Kind : std::uint8_t { constant, signed_input, unsigned_input, underscore, basis, tuple, layout, link };
  Kind kind;
  int64_t number;  // the constant; the bytes of an input; the axis of a basis; the rank of a tuple
  const Part* target;
};

template <class T>
constexpr Part integer_part() {
  static_assert(std::is_integral_v<T>, "weft: expected an integer, a tuple or a layout");
  return {std::is_signed_v<T> ? Part::signed_input : Part::unsigned_input, sizeof(T), nullptr};
}

template <class T>
inline constexpr Part parts_of[1] = {integer_part<T>()};
template <int64_t N>
inline constexpr Part parts_of<Int<N>>[1] = {{Part::constant, N, nullptr}};
template <>
inline constexpr Part parts_of<Underscore>[1] = {{Part::underscore, 0, nullptr}};
template <int Axis, class Step>
inline constexpr Part parts_of<Basis<Axis, Step>>[2] = {{Part::basis, Axis, nullptr}, {Part::link, 0, parts_of<Step>}};
template <class... Ts>
inline constexpr Part parts_of<Tuple<Ts...>>[1 + sizeof...(Ts)] = {{Part::tuple, sizeof...(Ts), nullptr},
                                                                   {Part::link, 0, parts_of<Ts>}...};
template <int64_t... N>
inline constexpr Part parts_of<Tuple<Int<N>...>>[1 + sizeof...(N)] = {{Part::tuple, sizeof...(N), nullptr},
                                                                      {Part::constant, N, nullptr}...};
template <class S, class D>
inline constexpr Part parts_of<Layout<S, D>>[3] = {
    {Part::layout, 0, nullptr}, {Part::link, 0, parts_of<S>}, {Part::link, 0, parts_of<D>}};

// Appends a type's leaves to a tree.
constexpr void describe(value::Context& c, const Part* part, value::Tree& tree) {
  if (part->kind == Part::link) part = part->target;
  if (part->kind == Part::constant) {
    tree.push({part->number, 0}, {1, 0});
  } else if (part->kind == Part::tuple) {
    const int first = tree.count;
    for (int i = 1; i <= part->number; ++i) describe(c, part + i, tree);
    tree.bracket_tuple(first);
  } else if (part->kind == Part::layout) {
    value::Tree shape;
    value::Tree stride;
    describe(c, part + 1, shape);
    describe(c, part + 2, stride);
    tree.append(value::make_layout(c, shape, stride));
  } else if (part->kind == Part::underscore) {
    tree.push({1, 0}, {0, 0});
    tree.back().underscore = true;
  } else if (part->kind == Part::basis) {
    describe(c, part + 1, tree);
    tree.back().axis = static_cast<int>(part->number) + 1;
  } else {
    const int64_t bytes = part->number;
    c.has_64_bit_input = c.has_64_bit_input || bytes > 4;
    tree.push(c.input(bytes < 4 || (bytes == 4 && part->kind == Part::signed_input), bytes <= 4), {1, 0});
  }
}

// Moves the run-time integers of a T out to an array and back, in the order in which `describe` meets them.
template <class T>
struct Lift {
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

template <int Axis, class Step>
struct Lift<Basis<Axis, Step>> {
  static WEFT_HOST_DEVICE constexpr void gather(Basis<Axis, Step> from, int64_t*& to) { detail::gather(from.step, to); }
  static WEFT_HOST_DEVICE constexpr Basis<Axis, Step> build(const int64_t*& from) {
    return {detail::build<Step>(from)};
  }
};

template <class... Ts>
struct Lift<Tuple<Ts...>> {
  template <int... I>
  static WEFT_HOST_DEVICE constexpr void gather(const Slots<Indices<I...>, Ts...>& from, int64_t*& to) {
    (detail::gather(stored<I, Ts>(from), to), ...);
  }
  static WEFT_HOST_DEVICE constexpr Tuple<Ts...> build(const int64_t*& from) {
    return Tuple<Ts...>{detail::build<Ts>(from)...};
  }
};

template <class S, class D>
struct Lift<Layout<S, D>> {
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

// Static integers, the slicing mark `_`, and strides that count along an axis of a coordinate.
#pragma once

#include <type_traits>

#include "config.hpp"

namespace weft {

template <int64_t N>
struct Int {
  static constexpr std::conditional_t<(N >= INT32_MIN && N <= INT32_MAX), int, int64_t> value = N;
  WEFT_HOST_DEVICE constexpr operator std::remove_const_t<decltype(value)>() const { return N; }
};

// NOLINTBEGIN(bugprone-reserved-identifier): CuTe's names
using _0 = Int<0>;
using _1 = Int<1>;
using _2 = Int<2>;
using _3 = Int<3>;
using _4 = Int<4>;
using _5 = Int<5>;
using _6 = Int<6>;
using _7 = Int<7>;
using _8 = Int<8>;
using _9 = Int<9>;
using _10 = Int<10>;
using _12 = Int<12>;
using _16 = Int<16>;
using _24 = Int<24>;
using _32 = Int<32>;
using _64 = Int<64>;
using _96 = Int<96>;
using _128 = Int<128>;
using _192 = Int<192>;
using _256 = Int<256>;
using _512 = Int<512>;
using _1024 = Int<1024>;
// NOLINTEND(bugprone-reserved-identifier)

#define WEFT_STATIC_OPERATOR(op)                                         \
  template <int64_t A, int64_t B>                                        \
  WEFT_HOST_DEVICE constexpr Int<(A op B)> operator op(Int<A>, Int<B>) { \
    return {};                                                           \
  }
WEFT_STATIC_OPERATOR(+)
WEFT_STATIC_OPERATOR(-)
WEFT_STATIC_OPERATOR(*)
WEFT_STATIC_OPERATOR(/)
WEFT_STATIC_OPERATOR(%)
#undef WEFT_STATIC_OPERATOR

template <int64_t A>
WEFT_HOST_DEVICE constexpr Int<-A> operator-(Int<A>) {
  return {};
}

// For a >= 0 and b > 0.
template <class A, class B>
WEFT_HOST_DEVICE constexpr auto ceil_div(A a, B b) {
  if constexpr (std::is_empty_v<A> && std::is_empty_v<B>) {
    return Int<(A::value + B::value - 1) / B::value>{};
  } else {
    using Result = decltype(a / b);
    using Unsigned = std::make_unsigned_t<Result>;
    return static_cast<Result>((static_cast<Unsigned>(a) + static_cast<Unsigned>(b) - 1) / static_cast<Unsigned>(b));
  }
}

template <class A, class B>
WEFT_HOST_DEVICE constexpr auto round_up(A a, B b) {
  return ceil_div(a, b) * b;
}

struct Underscore {};
WEFT_CONSTANT Underscore _;

// A stride of `step` along axis Axis of a coordinate; printed step@Axis.
template <int Axis, class Step = _1>
struct Basis {
  Step step;
};

// What may stand at a leaf of a shape or stride.
template <class T>
inline constexpr bool is_scalar = std::is_integral_v<T>;
template <int64_t N>
inline constexpr bool is_scalar<Int<N>> = true;
template <int Axis, class Step>
inline constexpr bool is_scalar<Basis<Axis, Step>> = true;

// Whether the type alone says everything about a value.
template <class T>
inline constexpr bool is_static = false;
template <int64_t N>
inline constexpr bool is_static<Int<N>> = true;
template <>
inline constexpr bool is_static<Underscore> = true;
template <int Axis, class Step>
inline constexpr bool is_static<Basis<Axis, Step>> = is_static<Step>;
template <class T>
inline constexpr bool is_static<const T> = is_static<T>;

}  // namespace weft

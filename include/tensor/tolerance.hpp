// How far a computed number may lie from the exact one. Host and device.
#pragma once

#include <cmath>

#include "number.hpp"

namespace weft {

// Exact for a number of any element type but s4 and u4, which hold two.
template <class T>
WEFT_HOST_DEVICE cf64 widened(T number) {
  if constexpr (std::is_same_v<T, cf32> || std::is_same_v<T, cf64>) {
    return {number.real, number.imag};
  } else {
    return static_cast<std::conditional_t<std::is_arithmetic_v<T>, double, float>>(number);
  }
}

// An exact result, and the error that arithmetic may add to it before it is rounded to the output type.
struct Expected {
  double value = 0;
  double slack = 0;
};

// The sum of k products, with what is needed to bound its error.
struct DotProduct {
  double sum = 0;
  double magnitude = 0;  // the sum of the products' absolute values
  int64_t length = 0;
  double largest_a = 0, largest_b = 0;

  WEFT_HOST_DEVICE void add(double a, double b) {
    sum += a * b;
    magnitude += ::fabs(a * b);
    ++length;
    largest_a = ::fabs(a) > largest_a ? ::fabs(a) : largest_a;
    largest_b = ::fabs(b) > largest_b ? ::fabs(b) : largest_b;
  }
};

// Where a way of multiplying loses accuracy. The default is exact products, added in fp32.
struct Arithmetic {
  double roundoff = 0x1p-24;  // of the sums
  double product_error = 0;   // relative, from cutting the inputs short
  double product_floor = 0;   // the same, relative to the largest numbers in the row of A and the column of B
  double run_roundoff = 0;    // of the narrower sums that runs of products are first added in
  double run = 0;             // their length

  // The error of `dot`, added in any order. With u the roundoff, the additions cost:
  //  - sqrt(k) u magnitude, since k roundings of either sign add up like a random walk;
  //  - k u |sum|, since tensor cores truncate, which shrinks the running sum at every step;
  //  - a few u for the shortest sums and for scaling.
  // The worst case, k u magnitude, is so wide at large k that it would pass partial sums kept in 16 bits.
  [[nodiscard]] WEFT_HOST_DEVICE double error_of(const DotProduct& dot) const {
    if (dot.magnitude == 0) return 0;
    const auto k = static_cast<double>(dot.length);
    const double sum = ::fabs(dot.sum);
    double error = roundoff * ((::sqrt(k) + 4) * dot.magnitude + k * sum);
    if (product_error == 0 && run == 0) return error;

    const double largest = dot.largest_a * dot.largest_b;
    const double walk = ::sqrt(largest * dot.magnitude);  // at least the root of the sum of the products' squares
    error += product_error * ::fmin(dot.magnitude, sum + 4 * walk) + product_floor * k * largest;
    // Each product is cut off at the last place of its run's sum so far, and so is that sum after each instruction.
    const double share = ::fmin(1.0, run / k);
    const double run_sum = ::fmin(dot.magnitude, largest + share * sum + 2 * ::sqrt(share) * walk);
    return error + run_roundoff * run_sum * (2 * ::sqrt(k) + k * sum / dot.magnitude + k / 64 + 2);
  }
};

// What Precision::standard promises for A and B of type `input`.
WEFT_HOST_DEVICE constexpr Arithmetic arithmetic_of(Type input) {
  if (is_integer(input)) return {.roundoff = 0};
  if (is_fp8(input)) return {.run_roundoff = 0x1p-13, .run = 128};
  if (input == Type::tf32) return {.product_error = 0x1p-9};
  // Twice the roundoff of a double, since the reference has as much.
  return {.roundoff = input == Type::f64 || input == Type::cf64 ? 0x1p-52 : 0x1p-24};
}

// alpha * dot + beta_c.
WEFT_HOST_DEVICE Expected expected_in(const Arithmetic& arithmetic, const DotProduct& dot, double alpha = 1,
                                      double beta_c = 0) {
  return {alpha * dot.sum + beta_c,
          ::fabs(alpha) * arithmetic.error_of(dot) + 2 * arithmetic.roundoff * ::fabs(beta_c)};
}

WEFT_HOST_DEVICE Expected expected_in_fp32(DotProduct dot, double alpha = 1, double beta_c = 0) {
  return expected_in({}, dot, alpha, beta_c);
}

// Each part of a complex sum is a real one of twice the length.
struct ComplexDotProduct {
  DotProduct real, imag;

  WEFT_HOST_DEVICE void add(cf64 a, cf64 b) {
    real.add(a.real, b.real);
    real.add(-a.imag, b.imag);
    imag.add(a.real, b.imag);
    imag.add(a.imag, b.real);
  }
};

struct ComplexExpected {
  Expected real, imag;
};

// alpha * dot + beta * c.
WEFT_HOST_DEVICE ComplexExpected expected_in(const Arithmetic& arithmetic, const ComplexDotProduct& dot, cf64 alpha,
                                             cf64 beta, cf64 c) {
  const auto both = [&](Expected x, Expected y) {
    const double last_addition = arithmetic.roundoff * (::fabs(x.value) + ::fabs(y.value));
    return Expected{x.value + y.value, x.slack + y.slack + last_addition};
  };
  return {both(expected_in(arithmetic, dot.real, alpha.real, beta.real * c.real),
               expected_in(arithmetic, dot.imag, -alpha.imag, -beta.imag * c.imag)),
          both(expected_in(arithmetic, dot.imag, alpha.real, beta.real * c.imag),
               expected_in(arithmetic, dot.real, alpha.imag, beta.imag * c.real))};
}

struct FloatFormat {
  int precision;  // bits, the hidden one included
  int min_exponent;
  int max_exponent;

  // The most that rounding to nearest moves a number of this size: half a unit in the last place.
  [[nodiscard]] WEFT_HOST_DEVICE double rounding_error(double magnitude) const {
    const int exponent = magnitude > 0 ? ::ilogb(magnitude) : min_exponent;
    return ::ldexp(1.0, (exponent > min_exponent ? exponent : min_exponent) - precision);
  }
  // The least magnitude that rounds to infinity.
  [[nodiscard]] WEFT_HOST_DEVICE double overflow() const { return ::ldexp(2 - ::ldexp(1.0, -precision), max_exponent); }
};

// Of a floating-point type, or of each part of a complex one.
WEFT_HOST_DEVICE constexpr FloatFormat format_of(Type type) {
  switch (type) {
    case Type::f16: return {11, -14, 15};
    case Type::bf16: return {8, -126, 127};
    case Type::e4m3: return {4, -6, 8};
    case Type::e5m2: return {3, -14, 15};
    case Type::f64:
    case Type::cf64: return {53, -1022, 1023};
    default: return {24, -126, 127};
  }
}

// `value`, brought within the range of `type` if that is an integer or fp8. NaN stays.
WEFT_HOST_DEVICE constexpr double saturated(double value, Type type) {
  double low = type == Type::e4m3 ? -448 : -57344, high = -low;
  if (is_integer(type)) {
    const auto count = static_cast<double>(int64_t{1} << bits_of(type));
    low = type == Type::u8 || type == Type::u4 ? 0 : -count / 2;
    high = low + count - 1;
  } else if (!is_fp8(type)) {
    return value;
  }
  return value < low ? low : value > high ? high : value;
}

WEFT_HOST_DEVICE double tolerance(Expected expected, Type output) {
  if (is_integer(output)) return expected.slack + 0.5;
  return expected.slack + format_of(output).rounding_error(::fabs(saturated(expected.value, output)) + expected.slack);
}

// The error as a multiple of the tolerance, so that anything above 1 is wrong. Infinite if either side is NaN.
WEFT_HOST_DEVICE double error_ratio(double actual, Expected expected, Type output) {
  if (is_integer(output)) {
    const auto rounded = [&](double shift) { return ::rint(saturated(expected.value + shift, output)); };
    if (actual >= rounded(-expected.slack) && actual <= rounded(expected.slack)) return 0;
    return ::fabs(expected.value) <= HUGE_VAL ? 1 + ::fabs(actual - rounded(0)) : HUGE_VAL;
  }
  const double value = saturated(expected.value, output);
  if (actual == value) return 0;
  if (!(::fabs(expected.value) < HUGE_VAL) || !(::fabs(actual) <= HUGE_VAL)) return HUGE_VAL;
  if (::fabs(actual) < HUGE_VAL) return ::fabs(actual - value) / tolerance(expected, output);
  const double toward_actual = actual > 0 ? value : -value;
  return !is_fp8(output) && toward_actual + expected.slack >= format_of(output).overflow() ? 0 : HUGE_VAL;
}

}  // namespace weft

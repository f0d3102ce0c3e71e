// How far a computed number may lie from the exact one. Host and device.
#pragma once

#include <cmath>

#include "number.hpp"

namespace weft {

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

  WEFT_HOST_DEVICE void add(double a, double b) {
    sum += a * b;
    magnitude += ::fabs(a * b);
    ++length;
  }
};

// alpha * dot + beta_c, computed in fp32 in any order. With u = 2^-24, the slack has three parts:
//  - sqrt(k) u magnitude, since k roundings of either sign add up like a random walk;
//  - k u |sum|, since tensor cores truncate, which shrinks the running sum at every step;
//  - a few u for the shortest sums and for scaling.
// The worst case, k u magnitude, is so wide at large k that it would pass partial sums kept in 16 bits.
WEFT_HOST_DEVICE Expected expected_in_fp32(DotProduct dot, double alpha = 1, double beta_c = 0) {
  constexpr double u = 0x1p-24;
  const auto k = static_cast<double>(dot.length);
  const double accumulation = (::sqrt(k) + 4) * dot.magnitude + k * ::fabs(dot.sum);
  return {alpha * dot.sum + beta_c, u * (::fabs(alpha) * accumulation + 2 * ::fabs(beta_c))};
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

WEFT_HOST_DEVICE constexpr FloatFormat format_of(Type type) {
  switch (type) {
    case Type::f16: return {11, -14, 15};
    case Type::bf16: return {8, -126, 127};
    case Type::f32: break;
  }
  return {24, -126, 127};
}

WEFT_HOST_DEVICE double tolerance(Expected expected, Type output) {
  return expected.slack + format_of(output).rounding_error(::fabs(expected.value) + expected.slack);
}

// The error as a multiple of the tolerance, so that anything above 1 is wrong. Infinite if either side is NaN.
WEFT_HOST_DEVICE double error_ratio(double actual, Expected expected, Type output) {
  if (actual == expected.value) return 0;
  if (!(::fabs(expected.value) < HUGE_VAL) || !(::fabs(actual) <= HUGE_VAL)) return HUGE_VAL;
  if (::fabs(actual) < HUGE_VAL) return ::fabs(actual - expected.value) / tolerance(expected, output);
  const double toward_actual = actual > 0 ? expected.value : -expected.value;
  return toward_actual + expected.slack >= format_of(output).overflow() ? 0 : HUGE_VAL;
}

}  // namespace weft

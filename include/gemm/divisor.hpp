// Division by a number that the host knows, as one multiplication. A GPU takes about 20 instructions to divide.
#pragma once

#include "../layout/config.hpp"

namespace weft {

// Exact for divisors from 1 and dividends below 2^31.
struct Divisor {
  uint32_t value = 1;
  uint32_t reciprocal = 1U << 31;  // 2^(31 + shift) / value, rounded up
  int shift = 0;

  constexpr Divisor() = default;
  constexpr Divisor(int divisor) : value(divisor) {
    if (divisor <= 1) return;
    shift = 32 - __builtin_clz(value - 1);
    reciprocal = static_cast<uint32_t>(((uint64_t{1} << (31 + shift)) + value - 1) / value);
  }

  struct Result {
    int quotient, remainder;
  };
  [[nodiscard]] WEFT_HOST_DEVICE constexpr Result divide(int dividend) const {
    const auto x = static_cast<uint32_t>(dividend);
    const uint32_t quotient = static_cast<uint32_t>(uint64_t{2 * x} * reciprocal >> 32) >> shift;
    return {static_cast<int>(quotient), static_cast<int>(x - quotient * value)};
  }
};

// A total cut into runs whose lengths differ by at most one.
struct EvenCut {
  int length = 0, longer = 0;

  constexpr EvenCut() = default;
  constexpr EvenCut(int total, int runs) : length(total / runs), longer(total % runs) {}
  [[nodiscard]] WEFT_HOST_DEVICE constexpr int start(int run) const {
    return run * length + (run < longer ? run : longer);
  }
};

}  // namespace weft

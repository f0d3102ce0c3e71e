// Random numbers as a function of a seed and an index, so the host and any GPU thread draw the same sequence.
#pragma once

#include "../layout/config.hpp"

namespace weft {

namespace detail {
// The finaliser of SplitMix64.
WEFT_HOST_DEVICE constexpr uint64_t scramble(uint64_t bits) {
  bits = (bits ^ (bits >> 30)) * 0xbf58476d1ce4e5b9;
  bits = (bits ^ (bits >> 27)) * 0x94d049bb133111eb;
  return bits ^ (bits >> 31);
}
}  // namespace detail

WEFT_HOST_DEVICE constexpr uint64_t random_bits(uint64_t seed, uint64_t index) {
  return detail::scramble(detail::scramble(seed) + (index + 1) * 0x9e3779b97f4a7c15);
}

// Uniform in [low, high).
WEFT_HOST_DEVICE constexpr double random_uniform(uint64_t seed, uint64_t index, double low = -1, double high = 1) {
  return low + (high - low) * (static_cast<double>(random_bits(seed, index) >> 11) * 0x1p-53);
}

}  // namespace weft

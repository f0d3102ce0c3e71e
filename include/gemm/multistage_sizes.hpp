// How much shared memory the multistage mainloop takes. Plain C++.
#pragma once

#include "config.hpp"

namespace weft {

// Stages that ldmatrix does not read have their lines lengthened by this many elements.
inline constexpr int stage_padding = 4;

// For one stage of an operand with this many rows, in either order.
WEFT_HOST_DEVICE constexpr int stage_bytes(const Config& config, int rows) {
  const int k = config.tile.k;
  const int padded_lines = config.math == Math::fma ? k : config.math != Math::f64 ? 0 : rows > k ? rows : k;
  return (rows * k + padded_lines * stage_padding) * parts_of(config.math) * bits_of(config.math) / 8;
}

}  // namespace weft

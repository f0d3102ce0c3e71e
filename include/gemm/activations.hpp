// Activation functions for functors, in few instructions. A NaN stays one.
#pragma once

#include "../atoms/ptx/approximate.hpp"
#include "../atoms/ptx/exp2.hpp"

namespace weft {

WEFT_DEVICE float relu(float x) { return ptx::max_or_nan(x, 0.0F); }

WEFT_DEVICE float sigmoid(float x) {
  constexpr float log2_e = 1.44269504F;
  return ptx::reciprocal(1 + ptx::exp2(-log2_e * x));
}

WEFT_DEVICE float silu(float x) { return x * sigmoid(x); }

// x * Phi(x), to within 2e-6 and a float's rounding. The polynomial is a fit to log2(Phi(-t)).
WEFT_DEVICE float gelu(float x) {
  const float t = fminf(fabsf(x), 12.0F);
  const float exponent =
      ((((-4.25776097e-4F * t + 6.83735632e-3F) * t - 0.051443486F) * t - 0.460130516F) * t - 1.15086165F) * t -
      1.00000914F;
  return relu(x) - t * ptx::exp2(exponent);
}

// x/2 * (1 + tanh(sqrt(2/pi) * (x + 0.044715 x^3))), by the hardware's tanh.
WEFT_DEVICE float gelu_tanh(float x) {
  constexpr float linear = 0.797884561F, cubic = 0.044715F * linear;
  const float half = 0.5F * x;
  return half * ptx::tanh(x * (cubic * (x * x) + linear)) + half;
}

}  // namespace weft

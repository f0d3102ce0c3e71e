// The special-function unit's reciprocal and tanh, one instruction each. The emulator has libm's accuracy.
#pragma once

#include "base.hpp"

namespace weft::ptx {

// Within 1 unit in the last place. Subnormal numbers count as 0.
WEFT_DEVICE float reciprocal(float x) {
#ifdef WEFT_EMULATED
  return 1 / x;
#else
  asm("rcp.approx.ftz.f32 %0, %0;" : "+f"(x));
  return x;
#endif
}

// With a relative error of up to 2^-11.
WEFT_DEVICE float tanh(float x) {
#ifdef WEFT_EMULATED
  return __builtin_tanhf(x);
#else
  asm("tanh.approx.f32 %0, %0;" : "+f"(x));
  return x;
#endif
}

// The larger, or NaN if either is.
WEFT_DEVICE float max_or_nan(float x, float y) {
#if defined(WEFT_EMULATED) || WEFT_SM < 80
  return x < y || y != y ? y : x;
#else
  asm("max.NaN.f32 %0, %0, %1;" : "+f"(x) : "f"(y));
  return x;
#endif
}

}  // namespace weft::ptx

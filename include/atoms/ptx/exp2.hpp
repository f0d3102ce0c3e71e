// ex2.approx: 2^x in one instruction. exp2f takes four, to return subnormal numbers.
#pragma once

#include "base.hpp"

namespace weft::ptx {

// Within 2 units in the last place, and 0 below 2^-126. The emulator has libm's accuracy.
WEFT_DEVICE float exp2(float x) {
#ifdef WEFT_EMULATED
  return x < -126 ? 0 : __builtin_exp2f(x);
#else
  asm("ex2.approx.ftz.f32 %0, %0;" : "+f"(x));
  return x;
#endif
}

}  // namespace weft::ptx

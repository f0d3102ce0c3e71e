// lop3: any function of three words' bits, in one instruction.
#pragma once

#include "base.hpp"

namespace weft::ptx {

// (word & mask) | fill. Written that way with two constants, it takes two instructions.
WEFT_DEVICE uint32_t mask_and_fill(uint32_t word, uint32_t mask, uint32_t fill) {
#ifdef WEFT_EMULATED
  return (word & mask) | fill;
#else
  uint32_t result = 0;
  asm("lop3.b32 %0, %1, %2, %3, 0xEA;" : "=r"(result) : "r"(word), "r"(mask), "r"(fill));
  return result;
#endif
}

}  // namespace weft::ptx

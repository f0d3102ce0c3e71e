// Flags of 32 or 64 bits in global memory, by which one block hands results to another.
#pragma once

#include "base.hpp"

namespace weft::ptx {

WEFT_DEVICE uint32_t ld_acquire(const uint32_t* flag) {
  uint32_t value = 0;
  WEFT_INSTRUCTION(atomic_load(flag, &value, sizeof value),
                   "ld.acquire.gpu.global.u32 %0, [%1];" : "=r"(value) : "l"(flag) : "memory");
  return value;
}

WEFT_DEVICE uint64_t ld_acquire(const uint64_t* flag) {
  uint64_t value = 0;
  WEFT_INSTRUCTION(atomic_load(flag, &value, sizeof value),
                   "ld.acquire.gpu.global.u64 %0, [%1];" : "=l"(value) : "l"(flag) : "memory");
  return value;
}

WEFT_DEVICE void st_release(uint32_t* flag, uint32_t value) {
  WEFT_INSTRUCTION(st_release(flag, &value, sizeof value), "st.release.gpu.global.u32 [%0], %1;" ::"l"(flag),
                   "r"(value) : "memory");
}

WEFT_DEVICE void st_release(uint64_t* flag, uint64_t value) {
  WEFT_INSTRUCTION(st_release(flag, &value, sizeof value), "st.release.gpu.global.u64 [%0], %1;" ::"l"(flag),
                   "l"(value) : "memory");
}

WEFT_DEVICE void red_release_add(uint32_t* flag, uint32_t value) {
  WEFT_INSTRUCTION(red_release_add(flag, value), "red.release.gpu.global.add.u32 [%0], %1;" ::"l"(flag),
                   "r"(value) : "memory");
}

// Spins until the flag equals `value`. The block that sets it must be resident or finished.
template <class Flag>
WEFT_DEVICE void wait_flag(const Flag* flag, decltype(ld_acquire(flag)) value) {
  while (ld_acquire(flag) != value) {
  }
}

}  // namespace weft::ptx

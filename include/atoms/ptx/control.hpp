// Warp roles and ordering between kernels: named barriers, elect, setmaxnreg, griddepcontrol.
#pragma once

#include "base.hpp"

namespace weft::ptx {

// Barrier `id` (1 to 15; __syncthreads has 0) opens when `threads`, a multiple of 32, have synced or arrived.
WEFT_DEVICE void named_barrier_sync(uint32_t id, uint32_t threads) {
  WEFT_INSTRUCTION(named_barrier(id, threads, true), "bar.sync %0, %1;" ::"r"(id), "r"(threads) : "memory");
}

WEFT_DEVICE void named_barrier_arrive(uint32_t id, uint32_t threads) {
  WEFT_INSTRUCTION(named_barrier(id, threads, false), "bar.arrive %0, %1;" ::"r"(id), "r"(threads) : "memory");
}

// True in one lane, always the same one. The whole warp must call it.
WEFT_DEVICE bool elect_one() {
#ifdef WEFT_EMULATED
  return emulator::elect_one();
#else
  uint32_t elected = 0;
#if WEFT_SM >= 90
  asm volatile("{ .reg .pred p; elect.sync _|p, 0xffffffff; selp.b32 %0, 1, 0, p; }" : "=r"(elected));
#else
  asm volatile("{ .reg .pred p; .reg .b32 l; mov.b32 l, %%laneid; setp.eq.b32 p, l, 0; selp.b32 %0, 1, 0, p; }"
               : "=r"(elected));
#endif
  return elected != 0;
#endif
}

// A whole warpgroup takes registers from the block's pool, waiting until they are free. Only where WEFT_HAS_WGMMA.
template <int Registers>
WEFT_DEVICE void setmaxnreg_inc() {
  static_assert(Registers % 8 == 0 && Registers >= 24 && Registers <= 256, "a multiple of 8 from 24 to 256");
  WEFT_INSTRUCTION(setmaxnreg(Registers), "setmaxnreg.inc.sync.aligned.u32 %0;" ::"n"(Registers));
}

template <int Registers>
WEFT_DEVICE void setmaxnreg_dec() {
  static_assert(Registers % 8 == 0 && Registers >= 24 && Registers <= 256, "a multiple of 8 from 24 to 256");
  WEFT_INSTRUCTION(setmaxnreg(Registers), "setmaxnreg.dec.sync.aligned.u32 %0;" ::"n"(Registers));
}

// Returns when the previous kernel on the stream has finished. Does nothing below sm_90, where launches never overlap.
WEFT_DEVICE void griddepcontrol_wait() {
#if WEFT_SM >= 90
  WEFT_INSTRUCTION(no_effect(), "griddepcontrol.wait;" :: : "memory");
#endif
}

// Lets the next kernel on the stream start, if it was launched as programmatic.
WEFT_DEVICE void griddepcontrol_launch_dependents() {
#if WEFT_SM >= 90
  WEFT_INSTRUCTION(no_effect(), "griddepcontrol.launch_dependents;" :: : "memory");
#endif
}

// Starts the 128 bytes around an address on their way into L2. It reads nothing, and any address will do.
WEFT_DEVICE void prefetch_to_l2([[maybe_unused]] const void* address) {
  WEFT_INSTRUCTION(no_effect(), "prefetch.global.L2 [%0];" ::"l"(address));
}

}  // namespace weft::ptx

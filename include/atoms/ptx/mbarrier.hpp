// mbarrier: 8 bytes of shared memory that count arrivals and bytes. A phase ends when both reach zero. From sm_90.
#pragma once

#include "base.hpp"

namespace weft::ptx {

WEFT_DEVICE void mbarrier_init(uint32_t barrier, uint32_t arrivals) {
  WEFT_INSTRUCTION(mbarrier_init(barrier, arrivals), "mbarrier.init.shared::cta.b64 [%0], %1;" ::"r"(barrier),
                   "r"(arrivals) : "memory");
}

// Lets a relaxed cluster barrier publish this thread's mbarrier_init calls.
WEFT_DEVICE void mbarrier_fence_init() {
  WEFT_INSTRUCTION(mbarrier_fence_init(), "fence.mbarrier_init.release.cluster;" :: : "memory");
}

WEFT_DEVICE void mbarrier_arrive(uint32_t barrier) {
  WEFT_INSTRUCTION(mbarrier_arrive(barrier, 0), "mbarrier.arrive.shared::cta.b64 _, [%0];" ::"r"(barrier) : "memory");
}

// One arrival, after which the phase also waits for `bytes` from asynchronous copies.
WEFT_DEVICE void mbarrier_arrive_expect_tx(uint32_t barrier, uint32_t bytes) {
  WEFT_INSTRUCTION(mbarrier_arrive(barrier, bytes),
                   "mbarrier.arrive.expect_tx.shared::cta.b64 _, [%0], %1;" ::"r"(barrier), "r"(bytes) : "memory");
}

// Arrives at the barrier that block `rank` of the cluster has at this block's address `barrier`.
// Scope::block is enough to hand back a buffer; Scope::cluster also publishes ordinary stores.
template <Scope S = Scope::block>
WEFT_DEVICE void mbarrier_arrive_remote(uint32_t barrier, uint32_t rank) {
  if constexpr (S == Scope::block) {
    WEFT_INSTRUCTION(mbarrier_arrive_remote(barrier, rank, false),
                     "{ .reg .b32 r; mapa.shared::cluster.u32 r, %0, %1;"
                     "mbarrier.arrive.shared::cluster.b64 _, [r]; }" ::"r"(barrier),
                     "r"(rank) : "memory");
  } else {
    WEFT_INSTRUCTION(mbarrier_arrive_remote(barrier, rank, true),
                     "{ .reg .b32 r; mapa.shared::cluster.u32 r, %0, %1;"
                     "mbarrier.arrive.release.cluster.shared::cluster.b64 _, [r]; }" ::"r"(barrier),
                     "r"(rank) : "memory");
  }
}

// The same at Scope::block, if `wanted`, and with no branch.
WEFT_DEVICE void mbarrier_arrive_remote_if(bool wanted, uint32_t barrier, uint32_t rank) {
#ifdef WEFT_EMULATED
  if (wanted) mbarrier_arrive_remote(barrier, rank);
#else
  asm volatile(
      "{ .reg .b32 r; .reg .pred p; setp.ne.b32 p, %2, 0; mapa.shared::cluster.u32 r, %0, %1;"
      "@p mbarrier.arrive.shared::cluster.b64 _, [r]; }" ::"r"(barrier),
      "r"(rank), "r"(int{wanted})
      : "memory");
#endif
}

// Returns once the phase of this parity has ended. On a fresh barrier, parity 1 passes and parity 0 blocks.
// The loop is in PTX because a loop in C++ would be a divergent branch to the compiler.
template <Scope S = Scope::block>
WEFT_DEVICE void mbarrier_wait(uint32_t barrier, uint32_t parity) {
  if constexpr (S == Scope::block) {
    WEFT_INSTRUCTION(mbarrier_wait(barrier, parity, false),
                     "{ .reg .pred p; again: mbarrier.try_wait.parity.shared::cta.b64 p, [%0], %1;"
                     "@!p bra again; }" ::"r"(barrier),
                     "r"(parity) : "memory");
  } else {
    WEFT_INSTRUCTION(mbarrier_wait(barrier, parity, true),
                     "{ .reg .pred p; again: mbarrier.try_wait.parity.acquire.cluster.shared::cta.b64 p, [%0], %1;"
                     "@!p bra again; }" ::"r"(barrier),
                     "r"(parity) : "memory");
  }
}

// Makes ordinary writes to shared memory visible to TMA and wgmma.
WEFT_DEVICE void fence_proxy_async() {
  WEFT_INSTRUCTION(fence_proxy_async(), "fence.proxy.async.shared::cta;" :: : "memory");
}

}  // namespace weft::ptx

// Clusters of blocks and their distributed shared memory. From sm_90.
#pragma once

#include "base.hpp"

namespace weft::ptx {

WEFT_DEVICE uint32_t cluster_rank() {
  uint32_t rank = 0;
  WEFT_INSTRUCTION(cluster_rank(rank), "mov.u32 %0, %%cluster_ctarank;" : "=r"(rank));
  return rank;
}

// The cluster barrier counts every thread that has not exited. Whole warps must call these.
WEFT_DEVICE void cluster_arrive() {
  WEFT_INSTRUCTION(cluster_arrive(true), "barrier.cluster.arrive.aligned;" :: : "memory");
}

// Publishes no stores, but for mbarrier_init followed by mbarrier_fence_init.
WEFT_DEVICE void cluster_arrive_relaxed() {
  WEFT_INSTRUCTION(cluster_arrive(false), "barrier.cluster.arrive.relaxed.aligned;" :: : "memory");
}

WEFT_DEVICE void cluster_wait() { WEFT_INSTRUCTION(cluster_wait(), "barrier.cluster.wait.aligned;" :: : "memory"); }

// Publishes only stores to this block's shared memory, which saves waiting for the rest: about half a microsecond.
WEFT_DEVICE void cluster_arrive_shared() {
  WEFT_INSTRUCTION(
      cluster_arrive(true),
      "fence.release.sync_restrict::shared::cta.cluster; barrier.cluster.arrive.relaxed.aligned;" :: : "memory");
}

WEFT_DEVICE void cluster_sync() {
  cluster_arrive();
  cluster_wait();
}

// The address in block `rank` that corresponds to `address` in this one.
WEFT_DEVICE uint32_t mapa(uint32_t address, uint32_t rank) {
  uint32_t remote = 0;
  WEFT_INSTRUCTION(mapa(remote, address, rank), "mapa.shared::cluster.u32 %0, %1, %2;" : "=r"(remote) : "r"(address),
                   "r"(rank));
  return remote;
}

// These move 16 aligned bytes. `remote` and `remote_barrier` come from mapa.
WEFT_DEVICE void ld_cluster(uint32_t (&r)[4], uint32_t remote) {
  WEFT_INSTRUCTION(ld_cluster(r, remote), "ld.shared::cluster.v4.b32 {%0,%1,%2,%3}, [%4];" : "=r"(r[0]), "=r"(r[1]),
                   "=r"(r[2]), "=r"(r[3]) : "r"(remote) : "memory");
}

WEFT_DEVICE void st_cluster(const uint32_t (&r)[4], uint32_t remote) {
  WEFT_INSTRUCTION(st_cluster(r, remote), "st.shared::cluster.v4.b32 [%0], {%1,%2,%3,%4};" ::"r"(remote), "r"(r[0]),
                   "r"(r[1]), "r"(r[2]), "r"(r[3]) : "memory");
}

// Counts 16 bytes on a barrier in the same block as `remote`.
WEFT_DEVICE void st_async(const uint32_t (&r)[4], uint32_t remote, uint32_t remote_barrier) {
  WEFT_INSTRUCTION(
      st_async(r, remote, remote_barrier),
      "st.async.weak.shared::cluster.mbarrier::complete_tx::bytes.v4.b32 [%0], {%1,%2,%3,%4}, [%5];" ::"r"(remote),
      "r"(r[0]), "r"(r[1]), "r"(r[2]), "r"(r[3]), "r"(remote_barrier) : "memory");
}

}  // namespace weft::ptx

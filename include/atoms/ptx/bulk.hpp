// cp.async.bulk: one thread copies a run of bytes. Addresses and sizes are multiples of 16. From sm_90.
#pragma once

#include "mbarrier.hpp"

namespace weft::ptx {

// Global to shared. Counts its bytes on `barrier`.
WEFT_DEVICE void bulk_load(uint32_t destination, const void* source, uint32_t bytes, uint32_t barrier) {
  WEFT_INSTRUCTION(
      bulk_load(destination, source, bytes, barrier),
      "cp.async.bulk.shared::cluster.global.mbarrier::complete_tx::bytes [%0], [%1], %2, [%3];" ::"r"(destination),
      "l"(source), "r"(bytes), "r"(barrier) : "memory");
}

// Shared to global. Joins this thread's open bulk group.
WEFT_DEVICE void bulk_store(void* destination, uint32_t source, uint32_t bytes) {
  WEFT_INSTRUCTION(bulk_store(destination, source, bytes),
                   "cp.async.bulk.global.shared::cta.bulk_group [%0], [%1], %2;" ::"l"(destination), "r"(source),
                   "r"(bytes) : "memory");
}

// This block's shared memory to another's. `remote` and `remote_barrier` come from mapa, for the same block.
WEFT_DEVICE void bulk_copy_to_remote(uint32_t remote, uint32_t source, uint32_t bytes, uint32_t remote_barrier) {
  WEFT_INSTRUCTION(
      bulk_copy_to_remote(remote, source, bytes, remote_barrier),
      "cp.async.bulk.shared::cluster.shared::cta.mbarrier::complete_tx::bytes [%0], [%1], %2, [%3];" ::"r"(remote),
      "r"(source), "r"(bytes), "r"(remote_barrier) : "memory");
}

// Closes a group of this thread's bulk and TMA stores.
WEFT_DEVICE void bulk_commit() { WEFT_INSTRUCTION(bulk_commit(), "cp.async.bulk.commit_group;" :: : "memory"); }

// Returns when all but the newest `Pending` groups have been written.
template <int Pending>
WEFT_DEVICE void bulk_wait() {
  WEFT_INSTRUCTION(bulk_wait(Pending, true), "cp.async.bulk.wait_group %0;" ::"n"(Pending) : "memory");
}

// Returns when all but the newest `Pending` groups have read their sources, which may then be reused.
template <int Pending>
WEFT_DEVICE void bulk_wait_read() {
  WEFT_INSTRUCTION(bulk_wait(Pending, false), "cp.async.bulk.wait_group.read %0;" ::"n"(Pending) : "memory");
}

}  // namespace weft::ptx

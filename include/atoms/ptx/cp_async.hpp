// cp.async: a thread's own asynchronous copy from global to shared memory. From sm_80.
#pragma once

#include "base.hpp"

namespace weft::ptx {

// Reads `source_bytes` (0 to Bytes) and fills the rest with zeros. Both addresses are aligned to Bytes.
template <int Bytes>
WEFT_DEVICE void cp_async(uint32_t destination, const void* source, uint32_t source_bytes) {
  static_assert(Bytes == 4 || Bytes == 8 || Bytes == 16, "cp.async copies 4, 8 or 16 bytes");
  // Only 16 bytes may bypass L1.
  if constexpr (Bytes == 16) {  // NOLINT(bugprone-branch-clone): the emulator has no caches.
    WEFT_INSTRUCTION(cp_async(destination, source, Bytes, source_bytes),
                     "cp.async.cg.shared.global.L2::128B [%0], [%1], 16, %2;" ::"r"(destination), "l"(source),
                     "r"(source_bytes) : "memory");
  } else {
    WEFT_INSTRUCTION(cp_async(destination, source, Bytes, source_bytes),
                     "cp.async.ca.shared.global.L2::128B [%0], [%1], %2, %3;" ::"r"(destination), "l"(source),
                     "n"(Bytes), "r"(source_bytes) : "memory");
  }
}

template <int Bytes>
WEFT_DEVICE void cp_async(uint32_t destination, const void* source) {
  cp_async<Bytes>(destination, source, Bytes);
}

WEFT_DEVICE void cp_async_commit() { WEFT_INSTRUCTION(cp_async_commit(), "cp.async.commit_group;" :: : "memory"); }

// Returns when at most the newest `Pending` groups of this thread are in flight.
template <int Pending>
WEFT_DEVICE void cp_async_wait() {
  WEFT_INSTRUCTION(cp_async_wait(Pending), "cp.async.wait_group %0;" ::"n"(Pending) : "memory");
}

}  // namespace weft::ptx

// mbarriers, and the pipeline built from them: a ring of stages that a producer fills and consumers drain. From sm_90.
#pragma once

#include "ptx/cluster.hpp"
#include "ptx/control.hpp"
#include "ptx/mbarrier.hpp"

namespace weft {

// Lives in shared memory. A phase ends when its arrivals and the bytes that they announced have all come.
struct Mbarrier {
  uint64_t state;

  [[nodiscard]] WEFT_DEVICE uint32_t address() const { return ptx::shared_address(&state); }
  // NOLINTBEGIN(readability-make-member-function-const): the instructions change the state.
  // By one thread, before a barrier of all that will use it.
  WEFT_DEVICE void init(uint32_t arrivals) { ptx::mbarrier_init(address(), arrivals); }
  WEFT_DEVICE void arrive() { ptx::mbarrier_arrive(address()); }
  WEFT_DEVICE void arrive_expecting(uint32_t bytes) { ptx::mbarrier_arrive_expect_tx(address(), bytes); }
  WEFT_DEVICE void arrive_in_block(uint32_t rank) { ptx::mbarrier_arrive_remote(address(), rank); }
  // Waits for the end of phase 0, 2, 4... if parity is 0, and of 1, 3, 5... if it is 1.
  WEFT_DEVICE void wait(uint32_t parity) { ptx::mbarrier_wait(address(), parity); }
  // NOLINTEND(readability-make-member-function-const)
};

// Lives in shared memory. With multicast, a stage is free only when the consumers of all `blocks` have released it.
template <int Stages>
struct Pipeline {
  Mbarrier full[Stages];
  Mbarrier empty[Stages];

  // By one thread, before a barrier of the block, or of the cluster if blocks > 1.
  WEFT_DEVICE void init(int consumer_warps, int blocks = 1) {
    for (int stage = 0; stage < Stages; ++stage) {
      full[stage].init(1);
      empty[stage].init(consumer_warps * blocks);
    }
    ptx::mbarrier_fence_init();
  }

  struct Cursor {
    int stage = 0;
    uint32_t lap = 0;  // modulo 2
    WEFT_DEVICE void advance() {
      if (++stage == Stages) {
        stage = 0;
        lap ^= 1;
      }
    }
  };

  struct Slot {
    int stage;
    Mbarrier& barrier;  // for the copies into the stage to count their bytes on
  };

  // One thread.
  struct Producer {
    Pipeline& ring;
    Cursor next = {};

    // Waits for the next stage to be free, and announces the bytes that will fill it.
    WEFT_DEVICE Slot acquire(uint32_t bytes) {
      const int stage = next.stage;
      ring.empty[stage].wait(next.lap ^ 1);
      ring.full[stage].arrive_expecting(bytes);
      next.advance();
      return {stage, ring.full[stage]};
    }

    // Waits for every stage to be released. A block must not exit while its peers may still signal it.
    WEFT_DEVICE void drain() {
      WEFT_NO_UNROLL
      for (int i = 0; i < Stages; ++i, next.advance()) ring.empty[next.stage].wait(next.lap ^ 1);
    }
  };

  // Every thread of a consuming warp.
  struct Consumer {
    Pipeline& ring;
    int blocks = 1;
    Cursor next = {};

    // Waits for the next stage to be full, and says which it is.
    WEFT_DEVICE int wait() {
      const int stage = next.stage;
      ring.full[stage].wait(next.lap);
      next.advance();
      return stage;
    }

    // The whole warp must have finished reading: after a wgmma wait it has; after ordinary loads, __syncwarp first.
    WEFT_DEVICE void release(int stage, bool wanted = true) {
      ptx::mbarrier_arrive_remote_if(wanted && lane() < blocks, ring.empty[stage].address(), peer());
    }

    // The same in fewer instructions, for a register. The shuffle keeps the assembler from working it out each time.
    [[nodiscard]] WEFT_DEVICE int held_peer() const { return __shfl_sync(~0U, lane() < blocks ? peer() : -1, lane()); }
    WEFT_DEVICE void release_to(int held_peer, int stage) {
      ptx::mbarrier_arrive_remote_if(held_peer >= 0, ring.empty[stage].address(), held_peer);
    }

    [[nodiscard]] static WEFT_DEVICE int lane() { return static_cast<int>(threadIdx.x % 32); }
    [[nodiscard]] WEFT_DEVICE int peer() const { return blocks == 1 ? static_cast<int>(ptx::cluster_rank()) : lane(); }
  };
};

}  // namespace weft

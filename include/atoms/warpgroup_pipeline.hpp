// A Pipeline whose consumers are whole warpgroups, for kernels in which wgmma takes all of shared memory's time. Each
// warp's wait or arrival would take some from it, so one warp does both for the four. They meet at named barriers 2 on.
#pragma once

#include "barrier.hpp"

namespace weft {

template <int Stages>
struct WarpgroupPipeline : Pipeline<Stages> {
  using ByWarps = Pipeline<Stages>;

  WEFT_DEVICE void init(int consumer_warps, int blocks = 1) { ByWarps::init(consumer_warps / 4, blocks); }

  // Every thread of a consuming warpgroup.
  class Consumer {
   public:
    WEFT_DEVICE Consumer(ByWarps& ring, int blocks)
        : first_warp_{ring, blocks},
          warp_(__shfl_sync(~0U, static_cast<int>(threadIdx.x / 32), 0)),
          peer_(warp_ % 4 == 0 ? first_warp_.held_peer() : -1) {}

    WEFT_DEVICE int wait() {
      const int stage = first_warp_.next.stage;
      if (warp_ % 4 == 0) first_warp_.ring.full[stage].wait(first_warp_.next.lap);
      first_warp_.next.advance();
      sync();
      return stage;
    }

    // All four warps must have finished reading: after a wgmma wait they have; after ordinary loads, wait() or sync()
    // first.
    WEFT_DEVICE void release(int stage, bool wanted = true) { first_warp_.release_to(wanted ? peer_ : -1, stage); }

    WEFT_DEVICE void sync() const { ptx::named_barrier_sync(2 + warp_ / 4, 128); }

   private:
    typename ByWarps::Consumer first_warp_;
    const unsigned warp_;
    const int peer_;
  };
};

}  // namespace weft

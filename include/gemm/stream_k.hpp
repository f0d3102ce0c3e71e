// How blocks that share a tile under stream-K pass on their sums: unrounded, warp to warp, and in a fixed order.
#pragma once

#include "../atoms/copy.hpp"
#include "../atoms/launch.hpp"
#include "../atoms/ptx/flag.hpp"
#include "schedule.hpp"

namespace weft {

struct StreamKWorkspace {
  // A flag says "ready" by holding this, and its reader clears it. Nothing else leaves these 64 bits in memory (as
  // numbers of any type they are NaNs that arithmetic does not produce), so the workspace needs no clearing first.
  static constexpr uint64_t ready = 0xFFA5'7FB3'FF9D'7FC7;

  uint64_t* flags;
  void* sums;
  int group;  // blocks from one worker to the next

  static StreamKWorkspace in(void* workspace, const Dealing& dealing) {
    auto* const flags = static_cast<uint64_t*>(workspace);
    return {flags, flags + stream_k_flags_per_block * dealing.resident_blocks, dealing.cluster_size()};
  }

  template <class Accumulator>
  WEFT_DEVICE void hand_on(const Accumulator& accumulator, int warps, int warp, int lane) const {
    const int slot = static_cast<int>(blockIdx.x) * warps + warp;
    copy(VectorCopy<ElementOf<Accumulator>>{}, accumulator, share<Accumulator>(slot, lane));
    __syncwarp();
    if (lane == 0) ptx::st_release(flags + slot, ready);
    __syncwarp();  // or the compiler takes the loop over tiles for divergent, and spills
  }

  template <int BytesInFlight = 256, class Accumulator>
  WEFT_DEVICE void collect(Accumulator& accumulator, int helpers, int warps, int warp, int lane) const {
    using Sum = ElementOf<Accumulator>;
    WEFT_NO_UNROLL
    for (int helper = 1; helper <= helpers; ++helper) {
      const int slot = (static_cast<int>(blockIdx.x) - helper * group) * warps + warp;
      ptx::wait_flag(flags + slot,
                     ready);  // in all lanes: a divergent loop would cost the mainloop its uniform registers
      __syncwarp();
      if (lane == 0) flags[slot] = 0;
      const Tensor theirs = share<Accumulator>(slot, lane);
      // Many loads are issued before the first is used, or each would wait for L2 in turn.
      constexpr int values = static_size<typename Accumulator::Layout>, most = BytesInFlight / sizeof(Sum),
                    batch = values % most == 0 ? most : 8;
      const Tensor ours = accumulator.with(Layout<Shape<Int<batch>, Int<values / batch>>>{});
      const Tensor batches = logical_divide(theirs, Int<batch>{});
      for_each_index(size<1>(ours), [&](int i) {
        Tensor terms = make_tensor<Sum>(Int<batch>{});
        copy(VectorCopy<Sum>{}, batches(_, i), terms);
        __syncwarp();
        axpby(Sum{1}, terms, Sum{1}, ours(_, i));
      });
    }
  }

 private:
  // (4 values, runs) of one lane, with the lanes' runs side by side.
  template <class Accumulator>
  [[nodiscard]] WEFT_DEVICE auto share(int slot, int lane) const {
    using Runs = Int<static_size<typename Accumulator::Layout> / 4>;
    using All = Layout<Shape<_4, _32, Runs, int>, Stride<_1, _4, _128, Int<128 * Runs::value>>>;
    return make_tensor(make_gmem_ptr(static_cast<ElementOf<Accumulator>*>(sums)), All{})(_, lane, _, slot);
  }
};

}  // namespace weft

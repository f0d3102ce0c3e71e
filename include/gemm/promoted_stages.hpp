// The loop of a promoted wgmma kernel. A stage has several turns, each a batch of wgmmas whose sums are then added by
// FMA. While one warpgroup adds, the other has the tensor cores, for only 256 clocks with fp8. So no branch comes
// between a wait and the next batch, and all else is done while that batch runs.
#pragma once

#include "../atoms/ptx/wgmma.hpp"
#include "scheduler.hpp"

namespace weft {

template <class Meanwhile>
inline constexpr bool pauses_at_each_stage = std::is_void_v<std::invoke_result_t<Meanwhile, bool>>;

// Calls meanwhile(last) at k-tile k, and says where to call it next. It may return how many k-tiles on that is, where 0
// is at the end; if it returns nothing, it is called at each.
template <class Meanwhile>
WEFT_DEVICE int next_pause(Meanwhile& meanwhile, bool last, int k, int end) {
  if constexpr (pauses_at_each_stage<Meanwhile>) {
    meanwhile(last);
    return k + 1;
  } else {
    const int wanted = meanwhile(last);
    return wanted > 0 ? min(k + wanted, end) : end;
  }
}

// `turns` is a PromotedTurns. With Interleaves, meanwhile(last) is called before the stages that next_pause() names.
// Otherwise it is called once, before the accumulator is cleared: until then its registers may hold the last tile's
// results.
template <bool Interleaves, class Consumer, class Meanwhile, class Turns>
WEFT_DEVICE void multiply_in_turns(Consumer& consumer, const Work& work, Meanwhile meanwhile, Turns& turns) {
  const int last = work.k_end - 1, peer = consumer.held_peer();
  int k = work.k_begin, stage = 0;
  const auto next_stage = [&]() WEFT_INLINE { turns.read(stage = consumer.wait()); };
  // The first turn has been started before.
  const auto take_turns = [&](bool weighted, auto start, auto before_last_wait) WEFT_INLINE {
    for_each_index(Int<Turns::count>{}, [&](int turn) WEFT_INLINE {
      if (turn > 0) start(turn);
      turns.get_ready(weighted, k, turn);
      if (turn + 1 == Turns::count) before_last_wait();
      turns.add(weighted, k, turn);
    });
  };

  if (k <= last) {
    next_stage();
    turns.start(stage, 0);
  }
  if constexpr (!Interleaves) meanwhile(true);
  turns.begin();
  if (k <= last) {
    WEFT_NO_UNROLL
    for (;;) {
      int end = last;
      if constexpr (Interleaves) end = next_pause(meanwhile, k == last, k, last);
      if (k == last) break;
      turns.with_type([&](auto type) WEFT_INLINE {
        const auto start = [&](int turn) WEFT_INLINE { turns.start(type, stage, turn); };
        const auto run = [&](bool weighted) WEFT_INLINE {
          WEFT_NO_UNROLL
          do {
            const int finished = stage;
            take_turns(weighted, start, next_stage);
            start(0);
            consumer.release_to(peer, finished);
          } while (++k < end);
        };
        turns.is_weighted() ? run(true) : run(false);
      });
      if constexpr (!Interleaves) break;
    }
    take_turns(true, [&](int turn) WEFT_INLINE { turns.start(stage, turn); }, [] {});
    consumer.release_to(peer, stage);
  }
  ptx::wgmma_wait<0>();  // there is nothing left, but the assembler cannot tell
  __syncwarp();          // or the compiler takes the loop over tiles to be divergent
}

// The same in less code, where each stage is slow or has a pause anyway. It is also for wgmmas that read registers: if
// those ran on from one pass into the next, the assembler would keep a set of registers for each place that starts
// them.
template <bool Interleaves, class Consumer, class Meanwhile, class Turns>
WEFT_DEVICE void multiply_in_whole_turns(Consumer& consumer, const Work& work, Meanwhile meanwhile, Turns& turns) {
  if constexpr (!Interleaves) meanwhile(true);
  turns.begin();
  if (work.k_begin == work.k_end) return;
  int stage = consumer.wait(), finished = 0;
  turns.read(stage);
  WEFT_NO_UNROLL
  for (int k = work.k_begin; k < work.k_end; ++k) {
    for_each_index(Int<Turns::count>{}, [&](int turn) WEFT_INLINE {
      turns.start(stage, turn);
      if (turn == 0) consumer.release(finished, k > work.k_begin);
      turns.get_ready(true, k, turn);
      if (turn + 1 == Turns::count) {
        if constexpr (Interleaves) meanwhile(k + 1 == work.k_end);
        finished = stage;
        if (k + 1 < work.k_end) turns.read(stage = consumer.wait());
      }
      turns.add(true, k, turn);
    });
  }
  consumer.release(finished);
  __syncwarp();
}

}  // namespace weft

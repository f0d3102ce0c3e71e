// From a Config and a fusion's program to their kernel.
#pragma once

#include "assemble.hpp"
#include "epilogue_fused.hpp"
#include "fusion_writer.hpp"

namespace weft {

// A program with many matrices stages them in the room of a stage or two.
template <Config given, class Program>
constexpr Config with_room_for(bool stages_given) {
  Config config = given;
  if (!given.persistent) return config;
  const int stage = (config.tile.m + config.tile.n) * row_bytes(config);
  const int room = most_shared_bytes - 1024 - static_cast<int>(sizeof(FusedStaging<given, Program>));
  while (!stages_given && config.stages > 2 && config.stages * stage > room) --config.stages;
  return config;
}

// The consumers of a persistent fused kernel.
template <Config config, class MainloopT>
struct FusedConsumers {
  static constexpr int threads = 32 * fused_warps(config);
  static constexpr int traded_registers = threads != 256 ? 0 : takes_turns(config) ? 240 : 232;

  struct HandOver {
    static constexpr bool accumulator_is_clear = true;
    bool is_followed;
    int barrier;

    WEFT_DEVICE void operator()(bool now) const {
      if (now && is_followed) ptx::named_barrier_arrive(barrier, threads);
    }
  };

  // Where teams take turns, each has every other tile, and a barrier at which it waits for the tensor cores.
  template <class Scheduler, class Consumer, class Epilogue, class Multiply>
  static WEFT_DEVICE void run(Scheduler& scheduler, Consumer& consumer, Epilogue& epilogue, Multiply multiply) {
    constexpr bool turns = takes_turns(config);
    const int team = turns ? __shfl_sync(~0U, static_cast<int>(threadIdx.x) / 128, 0) : 0;
    Work work, theirs;
    if (team == 1 && !scheduler.next(theirs)) return;
    for (bool follows = team == 1; scheduler.next(work); follows = turns) {
      const uint32_t stage = consumer.next.stage + (theirs.k_end - theirs.k_begin);  // past those that the other reads
      consumer.next = {static_cast<int>(stage % config.stages), consumer.next.lap ^ (stage / config.stages & 1)};
      const bool is_followed = turns && scheduler.next(theirs);
      const HandOver hand_over = {is_followed, 3 - team};
      epilogue.prepare(work);
      Tensor accumulator = MainloopT::Mma::make_fragment_C(Shape<Int<config.tile.m>, Int<config.tile.n>>{});
      clear(accumulator);  // so that the epilogue can reuse the registers that it has read
      if (follows) ptx::named_barrier_sync(2 + team, threads);
      multiply(work, accumulator, hand_over);
      hand_over(work.k_begin == work.k_end);
      epilogue.store(work, accumulator);
      if (turns && !is_followed) break;
    }
  }
};

template <Config config, class Formats, class Program, class Scheduler = TileScheduler,
          bool transposes = takes_transposed(config), class Loop = MainloopFor<config, Formats>>
using FusedKernelFor = std::conditional_t<
    config.persistent,
    WarpSpecializedKernel<config, Loop, FusedWarpEpilogue<config, typename Loop::Mma, Program>, Scheduler,
                          FusedConsumers<config, Loop>>,
    KernelOf<config, Loop, BlockEpilogue<config, typename Loop::Mma, void, transposes, FusedWriter<Program>>,
             Scheduler>>;

}  // namespace weft

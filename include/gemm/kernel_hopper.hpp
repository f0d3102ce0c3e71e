// The warp-specialised kernel: warp roles and storage, and nothing else. Copy it to write your own.
#pragma once

#include "../atoms/barrier.hpp"
#include "kernel.hpp"

namespace weft {

// What the consumers do: multiply one tile after another, and give each to the epilogue.
template <Config config, class MainloopT>
struct TileByTile {
  static constexpr int threads = MainloopT::Mma::thread_count;
  // Registers move only between whole warpgroups. Where the consumers have enough as it is, one warp produces.
  static constexpr int traded_registers =
      threads == 256 && config.tile.m * config.tile.n * (is_promoted(config.math) ? 2 : 1) > 128 * 128 ? 232 : 0;

  // multiply(work, accumulator, meanwhile)
  template <class Scheduler, class Consumer, class Epilogue, class Multiply>
  static WEFT_DEVICE void run(Scheduler& scheduler, Consumer& /*consumer*/, Epilogue& epilogue, Multiply multiply) {
    for (Work work; scheduler.next(work);) {
      run_tile(work, epilogue, multiply);
      if constexpr (Epilogue::reuses_stages) break;  // such a kernel is given a block for each unit
    }
  }

  template <class Epilogue, class Multiply>
  static WEFT_DEVICE void run_tile(const Work& work, Epilogue& epilogue, Multiply multiply, const auto&... plan) {
    Tensor accumulator = MainloopT::Mma::make_fragment_C(Shape<Int<config.tile.m>, Int<config.tile.n>>{});
    multiply(work, accumulator, [&](bool last) { return epilogue.advance(work, last); });
    epilogue.store(work, accumulator, plan...);
  }
};

template <Config config, class MainloopT, class Epilogue, class Scheduler,
          class Consumers = TileByTile<config, MainloopT>>
struct WarpSpecializedKernel : KernelParts<MainloopT, Epilogue, Scheduler> {
  static constexpr int consumers = Consumers::threads, multipliers = MainloopT::Mma::thread_count;
  static constexpr bool trades_registers = Consumers::traded_registers > 0 && config.blocks_per_sm == 1;
  static constexpr int threads = consumers + (trades_registers ? 128 : 32);
  static constexpr int blocks_per_sm = config.blocks_per_sm;
  static constexpr bool is_compiled = WEFT_HAS_WGMMA;

  struct Storage {
    StagesAndEpilogue<typename MainloopT::Storage, Epilogue> memory;
    typename MainloopT::Ring ring;
  };

  static WEFT_DEVICE void run(const typename WarpSpecializedKernel::Params& params) {
    auto& storage = dynamic_shared<Storage>();
    const int thread = static_cast<int>(threadIdx.x);
    const int warp = __shfl_sync(~0U, thread / 32, 0);  // uniform to the compiler, or it would serialise the wgmmas
    const int sharing = params.mainloop.blocks_sharing();
    if (thread == 0) storage.ring.init(multipliers / 32, sharing);
    if (thread == 32) MainloopT::prefetch_maps(params.mainloop);
    if (sharing > 1) ptx::cluster_arrive_relaxed();
    __syncthreads();
    if (sharing > 1) ptx::cluster_wait();

    if (warp >= consumers / 32) {
      if constexpr (trades_registers) ptx::setmaxnreg_dec<504 - 2 * Consumers::traded_registers>();
      if (warp != consumers / 32 || !ptx::elect_one()) return;
      produce(params, storage, sharing);
    } else {
      if constexpr (trades_registers) ptx::setmaxnreg_inc<Consumers::traded_registers>();
      consume(params, storage, sharing, thread);
    }
  }

 private:
  static WEFT_DEVICE void produce(const typename WarpSpecializedKernel::Params& params, Storage& storage, int sharing) {
    typename MainloopT::Ring::Producer producer = {storage.ring};
    Scheduler scheduler(params.scheduler);
    bool first = true;
    for (Work work; scheduler.next(work); first = false) {
      if (first) MainloopT::prefetch(params.mainloop, storage.memory.stages, work);
      // A mainloop that can wait for the previous kernel itself does so as late as it can.
      const auto wait = [] { ptx::griddepcontrol_wait(); };
      if constexpr (requires { MainloopT::load(params.mainloop, storage.memory.stages, producer, work, wait); }) {
        MainloopT::load(params.mainloop, storage.memory.stages, producer, work, wait);
      } else {
        wait();
        MainloopT::load(params.mainloop, storage.memory.stages, producer, work);
      }
    }
    // Any earlier, and the next kernel's prefetches would compete with these loads.
    ptx::griddepcontrol_launch_dependents();
    if (sharing > 1) producer.drain();
  }

  static WEFT_DEVICE void consume(const typename WarpSpecializedKernel::Params& params, Storage& storage, int sharing,
                                  int thread) {
    typename MainloopT::Ring::Consumer consumer = {storage.ring, sharing};
    const auto multiply = [&](const Work& work, auto& accumulator, auto meanwhile) WEFT_INLINE {
      MainloopT::multiply(params.mainloop, storage.memory.stages, consumer, work, accumulator,
                          consumers > multipliers ? thread % multipliers : thread, meanwhile);
    };
    if constexpr (plans_ahead<config, Epilogue, Scheduler> &&
                  std::is_same_v<Consumers, TileByTile<config, MainloopT>>) {
      Work work;
      if (!Scheduler(params.scheduler).next(work)) return;
      const auto plan = Epilogue::plan(params.epilogue, work, thread);
      ptx::griddepcontrol_wait();
      Epilogue epilogue(params.epilogue, storage.memory.epilogue, thread);
      Consumers::run_tile(work, epilogue, multiply, plan);
    } else {
      ptx::griddepcontrol_wait();
      Epilogue epilogue(params.epilogue, storage.memory.epilogue, thread);
      Scheduler scheduler(params.scheduler);
      Consumers::run(scheduler, consumer, epilogue, multiply);
      epilogue.finish(storage.memory.stages);
    }
  }
};

}  // namespace weft

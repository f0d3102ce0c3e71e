// The kernel in which every warp both loads and multiplies.
#pragma once

#include "../atoms/ptx/control.hpp"
#include "kernel.hpp"

namespace weft {

template <Config config, class MainloopT, class Epilogue, class Scheduler>
struct MultistageKernel : KernelParts<MainloopT, Epilogue, Scheduler> {
  static constexpr int threads = MainloopT::Mma::thread_count;
  // On sm_75 floats and doubles wait in registers, and one block's stages fill the SM anyway.
  static constexpr int blocks_per_sm = WEFT_SM == 75 && bits_of(config.math) >= 32 ? 1 : config.blocks_per_sm;
  static constexpr bool is_compiled = MainloopT::is_compiled;

  using Storage = StagesAndEpilogue<typename MainloopT::Storage, Epilogue>;

  static WEFT_DEVICE void run(const typename MultistageKernel::Params& params) {
    auto& storage = dynamic_shared<Storage>();
    const int thread = static_cast<int>(threadIdx.x);
    Scheduler scheduler(params.scheduler);
    Work work;
    bool busy = scheduler.next(work);
    // A large tile takes too long for its first loads to matter.
    if constexpr (WEFT_SM >= 90 && config.tile.m * config.tile.n < 128 * 128 &&
                  requires { MainloopT::prefetch(params.mainloop, work); }) {
      launch_dependents_early();
      if (busy) MainloopT::prefetch(params.mainloop, work);
    }
    const auto await_previous_kernel = [] {
      ptx::griddepcontrol_wait();
      ptx::griddepcontrol_launch_dependents();
    };
    const auto compute = [&](const auto&... plan) WEFT_INLINE {
      Tensor accumulator = MainloopT::Mma::make_accumulator(Shape<Int<config.tile.m>, Int<config.tile.n>>{});
      MainloopT::multiply(params.mainloop, storage.stages, work, accumulator, ptx::opaque(thread));
      Epilogue(params.epilogue, storage.epilogue, ptx::opaque(thread)).store(work, accumulator, plan...);
    };
    if (!plans_ahead<config, Epilogue, Scheduler> || !busy) await_previous_kernel();
    while (busy) {
      if constexpr (plans_ahead<config, Epilogue, Scheduler>) {
        const auto plan = Epilogue::plan(params.epilogue, work, ptx::opaque(thread));
        await_previous_kernel();
        compute(plan);
      } else {
        compute();
      }
      busy = scheduler.next(work);
      if (busy) __syncthreads();  // the epilogue has left the stages
    }
  }
};

}  // namespace weft

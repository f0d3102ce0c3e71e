// What all GEMM kernels share: the entry point, and how it is launched.
//
// A kernel is a struct with `threads`, `blocks_per_sm`, `is_compiled`, Params, make_params, Storage and run.
#pragma once

#include "../atoms/ptx/control.hpp"
#include "../atoms/relaunch.hpp"
#include "../tensor/tensor.hpp"
#include "launch_context.hpp"
#include "scheduler.hpp"

namespace weft {

template <class MainloopT, class Epilogue, class Scheduler>
struct KernelParts {
  struct Params {
    typename MainloopT::Params mainloop;
    typename Epilogue::Params epilogue;
    typename Scheduler::Params scheduler;
  };
  // `extra` is for the epilogue.
  template <class... Extra>
  static Params make_params(const Problem& problem, const Dealing& dealing, const typename Scheduler::Params& schedule,
                            void* workspace, Where where, const Extra&... extra) {
    return {MainloopT::make_params(problem, dealing, where),
            Epilogue::make_params(problem, dealing, workspace, where, extra...), schedule};
  }
};

template <class Stages, class Epilogue, bool = Epilogue::reuses_stages>
struct StagesAndEpilogue {
  Stages stages;
  typename Epilogue::Storage epilogue;
};
template <class Stages, class Epilogue>
struct StagesAndEpilogue<Stages, Epilogue, true> {
  union {
    Stages stages;
    typename Epilogue::Storage epilogue;
  };
};

// Whether the epilogue's plan is made while the previous kernel runs. A large tile has no registers to keep it in, and
// another scheduler might read memory.
template <Config config, class Epilogue, class Scheduler>
inline constexpr bool plans_ahead =
    std::is_same_v<Scheduler, TileScheduler> && requires { typename Epilogue::Plan; } &&
    config.tile.m * config.tile.n <=
        (config.mainloop == Mainloop::multistage || is_promoted(config.math) ? 64 * 64 : 128 * 128);

// Before its own wait, a kernel lets the next one start only if it is small: several larger ones would pile up, and get
// uneven shares of the SMs.
WEFT_DEVICE void launch_dependents_early() {
  constexpr int few_blocks = 16;
  if (gridDim.x <= few_blocks) ptx::griddepcontrol_launch_dependents();
}

// Built for an architecture that cannot run it, a kernel is empty and allows one thread, which the host can see.
template <class Kernel>
__global__ void __launch_bounds__(Kernel::is_compiled ? Kernel::threads : 1, Kernel::blocks_per_sm)
    gemm_entry([[maybe_unused]] const __grid_constant__ typename Kernel::Params params) {
  if constexpr (Kernel::is_compiled) Kernel::run(params);
}

// For kernels with no scheduler and no dynamic shared memory.
template <class Kernel>
void launch_threads(int64_t count, const typename Kernel::Params& params, const LaunchContext& context) {
  const auto blocks = static_cast<unsigned>(ceil_div(count, Kernel::threads));
  relaunch<gemm_entry<Kernel>>(
      {dim3(blocks), dim3(Kernel::threads), 0, context.stream, dim3(1), context.overlaps, context.where}, params);
}

template <Config config, class Kernel, class... Extra>
void launch_gemm(const Problem& problem, const Dealing& dealing, const LaunchContext& context, const Extra&... extra) {
  const Schedule schedule = make_schedule(problem, config.tile, dealing);
  relaunch<gemm_entry<Kernel>>(
      {dim3(schedule.blocks()), dim3(Kernel::threads), sizeof(typename Kernel::Storage), context.stream,
       dim3(dealing.cluster_size()), context.overlaps, context.where},
      Kernel::make_params(problem, dealing, schedule, context.workspace, context.where, extra...));
}

}  // namespace weft

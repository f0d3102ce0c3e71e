// From a Config to its kernel.
#pragma once

#include "epilogue_direct.hpp"
#include "epilogue_warp.hpp"
#include "kernel_hopper.hpp"
#include "kernel_multistage.hpp"
#include "mainloop_multistage.hpp"
#include "mainloop_tma.hpp"

namespace weft {

// Throughout, `config` has been through with_defaults.
template <Config config, class Formats>
using MainloopFor = std::conditional_t<config.mainloop == Mainloop::multistage, MultistageMainloop<config, Formats>,
                                       TmaMainloop<config, Formats>>;

template <Config config, class Loop, class Epilogue, class Scheduler>
using KernelOf =
    std::conditional_t<config.mainloop == Mainloop::multistage, MultistageKernel<config, Loop, Epilogue, Scheduler>,
                       WarpSpecializedKernel<config, Loop, Epilogue, Scheduler>>;

// The formats of a kernel that takes A through registers, or else `Otherwise`.
template <Config config, class Otherwise>
using FormatsOr =
    std::conditional_t<config.a_in_registers,
                       Formats<OneOf<std::conditional_t<config.math == Math::tf32, OfType<tf32>, OfTypes<float, bf16>>>,
                               EitherMajor, OneOf<OfMajor<Major::k>>>,
                       Otherwise>;

namespace detail {

template <Config config, class Types, class Scheduler, class Loop>
auto assemble() {
  using Mma = typename Loop::Mma;
  if constexpr (config.persistent) {
    return KernelOf<config, Loop, WarpEpilogue<config, Mma, Types>, Scheduler>{};
  } else if constexpr (config.math == Math::fma || config.math == Math::f64) {
    return KernelOf<config, Loop, DirectEpilogue<config, Mma, Types>, Scheduler>{};
  } else {
    constexpr int threads = Mma::thread_count,
                  bytes = sizeof(typename Loop::Storage) + sizeof(SumInbox<threads, config.tile.m, config.tile.n>);
    constexpr bool has_inbox =
        std::is_same_v<Scheduler, TileScheduler> && config.math == Math::half &&
        config.tile.m * config.tile.n <= 2048 && threads >= 128 &&
        (round_up(bytes, 1024) + 2048) * config.blocks_per_sm <=
            (config.mainloop == Mainloop::tma_wgmma ? most_shared_bytes + 1024 : 64 * 1024 * config.blocks_per_sm);
    return KernelOf<config, Loop,
                    BlockEpilogue<config, Mma, Types, takes_transposed(config), OutputWriter<Types>, has_inbox>,
                    Scheduler>{};
  }
}

}  // namespace detail

// Types is the OneOf OfType of D, 16-bit ones first.
template <Config config, class Formats, class Types, class Scheduler = TileScheduler,
          class Loop = MainloopFor<config, Formats>>
using KernelFor = decltype(detail::assemble<config, Types, Scheduler, Loop>());

}  // namespace weft

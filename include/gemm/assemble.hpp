// From a Config to its kernel.
#pragma once

#include "epilogue_direct.hpp"
#include "epilogue_warp.hpp"
#include "kernel_hopper.hpp"
#include "kernel_multistage.hpp"
#include "mainloop_multistage.hpp"
#include "mainloop_tma.hpp"

namespace weft {

namespace detail {

template <Config config, class Formats, class Types, class Scheduler>
auto assemble() {
  if constexpr (config.mainloop == Mainloop::multistage) {
    using Loop = MultistageMainloop<config, Formats>;
    using Epilogue = std::conditional_t<config.math == Math::fma || config.math == Math::f64,
                                        DirectEpilogue<config, typename Loop::Mma, Types>,
                                        BlockEpilogue<config, typename Loop::Mma, Types>>;
    return MultistageKernel<config, Loop, Epilogue, Scheduler>{};
  } else {
    using Loop = TmaMainloop<config, Formats>;
    using Epilogue = std::conditional_t<config.persistent, WarpEpilogue<config, typename Loop::Mma, Types>,
                                        BlockEpilogue<config, typename Loop::Mma, Types>>;
    return WarpSpecializedKernel<config, Loop, Epilogue, Scheduler>{};
  }
}

}  // namespace detail

// `config` has been through with_defaults. Types is the OneOf OfType of D, 16-bit ones first.
template <Config config, class Formats, class Types, class Scheduler = TileScheduler>
using KernelFor = decltype(detail::assemble<config, Formats, Types, Scheduler>());

}  // namespace weft

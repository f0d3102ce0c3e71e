// A convolution's kernel is a stock one, whose mainloop gathers an operand.
#pragma once

#include "assemble.hpp"
#include "conv_multistage.hpp"
#include "conv_tma.hpp"

namespace weft {

template <Config config, class Formats>
using ConvMainloopFor = std::conditional_t<config.mainloop == Mainloop::multistage,
                                           ConvMultistageMainloop<config, Formats>, ConvTmaMainloop<config, Formats>>;

// Stock, launched as launch_gemm(product, dealing, context, gather, what else its epilogue takes...).
template <class Stock, class Loop, class Epilogue>
struct GatheringKernel : Stock {
  template <class... Extra>
  static typename Stock::Params make_params(const Problem& product, const Dealing& dealing, const Schedule& schedule,
                                            void* workspace, Where where, const Gather& gather, const Extra&... extra) {
    return {Loop::make_params(product, dealing, where, gather),
            Epilogue::make_params(product, dealing, workspace, where, extra...), schedule};
  }
};

namespace detail {

template <class Stock, class Loop, class Epilogue, class Scheduler>
GatheringKernel<Stock, Loop, Epilogue> gathering(const KernelParts<Loop, Epilogue, Scheduler>&);

}  // namespace detail

template <class Stock>
using ConvKernel = decltype(detail::gathering<Stock>(Stock{}));

// Types is the OneOf OfType of the result. Only a kernel that is not persistent takes phases.
template <Config config, class Formats, class Types, class Scheduler = TileScheduler>
void launch_conv(const LoweredConv& lowered, Dealing dealing, const LaunchContext& context) {
  using Loop = ConvMainloopFor<config, Formats>;
  using Mma = typename Loop::Mma;
  using Epilogue = std::conditional_t<config.persistent, WarpEpilogue<config, Mma, Types>,
                                      BlockEpilogue<config, Mma, Types, false, PhasedWriter<Types>>>;
  using Kernel = ConvKernel<KernelOf<config, Loop, Epilogue, Scheduler>>;
  if constexpr (config.persistent) {
    launch_gemm<config, Kernel>(lowered.product, dealing, context, lowered.gather);
  } else {
    struct {
      PhasedOutput fusion;
    } const call = {PhasedOutput::of<Types>(lowered.product, lowered.gather)};
    dealing.global_pieces *= lowered.gather.phase_count;
    launch_gemm<config, Kernel>(lowered.product, dealing, context, lowered.gather, call);
  }
}

}  // namespace weft

// A convolution's kernel is a stock one, whose mainloop gathers an operand.
#pragma once

#include "assemble.hpp"
#include "conv_multistage.hpp"
#include "conv_tma.hpp"

namespace weft {

template <Config config, class Formats, bool TakesPhases = false>
using ConvMainloopFor =
    std::conditional_t<config.mainloop == Mainloop::multistage, ConvMultistageMainloop<config, Formats>,
                       ConvTmaMainloop<config, Formats, TakesPhases>>;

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

template <Config config, class Mma, class Types>
struct PhasedWarpEpilogue : WarpEpilogue<config, Mma, Types, PhasedScatter> {
  using Stock = WarpEpilogue<config, Mma, Types, PhasedScatter>;
  using Stock::Stock;

  static auto make_params(const Problem& product, const Dealing& /*dealing*/, void* workspace, Where where,
                          const Gather& gather) {
    typename Stock::Params params = Stock::make_params(product, {}, workspace, where);
    params.scatter = {gather};
    return params;
  }
};

// Types is the OneOf OfType of the result. A persistent kernel takes phases only with PhaseScheduler, and then needs
// what WarpEpilogue's Scatter does.
template <Config config, class Formats, class Types, class Scheduler = TileScheduler>
void launch_conv(const LoweredConv& lowered, Dealing dealing, const LaunchContext& context) {
  constexpr bool scatters = std::is_same_v<Scheduler, PhaseScheduler>;
  using Loop = ConvMainloopFor<config, Formats, scatters || !config.persistent>;
  using Mma = typename Loop::Mma;
  const Gather& gather = lowered.gather;
  dealing.global_pieces *= gather.phase_count;
  const auto start = [&]<class Epilogue>(std::type_identity<Epilogue>, const auto&... extra) {
    launch_gemm<config, ConvKernel<KernelOf<config, Loop, Epilogue, Scheduler>>>(lowered.product, dealing, context,
                                                                                 gather, extra...);
  };
  if constexpr (scatters) {
    start(std::type_identity<PhasedWarpEpilogue<config, Mma, Types>>{}, gather);
  } else if constexpr (config.persistent) {
    start(std::type_identity<WarpEpilogue<config, Mma, Types>>{});
  } else {
    struct {
      PhasedOutput fusion;
    } const call = {PhasedOutput::of<Types>(lowered.product, gather)};
    start(std::type_identity<BlockEpilogue<config, Mma, Types, false, PhasedWriter<Types>>>{}, call);
  }
}

}  // namespace weft

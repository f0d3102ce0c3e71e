// A grouped GEMM's kernel is a stock one, with its own scheduler and with adapters round the other pieces.
#pragma once

#include "assemble.hpp"
#include "grouped_epilogue.hpp"
#include "grouped_mainloops.hpp"
#include "grouped_scheduler.hpp"

namespace weft {

// Even a narrow tile needs the producer's registers, for the place in the groups.
template <Config config, class Loop>
struct GroupedConsumers : TileByTile<config, Loop> {
  static constexpr int traded_registers = 232;
};

// `products` is a list of at most products_per_launch, or with groups.ends one that is ragged. D is row-major.
template <Config config, class Formats, class Types>
void launch_grouped_gemm(std::span<const Problem> products, const Groups& groups, int most_blocks,
                         const LaunchContext& context) {
  constexpr bool hopper = config.mainloop == Mainloop::tma_wgmma;
  using Loop = std::conditional_t<hopper, GroupedTmaMainloop<config, Formats>,
                                  std::conditional_t<config.math == Math::fp8, GroupedFmaMainloop<config>,
                                                     GroupedMultistageMainloop<config, Formats>>>;
  using Stock = std::conditional_t<hopper, WarpEpilogue<config, typename Loop::Mma, Types>,
                                   BlockEpilogue<config, typename Loop::Mma, Types>>;
  using Epilogue = GroupedEpilogue<config, Stock>;
  using Scheduler = GroupedScheduler<config>;
  using Kernel =
      std::conditional_t<hopper,
                         WarpSpecializedKernel<config, Loop, Epilogue, Scheduler, GroupedConsumers<config, Loop>>,
                         MultistageKernel<config, Loop, Epilogue, Scheduler>>;
  typename Kernel::Params params = {};
  params.scheduler = make_grouped_schedule(products, groups, config.tile, most_blocks);
  for (size_t i = 0; i < products.size(); ++i) {
    params.mainloop.of[i] = Loop::make_params(products[i], {}, context.where);
    params.epilogue.of[i] = Stock::make_params(products[i], {}, nullptr, context.where);
  }
  relaunch<gemm_entry<Kernel>>({dim3(params.scheduler.blocks), dim3(Kernel::threads), sizeof(typename Kernel::Storage),
                                context.stream, dim3(1), context.overlaps, context.where},
                               params);
}

}  // namespace weft

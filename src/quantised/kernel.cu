// Number WEFT_KERNEL of quantised_kernels, for every format of weights.
#include <gemm/epilogue_block.hpp>
#include <gemm/kernel_hopper.hpp>
#include <gemm/kernel_multistage.hpp>
#include <gemm/quantised_epilogue.hpp>
#include <gemm/quantised_multistage.hpp>
#include <gemm/quantised_tma.hpp>

#include "kernels.hpp"

namespace weft::library {

namespace {

// As a type of its own, it keeps the epilogue from planning ahead, for which these kernels have no registers.
struct QuantisedScheduler : TileScheduler {
  WEFT_DEVICE explicit QuantisedScheduler(const Schedule& schedule) : TileScheduler(schedule) {}
};

}  // namespace

template <int Index>
void launch_quantised(const Problem& problem, const PackedWeights& weights, const Dealing& dealing, Company company,
                      const LaunchContext& context) {
  constexpr Config config = quantised_kernels[Index].config;
  constexpr bool hopper = config.mainloop == Mainloop::tma_wgmma;
  using Loop = std::conditional_t<hopper, QuantisedTmaMainloop<config>, QuantisedMultistageMainloop<config>>;
  using Outputs = OneOf<OfType<bf16>, OfType<f16>, OfType<float>>;
  using Epilogue = std::conditional_t<config.persistent, TransposingEpilogue<config, typename Loop::Mma>,
                                      BlockEpilogue<config, typename Loop::Mma, Outputs, true>>;
  using Scheduler = std::conditional_t<config.persistent, StreamKScheduler, QuantisedScheduler>;
  using Kernel = std::conditional_t<hopper, WarpSpecializedKernel<config, Loop, Epilogue, Scheduler>,
                                    MultistageKernel<config, Loop, Epilogue, Scheduler>>;
  constexpr size_t bytes = sizeof(typename Kernel::Storage), more_than_half = most_shared_bytes / 2 + 1024;
  static_assert((bytes + 1024) * config.blocks_per_sm <= most_shared_bytes + 1024);
  const Schedule schedule = make_schedule(problem, config.tile, dealing);
  typename Kernel::Params params = {Loop::make_params(problem, weights, dealing, context.where),
                                    Epilogue::make_params(problem, dealing, context.workspace, context.where),
                                    schedule};
  // With a long ring, a block that has an SM to itself would starve those that share one, and they finish last.
  if constexpr (hopper) {
    if (company == Company::own_blocks && params.mainloop.stages > 5) params.mainloop.stages = 5;
  }
  relaunch<gemm_entry<Kernel>>({dim3(schedule.blocks()), dim3(Kernel::threads),
                                company == Company::none && bytes < more_than_half ? more_than_half : bytes,
                                context.stream, dim3(dealing.cluster_size()), context.overlaps, context.where},
                               params);
}

template void launch_quantised<WEFT_KERNEL>(const Problem&, const PackedWeights&, const Dealing&, Company,
                                            const LaunchContext&);

}  // namespace weft::library

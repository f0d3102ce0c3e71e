// Builds and starts the kernels of a list.
#pragma once

#include <gemm/fusion_kernel.hpp>

#include "../formats.hpp"
#include "program.hpp"

namespace weft::library {

// Teams take turns in a persistent kernel if a tile fits in their registers, and the smallest kernels get more
// registers.
constexpr Config for_fusion(Config config) {
  if (config.persistent && config.tile.n <= 192) config.warps.m = 4;
  if (config.blocks_per_sm > 3) config.blocks_per_sm = 3;
  return config;
}

template <int Index>
void launch_fused(const Problem& problem, const Choice& choice, const StandardFusion& fusion,
                  const LaunchContext& context) {
  constexpr Config config = with_room_for<for_fusion(catalogue[Index]), StandardProgram>(false);
  using Scheduler = std::conditional_t<has_stream_k(config), StreamKScheduler, TileScheduler>;
  using Kernel = FusedKernelFor<config, FormatsOf<Math::half>, StandardProgram, Scheduler>;
  static_assert(sizeof(typename Kernel::Storage) <= (config.persistent ? most_shared_bytes : shared_bytes(config)));
  const FusedCall<StandardProgram> call({fusion.activation}, problem, fusion.operands, fusion.gated, choice.swapped);
  launch_gemm<config, Kernel>(choice.swapped ? problem.swapped() : problem, choice.dealing, context, call);
}

template <int... Kernel>
void launch_among(FusedKernels<Kernel...> /*kernels*/, const Problem& problem, const Choice& choice,
                  const StandardFusion& fusion, const LaunchContext& context) {
  ((choice.kernel == Kernel ? launch_fused<Kernel>(problem, choice, fusion, context) : void()), ...);
}

}  // namespace weft::library

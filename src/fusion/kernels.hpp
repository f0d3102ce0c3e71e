// The kernels of the catalogue that are also built with StandardProgram.
#pragma once

#include <gemm/choice.hpp>
#include <gemm/fusion_checks.hpp>
#include <gemm/fusion_library.hpp>
#include <gemm/launch_context.hpp>

namespace weft::library {

// In the order of StandardProgram's ports.
struct StandardFusion {
  enum Name : std::uint8_t { d, residual, row_bias, column_bias, count };
  FusionOperand operands[count];
  Activation activation;
  bool gated;
};

// The catalogue's first 16-bit kernel of that kind.
constexpr int kernel_like(const Config& like) {
  for (int i = 0; i < catalogue_size; ++i) {
    const Config& config = catalogue[i];
    if (config.math == Math::half && config.mainloop == like.mainloop && config.persistent == like.persistent &&
        config.aligned == like.aligned && config.blocks_per_sm == like.blocks_per_sm && config.tile.m == like.tile.m &&
        config.tile.n == like.tile.n)
      return i;
  }
  throw Error("the catalogue has no such kernel");
}

template <int... Kernel>
struct FusedKernels {
  static constexpr uint64_t mask = ((uint64_t{1} << Kernel) | ...);
};

inline constexpr int widest_kernel = kernel_like(detail::persistent({128, 256, 64}));

// Two lists, which compile side by side. The last two kernels take any problem, on any GPU, with no workspace.
using PersistentFused = FusedKernels<widest_kernel, kernel_like(detail::persistent({128, 192, 64})),
                                     kernel_like(detail::persistent({128, 128, 64}))>;
using OneTileFused =
    FusedKernels<kernel_like(detail::one_tile({64, 128, 64}, 2)), kernel_like(detail::one_tile({64, 64, 128}, 1)),
                 kernel_like(detail::one_tile({64, 16, 128}, 2)),
                 kernel_like(detail::multistage({128, 128, 32}, 4, true, 1)),
                 kernel_like(detail::multistage({32, 32, 64}, 4, true, 4)),
                 kernel_like(detail::multistage({32, 32, 64}, 2, false, 3))>;

void launch_fused_persistent(const Problem& problem, const Choice& choice, const StandardFusion& fusion,
                             const LaunchContext& context);
void launch_fused_one_tile(const Problem& problem, const Choice& choice, const StandardFusion& fusion,
                           const LaunchContext& context);
void launch_fused_sum(const Problem& problem, const AnyMatrix& pieces, int count, const StandardFusion& fusion,
                      const LaunchContext& context);

}  // namespace weft::library

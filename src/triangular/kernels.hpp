// The precompiled kernels for the triangular routines.
#pragma once

#include <gemm/catalogue.hpp>
#include <gemm/launch_context.hpp>
#include <gemm/triangular_schedule.hpp>
#include <span>

namespace weft::library {

struct TileKernel {
  Config config;
  // Nanoseconds of an H100's SM for a whole square: for each of k, and besides.
  float step, square;
};

inline constexpr TileKernel tile_kernels[] = {
    {detail::persistent({128, 128, 64}), 7, 900},
    {detail::persistent({128, 128, 32}, Math::tf32), 12, 900},
    {detail::persistent({128, 128, 32}, Math::bf16x3), 29, 900},
    {detail::multistage({128, 128, 16}, 3, true, 1, {4, 2}, Math::fma), 88, 2100},
    {detail::multistage({128, 64, 16}, 3, true, 2, {2, 2}, Math::f64), 75, 4000},
    {detail::multistage({128, 128, 32}, 3, true, 1, {2, 4}, Math::f64), 70, 12000},
};

template <int Index>
void launch_tiles(const Problem& problem, const TriangularSchedule& schedule, const BandOfSums& band,
                  const LaunchContext& context);

void launch_expansions(std::span<const Expansion> expansions, const LaunchContext& context);
void launch_band(const Problem& problem, const Structure& structure, const BandOfSums& band,
                 const LaunchContext& context);
void launch_fma(const Problem& problem, const Structure& structure, FmaJob job, int most_blocks,
                const LaunchContext& context);

}  // namespace weft::library

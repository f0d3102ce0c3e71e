// The precompiled kernels for packed weights. A tile is (columns of the weights, rows of the activations, k).
#pragma once

#include <gemm/launch_context.hpp>
#include <gemm/quantised_format.hpp>
#include <gemm/schedule.hpp>
#include <iterator>

namespace weft::library {

struct QuantisedKernel {
  Config config;
  float microseconds;  // that a k-tile of 4-bit weights takes an H100's SM
};

constexpr Config quantised_wgmma(Dims tile, int stages, int blocks_per_sm, bool persistent = false) {
  return {Mainloop::tma_wgmma, tile, stages, {tile.m / packing::strip_columns, 1}, 1, persistent, true, blocks_per_sm};
}

// The last one runs on every GPU, and takes the activations as they are.
inline constexpr QuantisedKernel quantised_kernels[] = {
    {quantised_wgmma({64, 16, 128}, 5, 3), 0.22F},
    {quantised_wgmma({128, 16, 128}, 5, 2), 0.335F},
    {quantised_wgmma({128, 32, 128}, 4, 2), 0.36F},
    {quantised_wgmma({64, 64, 128}, 4, 2), 0.28F},
    {quantised_wgmma({128, 64, 128}, 3, 2), 0.44F},
    {quantised_wgmma({128, 128, 128}, 4, 1), 0.66F},
    {quantised_wgmma({128, 256, 64}, 4, 1, true), 0.63F},
    {{Mainloop::multistage, {64, 32, 128}, 2, {4, 1}, 1, false, false, 3}, 0},
};
inline constexpr int quantised_fallback = std::size(quantised_kernels) - 1,
                     quantised_persistent = quantised_fallback - 1;

// Who may share a block's SM: nobody, the next kernel, or other blocks of its own.
enum class Company : std::uint8_t { none, next_kernel, own_blocks };

// In `problem`, B is the activations.
template <int Index>
void launch_quantised(const Problem& problem, const PackedWeights& weights, const Dealing& dealing, Company company,
                      const LaunchContext& context);

}  // namespace weft::library

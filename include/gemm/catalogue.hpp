// The kernels in the precompiled library. Plain C++.
#pragma once

#include "config.hpp"

namespace weft {

namespace detail {

constexpr Config persistent(Dims tile) { return with_defaults({.tile = tile}, 2); }
constexpr Config one_tile(Dims tile, int blocks_per_sm) {
  return with_defaults({.tile = tile, .persistent = false, .blocks_per_sm = blocks_per_sm}, 2);
}
constexpr Config multistage(Dims tile, int stages, bool aligned, int blocks_per_sm, Dims warps = {}) {
  return with_defaults({Mainloop::multistage, tile, stages, warps, 1, false, aligned, blocks_per_sm}, 2);
}

}  // namespace detail

// For f16 and bf16. The tiny kernel, which has no Config, follows them.
// clang-format off
inline constexpr Config catalogue[] = {
    detail::persistent({128, 256, 64}),
    detail::persistent({128, 192, 64}),
    detail::persistent({128, 160, 64}),
    detail::persistent({128, 128, 64}),
    detail::persistent({128, 96, 64}),
    detail::persistent({128, 64, 64}),
    detail::persistent({64, 128, 128}),
    detail::persistent({64, 96, 128}),
    detail::one_tile({128, 128, 64}, 1),
    detail::one_tile({64, 128, 64}, 2),
    detail::one_tile({64, 64, 128}, 1),
    detail::one_tile({64, 64, 64}, 2),
    detail::one_tile({64, 32, 128}, 1),
    detail::one_tile({64, 32, 128}, 2),
    detail::one_tile({64, 16, 128}, 2),
    detail::multistage({128, 256, 64}, 3, true, 1),
    detail::multistage({128, 128, 32}, 4, true, 1, {2, 4}),
    detail::multistage({64, 64, 32}, 4, true, 4),
    detail::multistage({32, 32, 64}, 4, true, 4),
    detail::multistage({32, 32, 32}, 2, true, 16, {1, 1}),
    detail::multistage({16, 16, 32}, 2, true, 24, {1, 1}),
    detail::multistage({64, 64, 64}, 2, false, 2, {4, 2}),
    detail::multistage({64, 16, 128}, 2, false, 2, {4, 2}),
    detail::multistage({32, 32, 128}, 2, false, 2, {2, 4}),
    detail::multistage({16, 16, 32}, 2, false, 16, {1, 1}),
};

// clang-format on
inline constexpr int catalogue_size = sizeof catalogue / sizeof catalogue[0];

// Smaller tiles fill the last wave well enough without it.
constexpr bool has_stream_k(const Config& config) { return config.persistent && config.tile.n == 256; }

// To within the kilobyte that holds the barriers.
constexpr int shared_bytes(const Config& config) {
  const Dims tile = config.tile;
  const int stages = (tile.m + tile.n) * tile.k * 2 * config.stages;
  if (config.persistent) return stages + config.warps.m * staging_bytes_per_warp + 1024;
  const int sums = tile.m * tile.n * 4;
  return (stages > sums ? stages : sums) + (config.mainloop == Mainloop::tma_wgmma ? 1024 : 0);
}

}  // namespace weft

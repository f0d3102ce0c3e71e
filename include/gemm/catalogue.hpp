// The kernels in the precompiled library. Plain C++.
#pragma once

#include "../layout/integer.hpp"
#include "multistage_sizes.hpp"

namespace weft {

namespace detail {

constexpr Config persistent(Dims tile, Math math = Math::half) { return with_defaults({.tile = tile, .math = math}); }
constexpr Config one_tile(Dims tile, int blocks_per_sm, Math math = Math::half) {
  return with_defaults({.tile = tile, .persistent = false, .blocks_per_sm = blocks_per_sm, .math = math});
}
constexpr Config through_registers(Config config, int more_stages = 0) {
  config.a_in_registers = true;
  config.stages += more_stages;
  return config;
}
constexpr Config multistage(Dims tile, int stages, bool aligned, int blocks_per_sm, Dims warps = {},
                            Math math = Math::half) {
  return with_defaults(
      {Mainloop::multistage, tile, stages, warps, 1, false, aligned, blocks_per_sm, Precision::standard, math});
}

}  // namespace detail

// Within each Math, from large tiles to small. The tiny, general and thin kernels, which have no Config, follow them.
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
    detail::one_tile({64, 48, 128}, 1),
    detail::one_tile({64, 32, 128}, 1),
    detail::one_tile({64, 32, 128}, 2),
    detail::one_tile({64, 16, 128}, 2),
    detail::multistage({128, 256, 64}, 3, true, 1),
    detail::multistage({128, 128, 32}, 4, true, 1, {2, 4}),
    detail::multistage({64, 64, 32}, 4, true, 4),
    detail::multistage({32, 32, 64}, 4, true, 4),
    detail::multistage({32, 32, 32}, 2, true, 16, {1, 1}),
    detail::multistage({16, 16, 32}, 2, true, 24, {1, 1}),
    detail::multistage({128, 64, 64}, 2, false, 2, {4, 2}),
    detail::multistage({128, 32, 64}, 2, false, 2, {8, 1}),
    detail::multistage({64, 64, 64}, 2, false, 2, {4, 2}),
    detail::multistage({64, 16, 128}, 2, false, 2, {4, 2}),
    detail::multistage({32, 32, 64}, 2, false, 3, {2, 4}),
    detail::multistage({32, 16, 32}, 2, false, 6, {2, 2}),
    detail::multistage({16, 16, 32}, 2, false, 16, {1, 1}),
    detail::persistent({128, 256, 128}, Math::fp8),
    detail::persistent({128, 128, 128}, Math::fp8),
    detail::one_tile({64, 64, 256}, 1, Math::fp8),
    detail::one_tile({64, 16, 256}, 2, Math::fp8),
    detail::multistage({128, 64, 64}, 4, true, 1, {4, 2}, Math::fp8),
    detail::persistent({128, 256, 128}, Math::fp8_fast),
    detail::persistent({128, 256, 128}, Math::int8),
    detail::persistent({128, 128, 128}, Math::int8),
    detail::one_tile({64, 64, 256}, 1, Math::int8),
    detail::one_tile({64, 16, 256}, 2, Math::int8),
    detail::multistage({128, 128, 64}, 4, true, 1, {2, 4}, Math::int8),
    detail::multistage({64, 128, 256}, 4, true, 2, {1, 4}, Math::int4),
    detail::multistage({16, 64, 512}, 4, true, 2, {1, 4}, Math::int4),
    detail::through_registers(detail::persistent({128, 256, 32}, Math::tf32)),
    detail::through_registers(detail::persistent({128, 128, 32}, Math::tf32)),
    detail::through_registers(detail::one_tile({64, 64, 32}, 2, Math::tf32)),
    detail::multistage({128, 128, 16}, 4, true, 1, {2, 4}, Math::tf32),
    detail::through_registers(detail::persistent({128, 128, 32}, Math::bf16x3)),
    detail::through_registers(detail::one_tile({128, 128, 32}, 1, Math::bf16x3)),
    detail::through_registers(detail::one_tile({128, 64, 32}, 1, Math::bf16x3), 2),
    detail::through_registers(detail::one_tile({64, 16, 64}, 2, Math::bf16x3), 2),
    detail::multistage({128, 64, 32}, 3, true, 1, {4, 2}, Math::bf16x3),  // too large for sm_86 and sm_89, where FMA wins
    detail::persistent({128, 256, 32}, Math::f16x2),
    detail::persistent({128, 128, 64}, Math::f16x2),
    detail::multistage({128, 256, 8}, 4, true, 1, {2, 4}, Math::fma),
    detail::multistage({128, 128, 16}, 3, true, 1, {4, 2}, Math::fma),
    detail::multistage({64, 64, 16}, 4, true, 3, {2, 2}, Math::fma),
    detail::multistage({16, 128, 32}, 3, true, 3, {1, 4}, Math::fma),
    detail::multistage({128, 128, 32}, 3, true, 1, {2, 4}, Math::f64),
    detail::multistage({128, 64, 32}, 3, true, 1, {4, 2}, Math::f64),
    detail::multistage({128, 64, 16}, 3, true, 2, {2, 2}, Math::f64),
    detail::multistage({64, 64, 16}, 3, true, 3, {2, 2}, Math::f64),
};
// clang-format on

inline constexpr int catalogue_size = sizeof catalogue / sizeof catalogue[0];
inline constexpr int tiny_kernel = catalogue_size, general_kernel = tiny_kernel + 1, thin_kernel = general_kernel + 1;
inline constexpr int kernel_total = thin_kernel + 1;

// Smaller tiles fill the last wave well enough without it.
constexpr bool has_stream_k(const Config& config) {
  if (config.math == Math::fma) return config.tile.n == 256;
  if (config.math == Math::f64) return config.tile.n == 128;
  return config.persistent && config.tile.n == 256 && !is_promoted(config.math);
}

// Smaller stages are loaded too often for the slower loop that spares tiles at the edge their zeros.
constexpr bool trims_edges(const Config& config) {
  return config.mainloop == Mainloop::tma_wgmma && wgmma_stage_bytes(config) >= 28 << 10;
}

// To within the kilobyte that holds the barriers.
constexpr int shared_bytes(const Config& config) {
  const Dims tile = config.tile;
  const auto side = [&](int rows) { return round_up(stage_bytes(config, rows) * config.stages, 1024); };
  const int stages =
      config.mainloop == Mainloop::tma_wgmma ? wgmma_stage_bytes(config) * config.stages : side(tile.m) + side(tile.n);
  if (config.persistent) return stages + config.warps.m * staging_bytes_per_warp + 1024;
  const int sums = tile.m * tile.n * bytes_of(sum_type(config.math));
  return (stages > sums ? stages : sums) + (config.mainloop == Mainloop::tma_wgmma ? 1024 : 0);
}

// A kernel is left empty for an architecture whose GPUs lack the shared memory.
constexpr bool has_room(const Config& config, int sm) {
  return shared_bytes(config) <= 1024 * (sm < 80 ? 64 : sm < 90 ? 163 : sm < 120 ? 227 : 99);
}

}  // namespace weft

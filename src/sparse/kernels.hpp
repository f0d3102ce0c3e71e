// The precompiled kernels for a sparse A.
#pragma once

#include <gemm/launch_context.hpp>
#include <gemm/schedule.hpp>
#include <iterator>

namespace weft::library {

enum class SparseKind : std::uint8_t {
  by_rows,     // persistent wgmma, for a row-major D, or for any D of integers
  by_columns,  // the same for a column-major D that TMA can store: 16-bit, aligned, and with no C
  one_tile,    // wgmma for any D; a cluster may cut K
  multistage,  // mma.sync, from sm_80
  fma,         // any GPU, and B as it is
};

struct SparseKernel {
  SparseKind kind;
  Config config;
  float microseconds;  // that a k-tile takes an H100's SM
};

constexpr SparseKernel sparse_wgmma(SparseKind kind, Math math, Dims tile, int stages, int blocks_per_sm,
                                    float microseconds) {
  const bool persistent = kind != SparseKind::one_tile;
  return {kind,
          with_defaults(
              {.tile = tile, .stages = stages, .persistent = persistent, .blocks_per_sm = blocks_per_sm, .math = math}),
          microseconds};
}
constexpr SparseKernel sparse_portable(SparseKind kind, Math math, Dims tile, Dims warps) {
  return {kind,
          with_defaults({.mainloop = Mainloop::multistage, .tile = tile, .stages = 3, .warps = warps, .math = math}),
          0};
}

// clang-format off
inline constexpr SparseKernel sparse_kernels[] = {
    sparse_wgmma(SparseKind::by_rows, Math::half, {128, 256, 64}, 4, 1, 0.44F),
    sparse_wgmma(SparseKind::by_columns, Math::half, {128, 256, 64}, 4, 1, 0.44F),
    sparse_wgmma(SparseKind::one_tile, Math::half, {128, 128, 128}, 4, 1, 0.6F),
    sparse_wgmma(SparseKind::one_tile, Math::half, {128, 64, 128}, 3, 2, 0.45F),
    sparse_wgmma(SparseKind::one_tile, Math::half, {64, 32, 128}, 4, 3, 0.21F),
    sparse_wgmma(SparseKind::one_tile, Math::half, {64, 16, 128}, 5, 3, 0.2F),
    sparse_portable(SparseKind::multistage, Math::half, {128, 128, 64}, {2, 4}),
    sparse_portable(SparseKind::fma, Math::half, {16, 16, 64}, {2, 2}),
    sparse_wgmma(SparseKind::by_rows, Math::int8, {128, 256, 128}, 4, 1, 0.44F),
    sparse_wgmma(SparseKind::one_tile, Math::int8, {128, 128, 256}, 4, 1, 0.6F),
    sparse_wgmma(SparseKind::one_tile, Math::int8, {128, 64, 256}, 3, 2, 0.45F),
    sparse_wgmma(SparseKind::one_tile, Math::int8, {64, 16, 256}, 5, 3, 0.2F),
    sparse_portable(SparseKind::multistage, Math::int8, {128, 128, 128}, {2, 4}),
    sparse_portable(SparseKind::fma, Math::int8, {16, 16, 128}, {2, 2}),
};
// clang-format on
inline constexpr int sparse_kernel_count = std::size(sparse_kernels);

// `problem` is as sparse_mainloops.hpp says.
template <int Index>
void launch_sparse_kernel(const Problem& problem, const Dealing& dealing, const LaunchContext& context);
void launch_sparse(int kernel, const Problem& problem, const Dealing& dealing, const LaunchContext& context);

}  // namespace weft::library

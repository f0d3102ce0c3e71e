// The kernel that takes what no other can without workspace: fp8, integers, doubles and complex numbers, in any order,
// at any address, on any GPU. A warp computes 8 x 16 sums by FMA, so it also suits batches of tiny problems.
#pragma once

#include <cuda_fp8.h>

#include "../atoms/ptx/control.hpp"
#include "kernel.hpp"
#include "output.hpp"
#include "real_view.hpp"

namespace weft {

// Stored is as for RealView::Reader, and Types is the OneOf OfType of D.
template <class Stored, class Types>
struct GeneralKernel {
  static constexpr int warps = 4, threads = 32 * warps, blocks_per_sm = 4;
  static constexpr bool is_compiled = true;
  using Sum = typename OutputWriter<Types>::Real;
  static constexpr bool takes_fp8 = sizeof(Stored) == 1 && std::is_same_v<Sum, float>;
  using TileShape = Shape<_8, _16>;

  struct Params {
    RealView a, b;
    Scales scale_a, scale_b;
    int k;
    Output output;
    Divisor tiles_n, tiles_m;
    uint32_t tiles;
  };

  static void launch(const Problem& p, const Dealing& dealing, const LaunchContext& context) {
    const RealView a = RealView::of(p.a), b = RealView::of(p.b);
    const int tiles_m = ceil_div(a.rows, get<0>(TileShape{})), tiles_n = ceil_div(b.rows, get<1>(TileShape{}));
    const Params params = {a,
                           b,
                           Scales::of(p.scale_a, p.m),
                           Scales::of(p.scale_b, p.n),
                           p.k,
                           Output::of<Types>(p),
                           tiles_n,
                           tiles_m,
                           static_cast<uint32_t>(tiles_m * tiles_n * p.batches)};
    const int64_t count = int64_t{32} * params.tiles, allowed = int64_t{dealing.resident_blocks} * threads;
    launch_threads<GeneralKernel>(allowed > 0 && allowed < count ? allowed : count, params, context);
  }

  static WEFT_DEVICE void run(const Params& params) {
    __shared__ SharedArray<Sum, Layout<Shape<_8, _16, Int<warps>>, Stride<_16, _1, _128>>> storage;
    const int lane = static_cast<int>(threadIdx.x % 32), warp = static_cast<int>(threadIdx.x / 32);
    const Tensor staged = storage.tensor()(_, _, warp);
    const auto own = [&](const auto& tile) {
      return select<1, 0>(local_tile(tile, Shape<_2, _2>{}, make_coord(lane / 8, lane % 8)));
    };
    ptx::griddepcontrol_wait();
    ptx::griddepcontrol_launch_dependents();
    const OutputWriter<Types> writer(params.output);
    WEFT_NO_UNROLL
    for (uint32_t index = blockIdx.x * warps + warp; index < params.tiles; index += gridDim.x * warps) {
      const auto [rest, n] = params.tiles_n.divide(static_cast<int>(index));
      const auto [batch, m] = params.tiles_m.divide(rest);
      const Tensor tile = local_tile(make_identity_tensor(Shape<int, int>{}), TileShape{}, make_coord(m, n));
      copy(sums_at(params, own(tile), batch), own(staged));
      __syncwarp();
      writer.template write<32>(staged, tile(0), 0, size<0>(staged), batch, lane);
      __syncwarp();
    }
  }

 private:
  static WEFT_DEVICE auto numbers(const RealView& view, int batch) {
    return [read = view.reader<Stored>(batch), type = view.type](int row, int k) -> Sum {
      const Stored stored = read(row, k);
      if constexpr (takes_fp8) {
        return type == Type::e4m3 ? static_cast<float>(__builtin_bit_cast(e4m3, stored))
                                  : static_cast<float>(__builtin_bit_cast(e5m2, stored));
      } else if constexpr (sizeof(Stored) == 1) {
        return type == Type::s8 || type == Type::s4 ? int{static_cast<s8>(stored)} : int{stored};
      } else {
        return stored;
      }
    };
  }

  // Summing a block of K at a time serves the scales, and keeps the error of a long K down.
  template <class Coords>
  static WEFT_DEVICE auto sums_at(const Params& params, const Coords& coords, int batch) {
    Tensor sums = make_tensor<Sum>(Shape<_2, _2>{});
    clear(sums);
    WEFT_NO_UNROLL
    for (int k = 0; k < params.k; k += scale_block) {
      const Tensor block = product_by_fma<Sum>(numbers(params.a, batch), numbers(params.b, batch), coords(0), coords(3),
                                               {params.a.rows, params.b.rows}, k, min(k + scale_block, params.k));
      for_each_index(_4{}, [&](int i) {
        const auto [row, column] = coords(i);
        const int k_block = k / scale_block;
        sums(i) += takes_fp8 ? block(i) * params.scale_a(row, k_block, batch) * params.scale_b(column, k_block, batch)
                             : block(i);
      });
    }
    return sums;
  }
};

}  // namespace weft

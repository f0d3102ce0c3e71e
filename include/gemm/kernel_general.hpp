// The kernel that takes what no other can without workspace: fp8, integers, doubles and complex numbers, in any order,
// at any address, on any GPU. A warp computes 8 x 16 sums by FMA, so it also suits batches of tiny problems.
#pragma once

#include <cuda_fp8.h>

#include "../atoms/ptx/control.hpp"
#include "kernel.hpp"
#include "output.hpp"
#include "real_view.hpp"

namespace weft {

// A * B, 2 x 2 sums at a time. Stored is as for RealView::Reader.
template <class Stored, class Sum>
struct GeneralProduct {
  static constexpr bool takes_fp8 = sizeof(Stored) == 1 && std::is_same_v<Sum, float>;
  RealView a, b;
  Scales scale_a, scale_b;
  int k;

  static GeneralProduct of(const Problem& p) {
    return {RealView::of(p.a), RealView::of(p.b), Scales::of(p.scale_a, p.m), Scales::of(p.scale_b, p.n), p.k};
  }

  // Summing a block of K at a time serves the scales, and keeps the error of a long K down.
  template <class Coords>
  [[nodiscard]] WEFT_DEVICE auto sums_at(const Coords& coords, int batch, int k_from, int k_to) const {
    Tensor sums = make_tensor<Sum>(Shape<_2, _2>{});
    clear(sums);
    WEFT_NO_UNROLL
    for (int first = k_from, end = 0; first < k_to; first = end) {
      const int k_block = first / scale_block;
      end = min((k_block + 1) * scale_block, k_to);
      const Tensor block =
          product_by_fma<Sum>(numbers(a, batch), numbers(b, batch), coords(0), coords(3), {a.rows, b.rows}, first, end);
      for_each_index(_4{}, [&](int i) {
        const auto [row, column] = coords(i);
        sums(i) += takes_fp8 ? block(i) * scale_a(row, k_block, batch) * scale_b(column, k_block, batch) : block(i);
      });
    }
    return sums;
  }

 private:
  static WEFT_DEVICE auto numbers(const RealView& view, int batch) {
    return [read = view.reader<Stored>(batch)](int row, int k) -> Sum {
      [[maybe_unused]] const Type type = read.view.type;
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
};

// Types is the OneOf OfType of D.
template <class Stored, class Types>
struct GeneralKernel {
  static constexpr int warps = 4, threads = 32 * warps, blocks_per_sm = 4;
  static constexpr bool is_compiled = true;
  using Sum = typename OutputWriter<Types>::Real;
  using Product = GeneralProduct<Stored, Sum>;
  using TileShape = Shape<_8, _16>;

  struct Params {
    Product product;
    Output output;
    Divisor tiles_n, tiles_m;
    uint32_t tiles;
  };

  static void launch(const Problem& p, const Dealing& dealing, const LaunchContext& context) {
    const Product product = Product::of(p);
    const int tiles_m = ceil_div(product.a.rows, get<0>(TileShape{})),
              tiles_n = ceil_div(product.b.rows, get<1>(TileShape{}));
    const Params params = {product, Output::of<Types>(p), tiles_n, tiles_m,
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
      copy(params.product.sums_at(own(tile), batch, 0, params.product.k), own(staged));
      __syncwarp();
      writer.template write<32>(staged, tile(0), 0, size<0>(staged), batch, lane);
      __syncwarp();
    }
  }
};

}  // namespace weft

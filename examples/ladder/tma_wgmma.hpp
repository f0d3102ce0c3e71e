// Rung 13: TMA moves whole tiles, and wgmma reads them where they land. Any M, N and K whose rows are aligned.
#pragma once

#include <atoms/grid.hpp>
#include <atoms/shared_layouts.hpp>
#include <atoms/warpgroup.hpp>
#include <atoms/wgmma.hpp>

namespace weft::ladder::tma_wgmma {

using Mma = TiledMma<Wgmma<bf16, 128>>;
using TileK = Shape<_128, _64>;  // of A and of B
using TileD = Shape<_128, _128>;
using Operand = SharedLayout<bf16, Major::k, 128, 64>;
using Output = SharedLayout<bf16, Major::k, 128, 128>;

struct Storage {
  SharedArray<bf16, Operand> a, b;
  SharedArray<bf16, Output> d;
  Mbarrier arrived;
};

template <class In, class Out>
__global__ void __launch_bounds__(128)
    kernel(const __grid_constant__ In a, const __grid_constant__ In b, const __grid_constant__ Out d) {
  if constexpr (WEFT_HAS_WGMMA) {
    auto& shared = dynamic_shared<Storage>();
    const Tensor a_tiles = local_tile(a.coordinates(), TileK{}, make_coord(blockIdx.x, _));
    const Tensor b_tiles = local_tile(b.coordinates(), TileK{}, make_coord(blockIdx.y, _));
    const Tensor a_shared = make_descriptors(Mma::get_slice(threadIdx.x).partition_A(shared.a.tensor()));
    const Tensor b_shared = make_descriptors(Mma::get_slice(threadIdx.x).partition_B(shared.b.tensor()));
    Tensor accumulator = Mma::make_accumulator(TileD{});
    if (threadIdx.x == 0) shared.arrived.init(1);
    for (int k_tile = 0; k_tile < size<2>(a_tiles); ++k_tile) {
      __syncthreads();
      if (threadIdx.x == 0) {
        shared.arrived.arrive_expecting(a.bytes + b.bytes);
        copy(a.load(shared.arrived), a_tiles(_, _, k_tile), shared.a.tensor());
        copy(b.load(shared.arrived), b_tiles(_, _, k_tile), shared.b.tensor());
      }
      shared.arrived.wait(k_tile % 2);
      wgmma_begin(accumulator);
      gemm(Mma{}, a_shared, b_shared, accumulator);
      wgmma_commit();
      wgmma_wait<0>(accumulator);
    }
    TileWriter(d, shared.d.tensor()).store(accumulator, block_tile(d.coordinates(), TileD{}));
  } else {
    __trap();
  }
}

template <class A, class D>
void multiply(const A& a, const A& b, const D& d) {
  auto tma_a = make_tma_copy(a, Operand{}), tma_b = make_tma_copy(b, Operand{});
  auto tma_d = make_tma_copy(d, Output{});
  launch(kernel<decltype(tma_a), decltype(tma_d)>,
         {.grid = grid_for(d, TileD{}), .block = 128, .shared_bytes = sizeof(Storage)}, tma_a, tma_b, tma_d);
}

}  // namespace weft::ladder::tma_wgmma

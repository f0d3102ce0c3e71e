// Rung 14: one thread only loads, and two warpgroups only multiply. Blocks stay for tile after tile, in pairs that
// share their loads of B. Any M, N and K whose rows are aligned to 16 bytes.
#pragma once

#include <atoms/grid.hpp>
#include <atoms/shared_layouts.hpp>
#include <atoms/warpgroup.hpp>
#include <atoms/wgmma.hpp>

namespace weft::ladder::specialised {

constexpr int stages = 4, pair = 2;
using Mma = TiledMma<Wgmma<bf16, 256>>;  // of one warpgroup
template <int Rows, int Columns, int... Copies>
using Staged = SharedLayout<bf16, Major::k, Rows, Columns, Copies...>;
template <int Rows, int Columns>
using Tma = TmaCopy<TmaTile<bf16, Staged<Rows, Columns>>, Shape<int, int>>;

struct Params {
  Tma<128, 64> a;
  Tma<256, 64> b;
  Tma<64, 128> d;
};

struct Storage {
  SharedArray<bf16, Staged<128, 64, stages>> a;
  SharedArray<bf16, Staged<256, 64, stages>> b;
  SharedArray<bf16, Staged<64, 128, 2>> d;  // half of each warpgroup's output at a time
  Pipeline<stages> ring;
};

// body(m, n) for each of this block's tiles. They are dealt out in squares, whose operands stay in L2.
template <class Body>
WEFT_DEVICE void for_each_tile(const Params& p, Body body) {
  const auto counts = tile_counts(p.d.coordinates(), Shape<Int<128 * pair>, _256>{});
  const Tensor order = zipped_divide(make_identity_tensor(counts), Shape<_8, _8>{});
  for (int i = blockIdx.x / pair; i < size(order); i += gridDim.x / pair) {
    const auto [m, n] = order(i);
    if (elem_less(order(i), counts)) body(m * pair + blockIdx.x % pair, n);
  }
}

WEFT_DEVICE void produce(const Params& p, Storage& shared) {
  Pipeline<stages>::Producer ring = {shared.ring};
  for_each_tile(p, [&](int m, int n) {
    const Tensor a = local_tile(p.a.coordinates(), Shape<_128, _64>{}, make_coord(m, _));  // (M,K,k-tile)
    const Tensor b = local_tile(p.b.coordinates(), Shape<_256, _64>{}, make_coord(n, _));
    for (int k_tile = 0; k_tile < size<2>(a); ++k_tile) {
      const auto slot = ring.acquire(p.a.bytes + p.b.bytes);
      copy(p.a.load(slot.barrier), a(_, _, k_tile), shared.a.tensor()(_, _, slot.stage));
      copy(p.b.load(slot.barrier), b(_, _, k_tile), shared.b.tensor()(_, _, slot.stage));
    }
  });
  ring.drain();
}

WEFT_DEVICE void consume(const Params& p, Storage& shared, int group) {
  const auto mine = Mma::get_slice(thread_in_warpgroup());
  const Tensor half = local_tile(shared.a.tensor(), Shape<_64, _64>{}, make_coord(group, _0{}));
  const Tensor a = make_descriptors(mine.partition_A(half));  // (V,M,K,stage)
  const Tensor b = make_descriptors(mine.partition_B(shared.b.tensor()));
  const TileWriter writer(p.d, shared.d.tensor()(_, _, group));
  Pipeline<stages>::Consumer ring = {shared.ring, pair};
  Tensor accumulator = Mma::make_accumulator(Shape<_64, _256>{});
  for_each_tile(p, [&](int m, int n) WEFT_INLINE {
    int previous = 0;
    for (int k_tile = 0; k_tile < ceil_div(get<1>(p.a.shape), 64); ++k_tile) {
      const int stage = ring.wait();
      wgmma_begin();
      gemm(Mma{}, a(_, _, _, stage), b(_, _, _, stage), accumulator, k_tile == 0);
      wgmma_commit();
      wgmma_wait<1>();  // the batch before this one has finished with its stage
      if (k_tile > 0) ring.release(previous);
      previous = stage;
    }
    wgmma_wait<0>(accumulator);
    ring.release(previous);
    writer.store(accumulator, local_tile(p.d.coordinates(), Shape<_64, _256>{}, make_coord(2 * m + group, n)));
  });
}

static __global__ void __launch_bounds__(384, 1) kernel([[maybe_unused]] const __grid_constant__ Params p) {
#if WEFT_HAS_WGMMA
  auto& shared = dynamic_shared<Storage>();
  if (threadIdx.x == 0) shared.ring.init(8, pair);
  ptx::cluster_sync();
  if (const int group = warpgroup_index(); group < 2) {
    ptx::setmaxnreg_inc<232>();
    consume(p, shared, group);
  } else {
    ptx::setmaxnreg_dec<40>();
    if (elect_in_warpgroup()) produce(p, shared);
  }
#else
  __trap();
#endif
}

template <class A, class D>
void multiply(const A& a, const A& b, const D& d) {
  const unsigned blocks = multiprocessor_count() / pair * pair;
  launch(kernel, {.grid = blocks, .block = 384, .shared_bytes = sizeof(Storage), .cluster = pair},
         {make_tma_copy(a, Staged<128, 64>{}), make_tma_copy(b, Staged<256, 64>{}, pair),
          make_tma_copy(d, Staged<64, 128>{})});
}

}  // namespace weft::ladder::specialised

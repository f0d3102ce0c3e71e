// Fused attention, forward: O = softmax(Q K' / sqrt(d)) V, in bf16, on Hopper. The scores never leave the registers.
//
// A block takes 128 queries at a time. One thread streams K and V through shared memory. Two warpgroups have 64
// queries each, and take turns at the tensor cores, so that one's softmax runs during the other's products.
#pragma once

#include <atoms/chain.hpp>
#include <atoms/grid.hpp>
#include <atoms/ptx/exp2.hpp>
#include <atoms/rows.hpp>
#include <atoms/shared_layouts.hpp>
#include <atoms/warpgroup.hpp>
#include <atoms/wgmma.hpp>
#include <cmath>

namespace weft::examples {

// A softmax over rows that arrive a tile at a time. Sums are kept relative to the largest score so far.
template <class Mma>
struct OnlineSoftmax {
  using PerRow = decltype(make_tensor<float>(_2{}));  // a thread has two rows of a wgmma's accumulator
  float scale;                                        // from a score to a power of two
  PerRow largest, sum, correction;

  WEFT_DEVICE explicit OnlineSoftmax(float scale) : scale(scale) {
    fill(largest, -INFINITY);
    clear(sum);
  }

  // Turns scores into weights, and notes by how much those of earlier tiles must shrink.
  template <class Scores>
  WEFT_DEVICE void weigh(Scores& scores) {
    const PerRow in_tile = reduce_rows(Mma{}, scores, -INFINITY, Max{});
    const Tensor rows = row_view(Mma{}, scores);
    for_each_index(size<0>(rows), [&](int row) {
      const float top = Max{}(largest(row), in_tile(row) * scale);
      correction(row) = ptx::exp2(largest(row) - top);
      largest(row) = top;
      transform(rows(row, _), rows(row, _), [&](float score) { return ptx::exp2(score * scale - top); });
      sum(row) = reduce(rows(row, _), sum(row) * correction(row), Plus{});
    });
  }

  // Until now each thread has summed only its own columns.
  WEFT_DEVICE PerRow normaliser() {
    reduce_across_threads(Mma{}, sum, Plus{});
    transform(sum, sum, [](float total) { return __fdividef(1, total); });
    return sum;
  }
};

template <int D>
struct Attention {
  static constexpr int groups = 2, queries = 64 * groups, keys = queries, stages = 2;
  using QueryTile = Shape<_64, Int<D>>;  // of one warpgroup
  using KeyTile = Shape<Int<keys>, Int<D>>;
  using ScoreTile = Shape<_64, Int<keys>>;
  using QK = TiledMma<Wgmma<bf16, keys>>;
  using PV = TiledMma<Wgmma<bf16, D, OperandA::registers>>;

  template <int Rows, int... Copies>
  using Staged = SharedLayout<bf16, Major::k, Rows, D, Copies...>;
  template <int Rows>
  using Tma = TmaCopy<TmaTile<bf16, Staged<Rows>>, Shape<int, Int<D>, int, int>>;

  struct Params {
    Tma<64> q, o;
    Tma<keys> k, v;
    Shape<int, int, int> units;  // (tiles or pairs of tiles, heads, batch)
    int length;
    bool causal;
    float scale;
  };

  struct Storage {
    SharedArray<bf16, Staged<64, groups>> q, o;
    SharedArray<bf16, Staged<keys, stages>> k, v;
    Pipeline<1> q_ring;
    Pipeline<stages> k_ring, v_ring;
  };

  struct Work {
    int tile, head, batch, key_tiles;

    // One tile of this head's Q, K, V or O.
    template <class Copy, class TileShape>
    WEFT_DEVICE auto of(const Copy& tma, TileShape shape, int index) const {
      return local_tile(tma.coordinates(), shape, make_coord(index, _0{}, head, batch));
    }
  };

  // Under a causal mask later queries see more keys. So a unit is a late tile and an early one, and all cost the same.
  template <class Body>
  static WEFT_DEVICE void for_each_work(const Params& p, Body body) {
    const int tiles = ceil_div(p.length, queries);
    for (int unit = blockIdx.x; unit < size(p.units); unit += gridDim.x) {
      const auto [early, head, batch] = idx2crd(unit, p.units);
      WEFT_NO_UNROLL
      for (int tile = tiles - 1 - early;; tile = early) {
        body(Work{tile, head, batch, p.causal ? tile + 1 : tiles});
        if (!p.causal || tile == early) break;
      }
    }
  }

  static WEFT_DEVICE void produce(const Params& p, Storage& shared) {
    Pipeline<1>::Producer q_ring = {shared.q_ring};
    typename Pipeline<stages>::Producer k_ring = {shared.k_ring}, v_ring = {shared.v_ring};
    for_each_work(p, [&](const Work& work) {
      const auto load = [&](const Tma<keys>& tma, auto& ring, auto& staged, int index) {
        const auto slot = ring.acquire(tma.bytes);
        copy(tma.load(slot.barrier), work.of(tma, KeyTile{}, index), staged.tensor()(_, _, slot.stage));
      };
      // The last keys go first, so that only the first tile needs a mask. K runs one tile ahead of V, as its use does.
      load(p.k, k_ring, shared.k, work.key_tiles - 1);
      const auto slot = q_ring.acquire(groups * p.q.bytes);
      for (int group = 0; group < groups; ++group) {
        copy(p.q.load(slot.barrier), work.of(p.q, QueryTile{}, groups * work.tile + group),
             shared.q.tensor()(_, _, group));
      }
      WEFT_NO_UNROLL
      for (int index = work.key_tiles - 1; index >= 0; --index) {
        if (index > 0) load(p.k, k_ring, shared.k, index - 1);
        load(p.v, v_ring, shared.v, index);
      }
    });
  }

  // Hides the keys that lie past the end or, if causal, after the query.
  template <class Scores>
  static WEFT_DEVICE void mask(const Params& p, Scores& scores, Coord<int, int> tile) {
    const Tensor places =
        QK::get_slice(thread_in_warpgroup())
            .partition_C(local_tile(make_identity_tensor(make_shape(p.length, p.length)), ScoreTile{}, tile));
    for_each_index(size(scores), [&](int i) {
      const auto [query, key] = places(i);
      if (key >= (p.causal ? query + 1 : p.length)) scores(i) = -INFINITY;
    });
  }

  static WEFT_DEVICE void consume(const Params& p, Storage& shared, int group) {
    const int thread = thread_in_warpgroup();
    const Tensor q = make_descriptors(QK::get_slice(thread).partition_A(shared.q.tensor()(_, _, group)));
    const Tensor k = make_descriptors(QK::get_slice(thread).partition_B(shared.k.tensor()));  // (V,N,K,stage)
    const Tensor v = make_descriptors(PV::get_slice(thread).partition_B(select<1, 0, 2>(shared.v.tensor())));
    Pipeline<1>::Consumer q_ring = {shared.q_ring};
    typename Pipeline<stages>::Consumer k_ring = {shared.k_ring}, v_ring = {shared.v_ring};
    const TileWriter writer(p.o, shared.o.tensor()(_, _, group));
    const Turns<groups> turns;

    for_each_work(p, [&](const Work& work) WEFT_INLINE {
      const int query_tile = groups * work.tile + group;
      OnlineSoftmax<QK> softmax(p.scale);
      Tensor scores = QK::make_fragment_C(ScoreTile{});
      Tensor output = PV::make_accumulator(QueryTile{});
      Tensor weights = PV::make_fragment_A(ScoreTile{});
      q_ring.wait();
      const auto start_scores = [&]() WEFT_INLINE {
        const int stage = k_ring.wait();
        wgmma_begin(scores);
        gemm(QK{}, q, k(_, _, _, stage), scores, true);
        wgmma_commit();
        return stage;
      };
      const auto start_output = [&]() WEFT_INLINE {
        const int stage = v_ring.wait();
        wgmma_begin(output);
        gemm(PV{}, weights, v(_, _, _, stage), output);
        wgmma_commit();
        return stage;
      };

      int k_stage = start_scores();
      wgmma_wait<0>(scores);
      k_ring.release(k_stage);
      mask(p, scores, {query_tile, work.key_tiles - 1});
      softmax.weigh(scores);
      weights = make_operand_A(PV{}, QK{}, scores);
      // Each pass starts one tile's scores together with the output of the tile before.
      WEFT_NO_UNROLL
      for (int left = work.key_tiles - 1; left > 0; --left) {
        turns.take();
        k_stage = start_scores();
        const int v_stage = start_output();
        turns.pass();
        wgmma_wait<1>(scores);
        k_ring.release(k_stage);
        softmax.weigh(scores);
        wgmma_wait<0>(output);
        v_ring.release(v_stage);
        weights = make_operand_A(PV{}, QK{}, scores);
        scale_rows(PV{}, output, softmax.correction);
      }
      q_ring.release(0);
      const int v_stage = start_output();
      const Tensor normaliser = softmax.normaliser();
      wgmma_wait<0>(output);
      v_ring.release(v_stage);
      scale_rows(PV{}, output, normaliser);
      writer.store(output, work.of(p.o, QueryTile{}, query_tile));
    });
  }
};

template <class Kernel>
__global__ void __launch_bounds__(384, 1) attend([[maybe_unused]] const __grid_constant__ typename Kernel::Params p) {
#if WEFT_HAS_WGMMA
  auto& shared = dynamic_shared<typename Kernel::Storage>();
  if (threadIdx.x == 0) {
    shared.q_ring.init(4 * Kernel::groups);
    shared.k_ring.init(4 * Kernel::groups);
    shared.v_ring.init(4 * Kernel::groups);
  }
  __syncthreads();
  if (const int group = warpgroup_index(); group < Kernel::groups) {
    ptx::setmaxnreg_inc<232>();
    Kernel::consume(p, shared, group);
  } else {
    ptx::setmaxnreg_dec<40>();
    if (elect_in_warpgroup()) Kernel::produce(p, shared);
  }
#else
  __trap();
#endif
}

// Each tensor is (length, d, heads, batch), with d static and contiguous.
template <AnyTensor Q, AnyTensor K, AnyTensor V, AnyTensor O>
void attention(const Q& q, const K& k, const V& v, const O& o, bool causal, cudaStream_t stream = nullptr) {
  constexpr int d = decltype(size<1>(q))::value;
  static_assert(d == 64 || d == 128, "attention takes heads of 64 or 128");
  using Kernel = Attention<d>;
  if (k.shape() != q.shape() || v.shape() != q.shape() || o.shape() != q.shape())
    throw Error("attention: Q, K, V and O differ in shape");
  if (size(q) == 0) return;
  const typename Kernel::template Staged<64> query_tile;
  const typename Kernel::template Staged<Kernel::keys> key_tile;
  const auto units = make_shape(ceil_div(size<0>(q), Kernel::queries * (causal ? 2 : 1)), size<2>(q), size<3>(q));
  launch(attend<Kernel>,
         {.grid = dim3(Min{}(multiprocessor_count(), static_cast<int>(size(units)))),
          .block = 384,
          .shared_bytes = sizeof(typename Kernel::Storage),
          .stream = stream},
         {make_tma_copy(q, query_tile), make_tma_copy(o, query_tile), make_tma_copy(k, key_tile),
          make_tma_copy(v, key_tile), units, size<0>(q), causal, 1 / (std::log(2.0F) * std::sqrt(float{d}))});
}

}  // namespace weft::examples

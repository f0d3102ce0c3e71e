// The mainloop for packed weights on every GPU from sm_75, and for activations of any order and alignment. The weights
// go straight from global memory to each thread's registers, since they are stored as mma.sync's operand A.
#pragma once

#include "multistage_side.hpp"
#include "quantised_expansion.hpp"
#include "scheduler.hpp"

namespace weft {

template <Config config>
struct QuantisedMultistageMainloop {
  static constexpr int tile_m = config.tile.m, tile_n = config.tile.n, tile_k = config.tile.k;
  static_assert(!config.aligned && config.warps.n == 1 && config.warps.m * packing::strip_columns == tile_m,
                "weft: each warp takes one strip of the weights, and the activations pass through registers");

  template <class T>
  using MmaOf = typename MultistageAtoms<config>::template Mma<T>;
  using Mma = MmaOf<f16>;
  static constexpr bool is_compiled = true;

  struct Storage {
    alignas(1024) f16 activations[2 * tile_n * tile_k];
  };

  struct Params {
    WeightWords values, rows;
    WeightKind kind;
    Operand activations;
    int major;
    int n, k;
  };
  // problem.b is the activations.
  static Params make_params(const Problem& problem, const PackedWeights& weights, const Dealing& /*dealing*/,
                            Where /*where*/) {
    return {values_of(weights),
            rows_of(weights),
            WeightKind::of(weights.format),
            Operand::of(problem.b),
            EitherMajor::index_of(problem.b),
            problem.n,
            problem.k};
  }

  // accumulator += the product over the work's range of K
  template <class Accumulator>
  static WEFT_DEVICE void multiply(const Params& params, Storage& storage, const Work& work, Accumulator& accumulator,
                                   int thread) {
    EitherMajor::visit(params.major, [&]<class M>(M) WEFT_INLINE {
      using Global = decltype(Operand{}.matrix<const f16, M::major>(0, 0, 0));
      using Side = MultistageSide<config, Global, M::major, tile_n, tile_k>;
      const Side side(params.activations.template matrix<const f16, M::major>(work.batch, params.n, params.k),
                      storage.activations, work.n, thread);
      Share share = {};
      WEFT_NO_UNROLL
      for (int k = work.k_begin, stage = 0;; ++k, stage ^= 1) {
        typename Side::Waiting waiting = {};
        Share next = {};
        if (k < work.k_end) {
          next = fetch(params, work.m, k, thread);
          side.template fetch<false>(k, waiting);
        }
        if (k > work.k_begin)
          multiply<M::major>(params.kind, share, side.staged()(_, _, stage ^ 1), accumulator, thread);
        if (k == work.k_end) break;
        share = next;
        side.land(waiting, stage);
        __syncthreads();
      }
    });
  }

 private:
  static constexpr int batches = tile_k / WeightKind::smallest_group, steps = tile_k / Mma::k;
  static constexpr int most_blocks = tile_k / packing::block_depth(8);

  // A thread's part of one k-tile of the weights.
  struct Share {
    alignas(16) uint32_t words[4 * most_blocks];
    uint32_t scales[batches], zeros[batches];
  };

  // Past the edges it takes the last strip, block or group again, whose products are left out or are with zeros.
  static WEFT_DEVICE Share fetch(const Params& params, int tile, int k_tile, int thread) {
    const auto [in_row, pair, warp] = idx2crd(thread, Shape<_4, _8, Int<config.warps.m>>{});
    const int strip = min(tile * config.warps.m + warp, size<0>(params.values) - 1);
    const int blocks = most_blocks * params.kind.bits / 8,
              last_block = size<1>(params.values) / packing::block_words - 1;
    Share share = {};
    for_each_index(Int<most_blocks>{}, [&](int i) {
      const int word = min(k_tile * blocks + i, last_block) * packing::block_words + thread % 32 * 4;
      if (i < blocks) move_vector<4>(&params.values(strip, word), share.words + 4 * i);
    });
    for_each_index(Int<batches>{}, [&, word = 8 * strip + pair](int i) {
      const int row = params.kind.first_row(min(k_tile * tile_k + i * WeightKind::smallest_group, params.k - 1));
      share.scales[i] = params.rows(row, word);
      share.zeros[i] = params.kind.rows_per_group == 2 ? params.rows(row + 1, word) : params.kind.middle_zeros;
    });
    return share;
  }

  template <Major major, class Staged, class Accumulator>
  static WEFT_DEVICE void multiply(const WeightKind& kind, const Share& share, const Staged& staged,
                                   Accumulator& accumulator, int thread) {
    const auto reader = make_tiled_copy_B(Ldmatrix < f16, 4, major == Major::mn > {}, Mma{});
    const Tensor from = reader.get_slice(thread).partition_S(staged);  // (V,N,K)
    const Tensor words = make_tensor(&share.words[0], Int<4 * most_blocks>{});
    kind.visit([&]<class Expand>(std::type_identity<Expand>) WEFT_INLINE {
      using T = typename Expand::Element;
      if constexpr (WEFT_SM >= MmaSync<T>::first_sm) {
        for_each_index(Int<steps>{}, [&](int step) WEFT_INLINE {
          Tensor a = MmaOf<T>::make_fragment_A(Shape<Int<tile_m>, Int<Mma::k>>{});
          Tensor b = Mma::make_fragment_B(Shape<Int<tile_n>, Int<Mma::k>>{});
          const int batch = step * batches / steps;
          Expand(share.scales[batch], share.zeros[batch])(words, step, a);
          copy(reader, from(_, _, step), b);
          gemm(MmaOf<T>{}, a, recast<T>(b), accumulator);
        });
      }
    });
  }
};

}  // namespace weft

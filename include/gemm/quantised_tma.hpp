// Hopper's mainloop for packed weights. They are operand A: TMA brings them to shared memory as they are, and each
// thread expands its own into wgmma's registers. So the kernel's m runs over the weights' columns, and its n over the
// rows of the activations. sm_90a only.
#pragma once

#include "../atoms/tma.hpp"
#include "../atoms/wgmma.hpp"
#include "quantised_expansion.hpp"
#include "scheduler.hpp"

namespace weft {

template <Config config>
struct QuantisedTmaMainloop {
  static constexpr int tile_m = config.tile.m, tile_n = config.tile.n, tile_k = config.tile.k;
  static_assert(tile_k == 64 || tile_k == 128, "weft: a k-tile must lie within one group, or hold whole groups");

  template <class T>
  using MmaOf = TiledMma<Wgmma<T, tile_n, OperandA::registers>, Layout<Shape<Int<config.warps.m / 4>, _1>>>;
  using Mma = MmaOf<f16>;

  // A batch of wgmmas is as deep as the smallest group.
  static constexpr int batches = tile_k / WeightKind::smallest_group, steps = WeightKind::smallest_group / Mma::k;
  static constexpr int strips = config.warps.m;
  static_assert(strips * packing::strip_columns == tile_m, "weft: each warp takes one strip of the weights");
  // A box holds a k-tile of 4-bit values; 8-bit ones take two.
  static constexpr int box_words = tile_k / packing::block_depth(4) * packing::block_words;

  using BoxShape = Shape<Int<strips>, Int<box_words>>;
  using RowShape = Shape<_1, Int<tile_m / 2>>;
  using BoxLayout = Layout<BoxShape, Stride<Int<box_words>, _1>>;
  using RowLayout = Layout<RowShape, Stride<Int<tile_m / 2>, _1>>;
  using ValuesTma = TmaTile<uint32_t, BoxLayout>;
  using RowTma = TmaTile<uint32_t, RowLayout>;
  using ActivationsTma = TmaTile<f16, SharedLayout<f16, Major::k, tile_n, tile_k>>;

  // A stage holds the activations, the values, and the rows of scales and zero points. config.stages of the largest
  // fit. The latency of memory takes many to cover, so the smaller stages of other formats make a longer ring.
  static constexpr int most_stages = 2 * config.stages;
  static constexpr int largest_stage =
      round_up(ActivationsTma::bytes + 2 * ValuesTma::bytes + 2 * batches * RowTma::bytes, 1024);
  using Ring = Pipeline<most_stages>;

  struct Storage {
    alignas(1024) unsigned char bytes[config.stages * largest_stage];
  };

  struct Params {
    ptx::TensorMap values, rows, activations;
    WeightKind kind;
    int stage_rows;
    int batch_rows[batches];  // where each batch's scales are among them
    int stage_bytes, stage_stride, stages;
    int prefetched;  // k-tiles

    [[nodiscard]] WEFT_HOST_DEVICE static int blocks_sharing() { return 1; }
  };

  // problem.b is the activations, aligned and with k contiguous.
  static Params make_params(const Problem& problem, const PackedWeights& weights, const Dealing& dealing, Where where) {
    Params params = {};
    params.values = ValuesTma::encode(values_of(weights), 1, where);
    params.rows = RowTma::encode(rows_of(weights), 1, where);
    params.activations = ActivationsTma::encode(
        Operand::of(problem.b).batch<const f16, Major::k>(problem.n, problem.k, problem.batches), 1, where);
    params.kind = WeightKind::of(weights.format);
    const WeightKind& kind = params.kind;
    for (int batch = 0; batch < batches; ++batch) params.batch_rows[batch] = kind.first_row(batch * tile_k / batches);
    params.stage_rows = params.batch_rows[batches - 1] + kind.rows_per_group;
    params.stage_bytes = kind.bits / 4 * ValuesTma::bytes + params.stage_rows * RowTma::bytes + ActivationsTma::bytes;
    params.stage_stride = round_up(params.stage_bytes, 1024);
    const int fitting = sizeof(Storage) / params.stage_stride;
    params.stages = fitting < most_stages ? fitting : most_stages;
    const int64_t bytes_per_k_tile = int64_t{problem.m} * dealing.cluster_pieces * tile_k * kind.bits / 8;
    params.prefetched = static_cast<int>(ceil_div(prefetched_bytes, bytes_per_k_tile));
    return params;
  }

  static WEFT_DEVICE void prefetch_maps(const Params& params) {
    ptx::prefetch_tensor_map(params.values);
    ptx::prefetch_tensor_map(params.rows);
    ptx::prefetch_tensor_map(params.activations);
  }

  // Starts the first k-tiles on their way into L2, while the previous kernel may still be running.
  static WEFT_DEVICE void prefetch(const Params& params, Storage& storage, const Work& work) {
    // Many blocks need the same activations, so each asks for one k-tile of them.
    if (const int k = work.k_begin + work.m; k < work.k_end)
      copy(TmaPrefetch<ActivationsTma>{params.activations}, activation_coords(work, k),
           activations_in<f16>(storage.bytes));
    if (work.n > 0 || work.batch > 0) return;
    const int end = min(work.k_end, work.k_begin + params.prefetched), boxes = params.kind.bits / 4;
    copy(TmaPrefetch<RowTma>{params.rows}, row_coords(work, params.kind.first_row(work.k_begin * tile_k)),
         row_in(storage.bytes, 0));
    WEFT_NO_UNROLL
    for (int box = work.k_begin * boxes; box < end * boxes; ++box)
      copy(TmaPrefetch<ValuesTma>{params.values}, box_coords(work, box), box_in(storage.bytes, 0));
  }

  // By one thread, which takes longer over a small stage than memory does. So the common formats have short loops.
  static WEFT_DEVICE void load(const Params& params, Storage& storage, typename Ring::Producer& producer,
                               const Work& work) {
    const auto loop = [&](int boxes, int rows) WEFT_INLINE {
      WEFT_NO_UNROLL
      for (int k = work.k_begin; k < work.k_end; ++k) {
        const auto slot = producer.acquire(params.stage_bytes);
        unsigned char* const stage = storage.bytes + slot.stage * params.stage_stride;
        WEFT_NO_UNROLL
        for (int box = 0; box < boxes; ++box)
          copy(TmaLoad<ValuesTma>{params.values, slot.barrier}, box_coords(work, k * boxes + box), box_in(stage, box));
        copy(TmaLoad<ActivationsTma>{params.activations, slot.barrier}, activation_coords(work, k),
             activations_in<f16>(stage));
        WEFT_NO_UNROLL
        for (int row = 0; row < rows; ++row) {
          copy(TmaLoad<RowTma>{params.rows, slot.barrier}, row_coords(work, params.kind.first_row(k * tile_k) + row),
               row_in(stage, boxes, row));
        }
        wrap(params, producer.next);
      }
    };
    if (params.kind.bits == 4 && params.stage_rows == 1) return loop(1, 1);
    if (params.kind.bits == 4 && params.stage_rows == 2) return loop(1, 2);
    loop(params.kind.bits / 4, params.stage_rows);
  }

  // accumulator = the product over the work's range of K, which is not empty
  template <class Accumulator, class Meanwhile>
  static WEFT_DEVICE void multiply(const Params& params, Storage& storage, typename Ring::Consumer& consumer,
                                   const Work& work, Accumulator& accumulator, int thread, Meanwhile /*meanwhile*/) {
    params.kind.visit([&]<class Expand>(std::type_identity<Expand>) WEFT_INLINE {
      // 4-bit weights leave few instructions to spare, so they have a second loop for one group in a k-tile.
      if constexpr (Expand::bits == 4) {
        if (params.stage_rows == params.kind.rows_per_group)
          return run<Expand, 1>(params, storage, consumer, work, accumulator, thread);
      }
      run<Expand, batches>(params, storage, consumer, work, accumulator, thread);
    });
  }

 private:
  // What memory can deliver in the gap between two kernels.
  static constexpr int64_t prefetched_bytes = 4 << 20;

  static WEFT_DEVICE void wrap(const Params& params, typename Ring::Cursor& next) {
    if (next.stage == params.stages) next = {0, next.lap ^ 1};
  }

  static WEFT_DEVICE auto activation_coords(const Work& work, int k) {
    return local_tile(make_identity_tensor(Shape<int, int, int>{}), Shape<Int<tile_n>, Int<tile_k>>{},
                      make_coord(work.n, k, work.batch));
  }
  static WEFT_DEVICE auto box_coords(const Work& work, int box) {
    return local_tile(make_identity_tensor(Shape<int, int>{}), BoxShape{}, make_coord(work.m, box));
  }
  static WEFT_DEVICE auto row_coords(const Work& work, int row) {
    return local_tile(make_identity_tensor(Shape<int, int>{}), RowShape{}, make_coord(row, work.m));
  }

  // The parts of a stage.
  template <class T>
  static WEFT_DEVICE auto activations_in(unsigned char* stage) {
    return make_tensor(make_smem_ptr(reinterpret_cast<T*>(stage)), SharedLayout<T, Major::k, tile_n, tile_k>{});
  }
  static WEFT_DEVICE auto box_in(unsigned char* stage, int box) {
    return make_tensor(
        make_smem_ptr(reinterpret_cast<uint32_t*>(stage + ActivationsTma::bytes + box * ValuesTma::bytes)),
        BoxLayout{});
  }
  static WEFT_DEVICE auto row_in(unsigned char* stage, int boxes, int row = 0) {
    return make_tensor(box_in(stage, boxes).data() + row * (tile_m / 2), RowLayout{});
  }

  // Groups is how many sets of scales a k-tile may need.
  template <class Expand, int Groups, class Accumulator>
  static WEFT_DEVICE void run(const Params& params, Storage& storage, typename Ring::Consumer& consumer,
                              const Work& work, Accumulator& accumulator, int thread) {
    using T = typename Expand::Element;
    // (thread, (word, block, box))
    using Values =
        Layout<Shape<Shape<_32, Int<strips>>, Shape<_4, Int<box_words / packing::block_words>, Int<Expand::bits / 4>>>,
               Stride<Stride<_4, Int<box_words>>, Stride<_1, Int<packing::block_words>, Int<strips * box_words>>>>;
    // (thread, row)
    using Rows = Layout<Shape<Shape<_4, Int<8 * strips>>, Int<2 * batches>>, Stride<Stride<_0, _1>, Int<tile_m / 2>>>;
    const MmaOf<T> mma;
    const Tensor first_b = make_descriptors(mma.get_slice(0).partition_B(activations_in<T>(storage.bytes)));  // (V,N,K)
    Tensor a = mma.make_fragment_A(Shape<Int<tile_m>, Int<tile_k>>{});                                        // (V,M,K)
    // A batch's registers are written again only a k-tile later, so it may stay in flight meanwhile.
    constexpr int in_flight = batches / 2;
    for_each_index(size(accumulator), [&](int i) { ptx::define(accumulator(i)); });
    if (work.k_begin >= work.k_end) __builtin_unreachable();
    int previous = 0;
    WEFT_NO_UNROLL
    for (int k = work.k_begin; k < work.k_end; ++k) {
      const int stage = consumer.wait();
      wrap(params, consumer.next);
      const int offset = stage * params.stage_stride;
      const Tensor b = make_tensor(first_b.data() + offset / 2, first_b.layout());
      const Tensor own_values = box_in(storage.bytes + offset, 0).with(Values{})(thread, _);
      const Tensor own_rows = row_in(storage.bytes + offset, Expand::bits / 4).with(Rows{})(thread, _);
      Tensor words = make_fragment_like(own_values);
      copy(VectorCopy<uint32_t>{}, own_values, words);
      uint32_t scales[Groups], zeros[Groups];
      for_each_index(Int<Groups>{}, [&](int group) WEFT_INLINE {
        const int row = group == 0 ? 0 : params.batch_rows[group];
        scales[group] = own_rows(row);
        zeros[group] = params.kind.rows_per_group == 2 ? own_rows(row + 1) : params.kind.middle_zeros;
      });
      for_each_index(Int<batches>{}, [&](int batch) WEFT_INLINE {
        const Expand expand(scales[batch % Groups], zeros[batch % Groups]);
        for_each_index(Int<steps>{}, [&](int i) WEFT_INLINE {
          const int step = batch * steps + i;
          expand(words, step, a(_, 0, step));
          for_each_index(_4{}, [&](int pair) { ptx::pin(reinterpret_cast<uint32_t&>(a(2 * pair, 0, step))); });
        });
        wgmma_begin();
        for_each_index(Int<steps>{}, [&](int i) WEFT_INLINE {
          const int step = batch * steps + i;
          gemm(mma, a(_, _, step), b(_, _, step), accumulator, step == 0 && k == work.k_begin);
        });
        wgmma_commit();
        wgmma_wait<in_flight>();
        // With a branch here, the assembler keeps the next batch's expansion after the wait.
        if (batch == in_flight - 1 && k > work.k_begin && thread % 32 == 0) consumer.ring.empty[previous].arrive();
      });
      __syncwarp();  // every lane has read its values
      previous = stage;
    }
    wgmma_wait<0>(accumulator);
    consumer.release(previous);
  }
};

}  // namespace weft

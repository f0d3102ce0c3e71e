// The stock mainloops, adapted to groups. Each hands a tile to its mainloop with the parameters of the tile's product.
#pragma once

#include "grouped_scheduler.hpp"
#include "kernel_general.hpp"
#include "mainloop_multistage.hpp"
#include "mainloop_tma.hpp"

namespace weft {

// TMA loads whole tiles, with whatever belongs to the neighbouring groups. Their rows do no harm, since the epilogue
// leaves them out. Their k would be added in, so it is cleared in shared memory: in both operands, as NaN * 0 is NaN.
template <Config config, class Formats>
struct GroupedTmaMainloop : TmaMainloop<config, Formats> {
  using Stock = TmaMainloop<config, Formats>;
  struct ProductParams : Stock::Params {
    bool by_halves;  // A's map loads one warpgroup's rows at a time
  };
  using Params = ForEachProduct<config, ProductParams>;
  using Storage = typename Stock::Storage;
  using Ring = typename Stock::Ring;
  using T = typename Stock::AnyElement;
  template <Major major, int Rows>
  using Side = typename Stock::template Side<T, major, Rows>;
  static constexpr int tile_m = config.tile.m, tile_n = config.tile.n, tile_k = config.tile.k;
  static constexpr int threads = Stock::Mma::thread_count, half = tile_m / 2;
  static_assert(threads == 256 && tile_m == 128 && tile_k * sizeof(T) == 128,
                "weft: each of two warpgroups has one box of A");
  using Halves = Side<Major::k, half>;

  // With ragged m, A must be K-major: TMA cannot start a tile just anywhere along a line.
  static ProductParams make_params(const Problem& p, const Dealing& dealing, Where where) {
    ProductParams params = {Stock::make_params(p, dealing, where), p.a.order == Order::row};
    if (!p.has_product()) return params;
    if (params.by_halves)
      params.a = Halves::Tma::encode(Operand::of(p.a).batch<const T, Major::k>(p.m, p.k, 1), 1, where);
    // Each group has a B of its own, which comes from memory. That is faster in pieces of 256 bytes.
    if (p.b.order == Order::row) {
      params.b = Side<Major::k, tile_n>::Tma::encode(Operand::of(p.b).batch<const T, Major::k>(p.n, p.k, p.batches), 1,
                                                     where, 256);
    }
    return params;
  }

  static WEFT_DEVICE void prefetch_maps(const Params& params) { Stock::prefetch_maps(params.of[0]); }
  static WEFT_DEVICE void prefetch(const Params& /*params*/, Storage& /*storage*/, const Work& /*work*/) {}

  static WEFT_DEVICE void load(const Params& params, Storage& storage, typename Ring::Producer& producer,
                               const Work& work) {
    const ProductParams& own = params.of[work.product];
    const Formats format = own.format;
    const int first_row = work.row_shift + work.m * tile_m;
    const int rows = own.by_halves && work.row_end - first_row <= half ? half : tile_m;
    WEFT_NO_UNROLL
    for (int k = work.k_begin; k < work.k_end; ++k) {
      const auto slot = producer.acquire((rows + tile_n) * tile_k * sizeof(T));
      const auto fetch = [&]<class S>(S, const ptx::TensorMap& map, T* memory, int row, int batch, int place) {
        copy(TmaLoad<typename S::Tma>{map, slot.barrier},
             shifted(S::coords(0, k, batch), make_coord(row, work.k_shift)), S::staged(memory)(_, _, place));
      };
      Formats::MajorsB::visit(format.b, [&]<class M>(M) {
        fetch(Side<M::major, tile_n>{}, own.b, storage.b, work.n * tile_n, work.batch, slot.stage);
      });
      if (own.by_halves) {
        fetch(Halves{}, own.a, storage.a, first_row, 0, 2 * slot.stage);
        if (rows > half) fetch(Halves{}, own.a, storage.a, first_row + half, 0, 2 * slot.stage + 1);
      } else {
        Formats::MajorsA::visit(
            format.a, [&]<class M>(M) { fetch(Side<M::major, tile_m>{}, own.a, storage.a, first_row, 0, slot.stage); });
      }
    }
  }

  template <class Accumulator, class Meanwhile>
  static WEFT_DEVICE void multiply(const Params& params, Storage& storage, typename Ring::Consumer& consumer,
                                   const Work& work, Accumulator& accumulator, int thread, Meanwhile meanwhile) {
    // A warpgroup with none of the group's rows only lets the stages pass.
    const int warpgroup_row = work.row_shift + work.m * tile_m + __shfl_sync(~0U, thread / 128 * half, 0);
    Work share = work;
    const bool idle = warpgroup_row >= work.row_end || work.k_begin == work.k_end;
    constexpr bool interleaves = !config.persistent || has_spare_registers(config);
    if (idle || takes_lists(config) || !interleaves) meanwhile(idle || !interleaves);
    WEFT_NO_UNROLL
    for (; idle && share.k_begin < share.k_end; ++share.k_begin) consumer.release(consumer.wait());
    const typename Stock::Params& own = params.of[work.product];
    int next_k = work.k_shift + work.k_begin * tile_k;
    const auto trim_next = [&]() WEFT_INLINE {
      if (next_k < work.k_from || next_k + tile_k > work.k_to) {
        consumer.ring.full[consumer.next.stage].wait(consumer.next.lap);
        trim(own.format, storage, consumer.next.stage, work.k_from - next_k, work.k_to - next_k);
      }
      next_k += tile_k;
    };
    if (share.k_begin < share.k_end) trim_next();
    Stock::multiply(own, storage, consumer, share, accumulator, thread, [&](bool last) WEFT_INLINE {
      if constexpr (interleaves) meanwhile(last);
      if (!last) trim_next();
    });
  }

 private:
  // Clears a stage outside [from, to) of its k. All consumers call it.
  static WEFT_DEVICE void trim(const Formats& format, Storage& storage, int stage, int from, int to) {
    Formats::MajorsA::visit(format.a,
                            [&]<class M>(M) WEFT_INLINE { trim<M::major, tile_m>(storage.a, stage, from, to); });
    Formats::MajorsB::visit(format.b,
                            [&]<class M>(M) WEFT_INLINE { trim<M::major, tile_n>(storage.b, stage, from, to); });
    ptx::fence_proxy_async();
    ptx::named_barrier_sync(2, threads);
  }

  template <Major major, int Rows>
  static WEFT_DEVICE void trim(T* memory, int stage, int from, int to) {
    constexpr int run = 16 / sizeof(T);
    const Tensor tile = Side<major, Rows>::staged(memory)(_, _, stage);
    WEFT_NO_UNROLL
    for (int i = ptx::opaque(static_cast<int>(threadIdx.x)); i < Rows * tile_k / run; i += threads) {
      if constexpr (major == Major::mn) {
        const auto [row_run, k] = idx2crd(i, Shape<Int<Rows / run>, Int<tile_k>>{});
        if (k < from || k >= to) zero_vector<run>(&tile(row_run * run, k));
      } else {
        const auto [k_run, row] = idx2crd(i, Shape<Int<tile_k / run>, Int<Rows>>{});
        const int k = k_run * run;
        if (k + run <= from || k >= to) {
          zero_vector<run>(&tile(row, k));
        } else if (k < from || k + run > to) {
          WEFT_NO_UNROLL
          for (int j = 0; j < run; ++j) {
            if (k + j < from || k + j >= to) zero_vector<1>(&tile(row, k) + j);
          }
        }
      }
    }
  }
};

// This mainloop checks its bounds, so a group is only a smaller matrix.
template <Config config, class Formats>
struct GroupedMultistageMainloop : MultistageMainloop<config, Formats> {
  using Stock = MultistageMainloop<config, Formats>;
  using Params = ForEachProduct<config, typename Stock::Params>;

  template <class Accumulator>
  static WEFT_DEVICE void multiply(const Params& params, typename Stock::Storage& storage, const Work& work,
                                   Accumulator& accumulator, int thread) {
    if (work.k_begin == work.k_end) return;
    const typename Stock::Params& own = params.of[work.product];
    const int k = min(own.k, work.k_to) - work.k_from;
    const Work whole = {.m = work.m, .n = work.n, .k_end = ceil_div(k, config.tile.k)};
    own.format.visit_majors([&]<class A, class B>(A, B) WEFT_INLINE {
      using T = const typename Stock::AnyElement;
      const Tensor a = own.a.template matrix<T, A::major>(work.batch, min(own.m, work.row_end) - work.row_shift, k);
      const Tensor b = own.b.template matrix<T, B::major>(work.batch, own.n, k);
      Stock::template multiply<A::major, B::major>(shifted(a, make_coord(work.row_shift, work.k_from)),
                                                   shifted(b, make_coord(_0{}, work.k_from)), storage, whole,
                                                   accumulator, thread, own.format.type);
    });
  }
};

// fp8 without wgmma, by the general kernel's FMAs.
template <Config config>
struct GroupedFmaMainloop {
  using Stock = GeneralProduct<u8, float>;
  using Mma = TiledMma<Fma<float, 2, 2>, Layout<Shape<Int<config.tile.m / 2>, Int<config.tile.n / 2>>>>;
  static constexpr bool is_compiled = true;
  struct Storage {};
  using Params = ForEachProduct<config, Stock>;

  static Stock make_params(const Problem& problem, const Dealing& /*dealing*/, Where /*where*/) {
    return Stock::of(problem);
  }

  template <class Accumulator>
  static WEFT_DEVICE void multiply(const Params& params, Storage& /*storage*/, const Work& work,
                                   Accumulator& accumulator, int thread) {
    const Tensor all = shifted(make_identity_tensor(Shape<int, int>{}), make_coord(work.row_shift, 0));
    const Tensor tile = local_tile(all, Shape<Int<config.tile.m>, Int<config.tile.n>>{}, make_coord(work.m, work.n));
    const Stock& own = params.of[work.product];
    copy(own.sums_at(Mma::get_slice(thread).partition_C(tile), work.batch, work.k_from, min(work.k_to, own.k)),
         accumulator);
  }
};

}  // namespace weft

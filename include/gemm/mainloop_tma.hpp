// Hopper's mainloop: one thread loads stages with TMA, and warpgroups multiply them with wgmma. sm_90a only.
#pragma once

#include "../atoms/tma.hpp"
#include "../atoms/wgmma.hpp"
#include "preparation.hpp"
#include "promoted_stages.hpp"
#include "promoted_turns.hpp"

namespace weft {

// Takes the work's stages in turn. issue(format..., stage, batch, first) starts and commits one of a stage's batches of
// wgmmas; the `first` overwrites the accumulator. It may refill the registers that any batch but the last one read.
// meanwhile(last) runs after a stage, while the tensor cores work, and as next_pause() says.
template <int Batches = 1, class Consumer, class Accumulator, class Meanwhile, class Issue, class... Formats>
WEFT_DEVICE void multiply_stages(Consumer& consumer, const Work& work, Accumulator& accumulator, Meanwhile meanwhile,
                                 Issue issue, const Formats&... formats) {
  // Left unwritten, its registers stay reserved from one tile to the next. A caller may pay to clear them instead.
  if constexpr (!requires { Meanwhile::accumulator_is_clear; })
    for_each_index(size(accumulator), [&](int i) { ptx::define(accumulator(i)); });
  int previous = 0, k = work.k_begin, end = k + 1;
  // Branches take longer than a small tile's wgmmas, so this loop has none but its own.
  const auto run = [&](auto... format) WEFT_INLINE {
    WEFT_NO_UNROLL
    do {
      const int stage = consumer.wait();
      WEFT_UNROLL
      for (int batch = 0; batch < Batches; ++batch) {
        issue(format..., stage, batch, batch == 0 && k == work.k_begin);
        wgmma_wait<1>();
        if (batch == 0) consumer.release(previous, k > work.k_begin);
      }
      previous = stage;
    } while (++k < end);
  };
  WEFT_NO_UNROLL
  while (k < work.k_end) {
    if constexpr (sizeof...(Formats) == 0) run();
    (formats.visit(run), ...);
    end = next_pause(meanwhile, k == work.k_end, k, work.k_end);
  }
  wgmma_wait<0>(accumulator);
  consumer.release(previous, work.k_end > work.k_begin);
}

// An adapter derives from this. It loads something else by passing itself as the `Sides` of prefetch and load, with its
// own stage_bytes, with_a or with_b, and issues something else through multiply_stages.
template <Config config, class Formats>
struct TmaMainloop {
  static constexpr Math math = config.math;
  static constexpr int tile_m = config.tile.m, tile_n = config.tile.n, stages = config.stages;
  static constexpr int tile_k = config.tile.k * parts_of(math);  // as stored
  static_assert(config.warps.m % 4 == 0 && config.warps.n == 1, "weft: wgmma takes warps in fours, along m");
  static_assert(stages >= 2, "weft: a pipeline needs at least 2 stages");

  // Promotion needs registers for one more instruction's sums.
  static constexpr int width = is_promoted(math) && tile_n > 192 ? tile_n / 2 : tile_n;
  static constexpr bool can_compensate = math == Math::bf16x3 && width == tile_n && tile_m == 16 * config.warps.m;
  static constexpr OperandA source = config.a_in_registers ? OperandA::registers : OperandA::shared;
  template <class T, class TB = T>
  using MmaOf = TiledMma<Wgmma<std::conditional_t<config.a_in_registers, TB, T>, width, source, TB>,
                         Layout<Shape<Int<config.warps.m / 4>, _1>>>;
  using StoredA = typename Formats::AnyElement;
  using AnyElement = std::conditional_t<config.a_in_registers, typename Formats::Types::Any::ElementB, StoredA>;
  using Mma = MmaOf<AnyElement>;
  using Ring = Pipeline<stages>;

  // A float that is split in registers is stored whole.
  template <class T>
  static constexpr int depth_of = std::is_same_v<T, float> ? config.tile.k : tile_k;

  template <class T, Major M, int Rows>
  struct Side {
    using Element = T;
    static constexpr Major major = M;
    static constexpr int tile_k = depth_of<T>;
    using Tma = TmaTile<T, SharedLayout<T, major, Rows, tile_k>>;
    // (rows, k, stage)
    static WEFT_DEVICE auto staged(void* memory) {
      return make_tensor(make_smem_ptr(static_cast<T*>(memory)), SharedLayout<T, major, Rows, tile_k, stages>{});
    }
    // (rows, k) of the coordinates of one tile
    static WEFT_DEVICE auto coords(int tile, int k_tile, int batch) {
      return local_tile(make_identity_tensor(Shape<int, int, int>{}), Shape<Int<Rows>, Int<tile_k>>{},
                        make_coord(tile, k_tile, batch));
    }
  };
  template <class F>
  using SideA = Side<typename F::Element, F::a, tile_m>;
  template <class F>
  using SideB = Side<typename F::ElementB, F::b, tile_n>;

  // What memory can deliver in the gap between two kernels.
  static constexpr size_t prefetched_bytes = 5 << 20;
  static constexpr uint32_t stage_bytes = wgmma_stage_bytes(config);

  struct Storage {
    alignas(1024) StoredA a[tile_m * depth_of<StoredA> * stages];
    alignas(1024) AnyElement b[tile_n * tile_k * stages];
  };

  struct Params {
    ptx::TensorMap a, b;
    Formats format;
    int cluster_m, cluster_n;
    int rows, columns;  // of clusters
    int prefetched;     // k-tiles
    Promotion<math> promotion;
    int compensates;  // 0 or 1

    [[nodiscard]] WEFT_HOST_DEVICE int blocks_sharing() const { return cluster_m * cluster_n; }
  };

  static Params make_params(const Problem& p, const Dealing& dealing, Where where) {
    Params params = {};
    params.format = Formats::of(p);
    params.promotion = Promotion<math>::of(p);
    params.compensates = can_compensate && is_long_sum(p) ? 1 : 0;
    params.cluster_m = dealing.cluster_m;
    params.cluster_n = dealing.cluster_n;
    params.rows = ceil_div(p.m, tile_m * dealing.cluster_m);
    params.columns = ceil_div(p.n, tile_n * dealing.cluster_n);
    // Deep prefetches pay where memory is the limit. Elsewhere they only hold up the first loads.
    const int narrow = p.m < p.n ? p.m : p.n;
    const int64_t bytes = int64_t{prefetched_bytes} * 128 / (narrow < 128 ? 128 : narrow < 768 ? narrow : 768);
    const int64_t lines = (int64_t{p.m} + p.n) * p.batches * dealing.cluster_pieces * dealing.global_pieces;
    const int64_t depth = ceil_div(bytes, lines * tile_k * int64_t{sizeof(AnyElement)});
    params.prefetched = static_cast<int>(depth < 2 * stages ? depth : 2 * stages);
    if (!p.has_product()) return params;
    const auto encode = [&]<class S>(S, const AnyMatrix& x, int rows, int shares) {
      return S::Tma::encode(
          Operand::of(x).batch<const typename S::Element, S::major>(rows, static_cast<int>(x.columns), p.batches),
          shares, where);
    };
    Formats::MajorsA::visit_on_host(params.format.a, [&]<class M>(M) {
      params.a = encode(Side<StoredA, M::major, tile_m>{}, p.a, p.m, dealing.cluster_n);
    });
    Formats::MajorsB::visit_on_host(params.format.b, [&]<class M>(M) {
      params.b = encode(Side<AnyElement, M::major, tile_n>{}, p.b, p.n, dealing.cluster_m);
    });
    return params;
  }

  static WEFT_DEVICE void prefetch_maps(const Params& params) {
    ptx::prefetch_tensor_map(params.a);
    ptx::prefetch_tensor_map(params.b);
  }

  // Starts the first k-tiles on their way into L2. That reads nothing, so it need not wait for the previous kernel.
  // Of the blocks that need a tile only one asks for it: L2 is very slow to serve many prefetches of one line.
  template <class Sides = TmaMainloop>
  static WEFT_DEVICE void prefetch(const typename Sides::Params& params, typename Sides::Storage& storage,
                                   const Work& work) {
    const int end = min(work.k_begin + params.prefetched, work.k_end);
    const auto fetch = []<class S>(S, const auto& map, Multicast share, auto from, auto to) {
      copy(TmaPrefetch<typename S::Tma>{map, share}, from, to);
    };
    WEFT_NO_UNROLL
    for (int k = work.k_begin + (params.cluster_n > 1 ? work.n / params.cluster_n : work.n); k < end;
         k += params.columns) {
      Sides::with_a(params, storage, work, k, 0, fetch);
    }
    WEFT_NO_UNROLL
    for (int k = work.k_begin + (params.cluster_m > 1 ? work.m / params.cluster_m : work.m); k < end;
         k += params.rows) {
      Sides::with_b(params, storage, work, k, 0, fetch);
    }
  }

  // By one thread. before(), if given, runs just ahead of the first load.
  template <class Sides = TmaMainloop>
  static WEFT_DEVICE void load(const typename Sides::Params& params, typename Sides::Storage& storage,
                               typename Ring::Producer& producer, const Work& work, auto... before) {
    const auto loop = [&](Routes routes) WEFT_INLINE {
      (before(), ...);
      WEFT_NO_UNROLL
      for (int k = work.k_begin; k < work.k_end; ++k) {
        const auto slot = producer.acquire(Sides::stage_bytes);
        Sides::with_a(params, storage, work, k, slot.stage, Load{routes, slot.barrier});
        Sides::with_b(params, storage, work, k, slot.stage, Load{routes, slot.barrier});
      }
    };
    // Each branch delays a lone thread's next load by 30 clocks, so each case has a loop of its own. A kernel of one
    // format has few branches, and must compile quickly.
    const Routes given = routes_of(params, 0);
    if constexpr (Formats::is_single) {
      loop(given);
    } else {
      params.format.visit_majors([&]<class A, class B>(A, B) WEFT_INLINE {
        constexpr int a = Formats::MajorsA::template index<A>, b = Formats::MajorsB::template index<B>;
        if (given.share_a.blocks > 1) {
          loop({a, b, given.share_a, {}});
        } else if (given.share_b.blocks > 1) {
          loop({a, b, {}, given.share_b});
        } else {
          loop({a, b, {}, {}});
        }
      });
    }
  }

  // accumulator = the product over the work's range of K. meanwhile(last) runs once a stage, while the tensor cores
  // work.
  template <class Accumulator, class Meanwhile>
  static WEFT_DEVICE void multiply(const Params& params, Storage& storage, typename Ring::Consumer& consumer,
                                   const Work& work, Accumulator& accumulator, int thread, Meanwhile meanwhile) {
    const int leader = __shfl_sync(~0U, thread / 128 * 128, 0);  // tells the compiler that descriptors are uniform
    // The last scales are loaded first, unless an adapter needs the registers.
    const auto load_scales = [&]() WEFT_INLINE { return params.promotion.final_scales(work, places(work, thread)); };
    auto final_scales = pauses_at_each_stage<Meanwhile> ? decltype(load_scales()){} : load_scales();
    if constexpr (is_promoted(math)) {
      constexpr bool streams_all = math != Math::fp8 || width <= 32 || !takes_column_weights(config);
      if constexpr (config.a_in_registers) {
        Formats::MajorsA::visit(params.format.a, [&]<class M>(M) WEFT_INLINE {
          multiply_promoted<true, M::major>(params, storage, consumer, work, accumulator, thread, leader, meanwhile);
        });
      } else if (streams_all || !params.promotion.has_column_weights(width)) {
        multiply_promoted<true>(params, storage, consumer, work, accumulator, thread, leader, meanwhile);
      } else if constexpr (!streams_all) {
        multiply_promoted<false>(params, storage, consumer, work, accumulator, thread, leader, meanwhile);
      }
    } else if constexpr (config.a_in_registers) {
      // One half of a stage's registers is read while the other multiplies.
      RegisterA a;
      const auto issue = [&]<class F>(F, int stage, int batch, bool first) WEFT_INLINE {
        constexpr int steps = tile_k / Mma::k / 2;
        const Tensor b = b_descriptors<F>(storage, leader);
        a.template fetch<steps>(SideA<F>{}, storage.a, ptx::opaque(thread), stage, batch * steps);
        wgmma_begin();
        for_each_index(Int<steps>{}, [&](int i) WEFT_INLINE {
          const int step = batch * steps + i;
          gemm(Mma{}, a.numbers(_, _, step), b(_, _, step, stage), accumulator, first && i == 0);
        });
        wgmma_commit();
      };
      multiply_stages<2>(consumer, work, accumulator, meanwhile, issue, params.format);
    } else {
      const auto issue = [&]<class F>(F, int stage, int /*batch*/, bool first) WEFT_INLINE {
        const Tensor a = a_descriptors<F>(storage, leader);
        const Tensor b = b_descriptors<F>(storage, leader);
        wgmma_begin();
        gemm(MmaOf<typename F::Element, typename F::ElementB>{}, a(_, _, _, stage), b(_, _, _, stage), accumulator,
             first);
        wgmma_commit();
      };
      multiply_stages(consumer, work, accumulator, meanwhile, issue, params.format);
    }
    if constexpr (pauses_at_each_stage<Meanwhile>) final_scales = load_scales();
    params.promotion.finish(work, config.tile.k, places(work, thread), accumulator, final_scales);
  }

  // fetch(side, map, multicast, coordinates, stage). TMA moves bits, so any type of the right size will do.
  template <class Fetch>
  static WEFT_DEVICE void with_a(const Params& params, auto& storage, const Work& work, int k, int stage, Fetch fetch) {
    const Routes routes = routes_of(params, fetch);
    Formats::MajorsA::visit(routes.major_a, [&]<class M>(M) {
      using A = Side<StoredA, M::major, tile_m>;
      fetch(A{}, params.a, routes.share_a, A::coords(work.m, k, work.batch), A::staged(storage.a)(_, _, stage));
    });
  }
  template <class Fetch>
  static WEFT_DEVICE void with_b(const Params& params, auto& storage, const Work& work, int k, int stage, Fetch fetch) {
    const Routes routes = routes_of(params, fetch);
    Formats::MajorsB::visit(routes.major_b, [&]<class M>(M) {
      using B = Side<AnyElement, M::major, tile_n>;
      fetch(B{}, params.b, routes.share_b, B::coords(work.n, k, work.batch), B::staged(storage.b)(_, _, stage));
    });
  }

 private:
  template <Config, class, class, bool, class, class>
  friend class PromotedTurns;
  using RegisterA = RegisterOperand<config, Mma, StoredA>;

  // What the loads depend on. A fetch may bring its own, which the compiler knows.
  struct Routes {
    int major_a, major_b;
    Multicast share_a, share_b;
  };
  struct Load {
    Routes routes;
    Mbarrier& barrier;
    template <class S>
    WEFT_DEVICE void operator()(S, const auto& map, Multicast share, auto from, auto to) const {
      copy(TmaLoad<typename S::Tma>{map, barrier, share}, from, to);
    }
  };
  static WEFT_DEVICE Routes routes_of(const Params& /*params*/, const Load& load) { return load.routes; }
  static WEFT_DEVICE Routes routes_of(const Params& params, const auto& /*fetch*/) {
    const int rank = static_cast<int>(ptx::cluster_rank());
    return {params.format.a, params.format.b, {params.cluster_n, rank}, {params.cluster_m, rank}};
  }

  // (V,M,N) of the (row, column) of each sum
  static WEFT_DEVICE auto places(const Work& work, int thread) {
    const Tensor all = shifted(make_identity_tensor(Shape<int, int>{}), make_coord(work.row_shift, 0));
    return Mma::get_slice(ptx::opaque(thread))
        .partition_C(local_tile(all, Shape<Int<tile_m>, Int<tile_n>>{}, make_coord(work.m, work.n)));
  }

  // (V,M,K,stage)
  template <class F>
  static WEFT_DEVICE auto a_descriptors(Storage& storage, int leader) {
    const auto slice = MmaOf<typename F::Element, typename F::ElementB>::get_slice(leader);
    return make_descriptors(slice.partition_A(SideA<F>::staged(storage.a)));
  }
  // (V,N,K,stage)
  template <class F>
  static WEFT_DEVICE auto b_descriptors(Storage& storage, int leader) {
    const auto slice = MmaOf<typename F::Element, typename F::ElementB>::get_slice(leader);
    return make_descriptors(slice.partition_B(SideB<F>::staged(storage.b)));
  }

  template <bool Streamed, Major MajorA = Major::k, class Accumulator, class Meanwhile>
  static WEFT_DEVICE void multiply_promoted(const Params& params, Storage& storage, typename Ring::Consumer& consumer,
                                            const Work& work, Accumulator& accumulator, int thread, int leader,
                                            Meanwhile meanwhile) {
    using F = Format<StoredA, MajorA, Major::k, AnyElement>;
    const Tensor coords = places(work, thread);
    PromotedTurns<config, TmaMainloop, F, Streamed, std::remove_const_t<decltype(coords)>, Accumulator> turns(
        params, storage, work, coords, accumulator, thread, leader);
    constexpr bool interleaves = pauses_at_each_stage<Meanwhile> || (config.persistent && has_spare_registers(config));
    if constexpr (!Streamed || config.a_in_registers || pauses_at_each_stage<Meanwhile>) {
      multiply_in_whole_turns<interleaves>(consumer, work, meanwhile, turns);
    } else {
      multiply_in_turns<interleaves>(consumer, work, meanwhile, turns);
    }
  }
};

}  // namespace weft

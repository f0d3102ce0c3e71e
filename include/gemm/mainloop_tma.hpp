// Hopper's mainloop: one thread loads stages with TMA, and warpgroups multiply them with wgmma. sm_90a only.
#pragma once

#include "../atoms/tma.hpp"
#include "../atoms/wgmma.hpp"
#include "preparation.hpp"
#include "register_operand.hpp"
#include "scale_stream.hpp"

namespace weft {

// Takes the work's stages in turn. issue(format..., stage, batch, first) starts and commits one of a stage's batches of
// wgmmas; the `first` overwrites the accumulator. It may refill the registers that any batch but the last one read.
// meanwhile(last) runs once a stage, while the tensor cores work; once it returns false, only after the last.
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
    if constexpr (std::is_void_v<decltype(meanwhile(true))>) {
      meanwhile(k == work.k_end);
      end = k + 1;
    } else {
      end = meanwhile(k == work.k_end) ? k + 1 : work.k_end;
    }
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
    // Each branch would delay a lone thread's next load by 30 clocks, so each case has a loop of its own.
    const Routes given = routes_of(params, 0);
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

  // accumulator = the product over the work's range of K. meanwhile(last) runs once a stage, while the tensor cores
  // work.
  template <class Accumulator, class Meanwhile>
  static WEFT_DEVICE void multiply(const Params& params, Storage& storage, typename Ring::Consumer& consumer,
                                   const Work& work, Accumulator& accumulator, int thread, Meanwhile meanwhile) {
    const int leader = __shfl_sync(~0U, thread / 128 * 128, 0);  // tells the compiler that descriptors are uniform
    if constexpr (is_promoted(math)) {
      clear(accumulator);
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
    if constexpr (is_promoted(math) || math == Math::fp8_fast)
      params.promotion.finish(work, config.tile.k, places(work, thread), accumulator);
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

  // A window of K goes into `scratch`, an instruction's width at a time. While one warpgroup adds that to its
  // accumulator, the other has the tensor cores. All else is done between starting a batch and waiting for it.
  template <bool Streamed, Major MajorA = Major::k, class Accumulator, class Meanwhile>
  static WEFT_DEVICE void multiply_promoted(const Params& params, Storage& storage, typename Ring::Consumer& consumer,
                                            const Work& work, Accumulator& accumulator, int thread, int leader,
                                            Meanwhile meanwhile) {
    constexpr int window = config.tile.k < scale_block ? config.tile.k : scale_block, windows = config.tile.k / window;
    static_assert(scale_block % window == 0 && config.tile.k % window == 0,
                  "weft: tile.k must divide 128, or be a multiple of it");
    constexpr int steps = tile_k / Mma::k / windows, rows = tile_m / Mma::TileM::value, count = rows * (tile_n / width);
    if (work.k_begin == work.k_end) return;
    const Promotion<math>& promotion = params.promotion;
    const Tensor coords = places(work, thread);
    const auto k_block = [](int index) {
      return static_cast<int>(static_cast<unsigned>(index) / (scale_block / window));
    };
    ScaleStream<math, width, tile_n / width> scales[windows * rows];  // each is a whole k-tile ahead
    for_each_index(Int<Streamed ? windows * rows : 0>{}, [&](int i) {
      scales[i].start(promotion, coords(_, i % rows, _), work.batch, k_block(work.k_begin * windows + i / rows));
      if (!config.persistent && i < rows)
        scales[i].prefetch(promotion, k_block(work.k_begin * windows), k_block(work.k_end * windows), thread % 32);
    });
    // Known only at run time for every Math: if the assembler saw that a window does not read `scratch`, it would give
    // each its own registers, and run out.
    const bool carries = params.compensates != 0;
    Tensor scratch = make_tensor<float>(Int<width / 2>{});
    clear(scratch);
    using F = Format<StoredA, MajorA, Major::k, AnyElement>;
    const Tensor b_stages = b_descriptors<F>(storage, leader);
    [[maybe_unused]] std::conditional_t<config.a_in_registers, RegisterA, bool> floats;
    const auto next_stage = [&]() WEFT_INLINE {
      const int next = consumer.wait();
      if constexpr (config.a_in_registers) floats.fetch(SideA<F>{}, storage.a, thread, next);
      return next;
    };
    const auto a_in = [&](int stage) WEFT_INLINE {  // (V,M,K)
      if constexpr (config.a_in_registers) {
        return floats.split();
      } else {
        return a_descriptors<F>(storage, leader)(_, _, _, stage);
      }
    };
    int stage = next_stage(), finished = -1;
    WEFT_NO_UNROLL
    for (int k = work.k_begin; k < work.k_end; ++k) {
      Tensor a_stage = a_in(stage);
      for_each_index(Int<windows * count>{}, [&](int turn) WEFT_INLINE {
        const int first_step = turn / count * steps, index = k * windows + turn / count, i = turn % count, m = i % rows,
                  n = i / rows;
        const Tensor a = a_stage(_, m, _);
        const Tensor b = b_stages(_, n, _, stage);
        Formats::Types::visit(params.format.type, [&]<class T>(T) WEFT_INLINE {
          wgmma_begin();
          for_each_product<math, steps>([&](int a_step, int b_step, bool first) WEFT_INLINE {
            MmaOf<typename T::Element, typename T::ElementB>::issue(
                a(_, first_step + a_step).data(), b(_, first_step + b_step).data(), scratch.data(), !first || carries);
          });
          wgmma_commit();
        });
        if (turn == 0 && finished >= 0) consumer.release(finished);
        auto& stream = scales[turn / count * rows + m];
        if (Streamed && n == 0) stream.advance(promotion, k_block(index + windows));
        if (turn + 1 == windows * count) {
          meanwhile(k + 1 == work.k_end);
          finished = stage;
          if (k + 1 < work.k_end) stage = next_stage();
        }
        wgmma_wait<0>(scratch);
        if constexpr (config.a_in_registers) RegisterA::keep(a_stage);
        if constexpr (can_compensate) {
          add_window(scratch, accumulator, params.compensates);
        } else if constexpr (Streamed) {
          stream.add(n, scratch, accumulator(_, m, n));
        } else {
          promotion.template add<width>(promotion.weights(coords(_, m, n), k_block(index), work.batch), coords(_, m, n),
                                        k_block(index), work.batch, scratch, accumulator(_, m, n));
        }
      });
    }
    consumer.release(finished);
    __syncwarp();  // or the compiler takes the loop over tiles to be divergent
  }
};

}  // namespace weft

// The mainloop for every GPU from sm_75 and every kind of arithmetic: all warps load stages of shared memory, read
// fragments from them and multiply. The next fragments are read, and later stages fetched, while the current ones
// multiply.
#pragma once

#include "multistage_side.hpp"
#include "multistage_sums.hpp"
#include "prefetch.hpp"

namespace weft {

template <Config config, class Formats>
struct MultistageMainloop {
  static constexpr int tile_m = config.tile.m, tile_n = config.tile.n, tile_k = config.tile.k;
  static_assert(config.stages >= 2, "weft: a pipeline needs at least 2 stages");

  using Atoms = MultistageAtoms<config>;
  using AnyElement = typename Formats::AnyElement;
  using Mma = typename Atoms::template Mma<AnyElement>;
  // Loads move bits, so any type of the right size will do for them. nvcc miscompiles pointers to one-byte structs.
  using Stored = std::conditional_t<sizeof(AnyElement) == 1, u8, AnyElement>;

  static constexpr int parts = parts_of(config.math);
  // The elements in a row of a stage.
  static constexpr int depth = tile_k * parts * bits_of(config.math) / (8 * sizeof(AnyElement));

  // If a stage waits in registers, one in flight is all there is room for.
  static constexpr bool asynchronous = loads_asynchronously(config);
  static constexpr int stages = asynchronous ? config.stages : 2;

  // Large tiles, FMAs and doubles are limited by the instructions between their multiplies. They are worth more code to
  // be rid of them: a loop for each type, and another without bounds checks.
  static constexpr bool issue_bound =
      asynchronous && (tile_m * tile_n >= 128 * 128 || config.math == Math::fma || config.math == Math::f64);

  static constexpr int steps = depth / (Mma::k * parts);
  static_assert(steps >= 2, "weft: tile.k must be at least two instructions deep");
  // A pass of the loop starts at the barrier, so that the last step of the tile before covers the first reads. That
  // costs one step of zeros, which only doubles are slow enough to notice.
  static constexpr int first_step = config.math == Math::f64 ? 1 : 0;

  template <class T>
  static constexpr bool is_compiled_for = WEFT_SM >= Atoms::template first_sm<T>;
  static constexpr bool is_compiled = is_compiled_for<AnyElement>;

  struct Storage {
    alignas(1024) Stored a[stage_bytes(config, tile_m) / sizeof(AnyElement) * config.stages];
    alignas(1024) Stored b[stage_bytes(config, tile_n) / sizeof(AnyElement) * config.stages];
  };

  struct Params {
    Operand a, b;
    int m, n, k;  // k counts the elements of a row
    Formats format;
    Promotion<config.math> promotion;
    bool a_along_k, b_along_k;
  };
  static Params make_params(const Problem& p, const Dealing& /*dealing*/, Where /*where*/) {
    const int length = parts > 1 ? static_cast<int>(p.a.columns) : config.math == Math::int4 ? ceil_div(p.k, 2) : p.k;
    return {Operand::of(p.a),
            Operand::of(p.b),
            p.m,
            p.n,
            length,
            Formats::of(p),
            Promotion<config.math>::of(p),
            p.a.order == Order::row,
            p.b.order == Order::row};
  }

  // Starts the first k-tiles into L2. Of the blocks that need a tile only one asks, and only the first blocks to start.
  static WEFT_DEVICE void prefetch(const Params& params, const Work& work) {
    constexpr int most_blocks = 1024, threads = Mma::thread_count;
    if (blockIdx.x >= most_blocks || params.a.indirect || params.b.indirect) return;
    const int begin = work.k_begin * depth,
              end = min(params.k, min(work.k_end, work.k_begin + (asynchronous ? stages : 2)) * depth);
    const auto side = [&](const Operand& x, bool along_k, int extent, int tile, int rows) WEFT_INLINE {
      const auto strides = along_k ? make_stride(x.ld, int64_t{1}) : make_stride(int64_t{1}, x.ld);
      prefetch_block(
          make_tensor(make_gmem_ptr(x.start<const Stored>(work.batch)), make_shape(extent, params.k), strides),
          tile * rows, rows, begin, end, 2 * threads, threads);
    };
    if (work.n == 0) side(params.a, params.a_along_k, params.m, work.m, tile_m);
    if (work.m == 0) side(params.b, params.b_along_k, params.n, work.n, tile_n);
  }

  // accumulator += the product over the work's range of K
  template <class Accumulator>
  static WEFT_DEVICE void multiply(const Params& params, Storage& storage, const Work& work, Accumulator& accumulator,
                                   int thread) {
    if (work.k_begin == work.k_end) return;
    const int end = params.k < work.k_end * depth ? params.k : work.k_end * depth;
    params.format.visit_majors([&]<class A, class B>(A, B) WEFT_INLINE {
      multiply<A::major, B::major>(params.a.template matrix<const Stored, A::major>(work.batch, params.m, end),
                                   params.b.template matrix<const Stored, B::major>(work.batch, params.n, end), storage,
                                   work, accumulator, thread, params.format.type, params.promotion);
    });
    params.promotion.finish(work, tile_k, places_of_sums<config, Mma>(work, thread), accumulator);
  }

  // The same for any tensors a (M,K) and b (N,K) whose tiles are contiguous as the majors say. K ends with the work's
  // range, which is not empty. `type` is an index into the formats' types.
  template <Major MajorA, Major MajorB, AnyTensor A, AnyTensor B, class Accumulator>
  static WEFT_DEVICE void multiply(const A& a, const B& b, Storage& storage, const Work& work, Accumulator& accumulator,
                                   int thread, int type = 0, const Promotion<config.math>& promotion = {}) {
    MultistageSums<config, Mma, Accumulator> sums(accumulator, promotion, work, thread);
    const MultistageSide<config, A, MajorA, tile_m, depth> a_side(a, storage.a, work.m, thread);
    const MultistageSide<config, B, MajorB, tile_n, depth> b_side(b, storage.b, work.n, thread);
    using Types = typename Formats::Types;
    if constexpr (issue_bound) {
      Types::visit(type, [&]<class T>(T) WEFT_INLINE { run<OneOf<T>>(a_side, b_side, 0, work, sums, thread); });
    } else {
      run<Types>(a_side, b_side, type, work, sums, thread);
    }
  }

  // The same for any two sides with the members of MultistageSide. `type` is an index into Types.
  template <class Types, class A, class B, class Sums>
  static WEFT_DEVICE void run(const A& a, const B& b, int type, const Work& work, Sums& sums, int thread) {
    const typename Atoms::template Mma<Stored> mma;
    Tensor a_registers = mma.make_fragment_A(typename A::TileShape{});  // (V,M,K)
    Tensor b_registers = mma.make_fragment_B(typename B::TileShape{});  // (V,N,K)
    const auto a_reader = make_tiled_copy_A(Reader<A, decltype(a_registers)>{}, mma);
    const auto b_reader = make_tiled_copy_B(Reader<B, decltype(b_registers)>{}, mma);
    const Tensor a_staged = held<issue_bound>(a_reader.get_slice(thread).partition_S(a.staged()));  // (V,M,K,stage)
    const Tensor b_staged = held<issue_bound>(b_reader.get_slice(thread).partition_S(b.staged()));  // (V,N,K,stage)

    const auto read = [&](int step, int stage) WEFT_INLINE {
      WEFT_UNROLL
      for (int k = step * parts; k < (step + 1) * parts; ++k) {
        copy(a_reader, a_staged(_, _, k, stage), a_registers(_, _, k));
        copy(b_reader, b_staged(_, _, k, stage), b_registers(_, _, k));
      }
    };
    const auto multiply_step = [&](int step) WEFT_INLINE {
      sums.template add<steps>(step, [&](int of_a, int of_b, auto& into, bool overwrite) WEFT_INLINE {
        Types::visit(type, [&]<class Pair>(Pair) WEFT_INLINE {
          using TA = typename Pair::Element;
          using TB = typename Pair::ElementB;
          if constexpr (is_compiled_for<TA>) {
            multiply_fragments(typename Atoms::template Mma<TA, TB>{}, recast<TA>(a_registers)(_, _, of_a),
                               recast<TB>(b_registers)(_, _, of_b), into, overwrite);
          }
        });
      });
    };
    run_stages(a, b, work, read, multiply_step, [&]() WEFT_INLINE {
      clear(a_registers);
      clear(b_registers);
    });
  }

  // The loop itself, for adapters with other instructions. read(step, stage) fills
  // the fragments of one of a tile's `steps`, and multiply_step(step) uses them; after clear_fragments() it adds zero.
  template <class A, class B, class Read, class Multiply, class Clear>
  // NOLINTNEXTLINE(readability-function-cognitive-complexity): two loops, of which a kernel has one.
  static WEFT_DEVICE void run_stages(const A& a, const B& b, const Work& work, const Read& read,
                                     const Multiply& multiply_step, [[maybe_unused]] const Clear& clear_fragments) {
    if constexpr (asynchronous) {
      // Past the end of K an empty group keeps the count of groups in flight the same.
      const auto fetch = [&](int k_tile, int stage) WEFT_INLINE {
        if (k_tile < work.k_end) {
          a.template fetch<!issue_bound>(k_tile, stage);
          b.template fetch<!issue_bound>(k_tile, stage);
        }
        ptx::cp_async_commit();
      };
      WEFT_NO_UNROLL
      for (int stage = 0; stage < stages - 1; ++stage) fetch(work.k_begin + stage, stage);
      int reading = stages - 1;
      int writing = 0;
      // Waits for a tile, and starts to read it.
      const auto enter = [&](int k_tile, bool whole) WEFT_INLINE {
        writing = reading;
        reading = reading + 1 == stages ? 0 : reading + 1;
        ptx::cp_async_wait<stages - 2>();
        if (!whole) {
          a.complete_corner(k_tile, reading);
          b.complete_corner(k_tile, reading);
        }
        __syncthreads();
        read(0, reading);
      };
      // A pass reads the steps of one tile from first_step on, and then those before it of the next. Each read goes
      // with the multiplies of the step before. fetch_part(i) starts the loads that go with the pass's read i.
      const auto pass = [&](int ahead, bool whole, auto fetch_part) WEFT_INLINE {
        const int entered = ahead - (stages - 1) + first_step;
        WEFT_UNROLL
        for (int i = 0; i < steps; ++i) {
          const int step = (first_step + i) % steps;
          if (step != 0) {
            read(step, reading);
          } else if (whole || first_step == 0 || entered < work.k_end) {
            enter(entered, whole);
          }
          fetch_part(i);
          multiply_step((step + steps - 1) % steps);
        }
      };
      if constexpr (first_step == 0) {
        clear_fragments();
      } else {
        enter(work.k_begin, false);
      }
      int ahead = work.k_begin + stages - 1;
      if constexpr (issue_bound) {
        const int whole_end = a.whole_end() < b.whole_end() ? a.whole_end() : b.whole_end();
        auto fetch_a = a.whole_fetcher(ahead);
        auto fetch_b = b.whole_fetcher(ahead);
        WEFT_NO_UNROLL
        for (; ahead < whole_end; ++ahead) {
          pass(ahead, true, [&](int i) WEFT_INLINE {
            if (i >= first_fetch && i < first_fetch + pieces) fetch_a(writing, i - first_fetch, pieces);
            if (i >= last_fetch - pieces + 1 && i <= last_fetch)
              fetch_b(writing, i - (last_fetch - pieces + 1), pieces);
            if (i == last_fetch) ptx::cp_async_commit();
          });
        }
      }
      WEFT_NO_UNROLL
      for (; ahead < work.k_end + stages - 1; ++ahead) {
        pass(ahead, false, [&](int i) WEFT_INLINE {
          if (i == 0) fetch(ahead, writing);
        });
      }
      if constexpr (first_step == 0) multiply_step(steps - 1);
    } else {
      WEFT_NO_UNROLL
      for (int k_tile = work.k_begin, stage = 0;; ++k_tile, stage ^= 1) {
        // Left unwritten on any path, their registers would be reserved through the whole kernel.
        typename A::Waiting a_waiting = {};
        typename B::Waiting b_waiting = {};
        if (k_tile < work.k_end) {
          a.template fetch<false>(k_tile, a_waiting);
          b.template fetch<false>(k_tile, b_waiting);
          if constexpr (requires {
                          a.prefetch(k_tile);
                          b.prefetch(k_tile);
                        }) {
            if (work.n == 0) a.prefetch(k_tile + 2);
            if (work.m == 0) b.prefetch(k_tile + 2);
          }
        }
        if (k_tile > work.k_begin) {
          WEFT_UNROLL
          for (int step = 0; step < steps; ++step) {
            read(step, stage ^ 1);
            multiply_step(step);
            if constexpr (config.math == Math::f64) __syncwarp();  // or later reads are hoisted, and spill
          }
        }
        if (k_tile == work.k_end) break;
        a.land(a_waiting, stage);
        b.land(b_waiting, stage);
        __syncthreads();
      }
    }
  }

 private:
  // When in a pass each operand's loads start, and in how many pieces. A burst of them would starve the tensor cores,
  // but with two stages they need the whole pass to arrive. Among FMAs each piece costs instructions.
  static constexpr bool in_bursts = config.math == Math::fma && stages > 2 && steps >= 4;
  static constexpr int pieces = in_bursts || stages == 2 ? 1 : steps - first_step;
  static constexpr int first_fetch = in_bursts ? steps / 2 - 2 : 0;
  static constexpr int last_fetch = in_bursts ? first_fetch + 1 : pieces - 1;

  template <class Side, class Fragment>
  using Reader = typename Atoms::template Reader<Stored, Side::staged_major,
                                                 static_size<typename Fragment::Layout> * Mma::k / depth>;
};

}  // namespace weft

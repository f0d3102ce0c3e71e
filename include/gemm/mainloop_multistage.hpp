// The mainloop for every GPU from sm_75 and every kind of arithmetic: all warps load stages of shared memory, read
// fragments from them and multiply. The next fragments are read, and later stages fetched, while the current ones
// multiply.
#pragma once

#include "multistage_side.hpp"
#include "operand.hpp"
#include "scheduler.hpp"

namespace weft {

template <Config config, class Formats>
struct MultistageMainloop {
  static constexpr int tile_m = config.tile.m, tile_n = config.tile.n, tile_k = config.tile.k;
  static_assert(config.stages >= 2, "weft: a pipeline needs at least 2 stages");

  using Atoms = MultistageAtoms<config>;
  using AnyElement = typename Formats::AnyElement;
  using Mma = typename Atoms::template Mma<AnyElement>;

  static constexpr int parts = parts_of(config.math);
  // The elements in a row of a stage.
  static constexpr int depth = tile_k * parts * bits_of(config.math) / (8 * sizeof(AnyElement));

  // If a stage waits in registers, one in flight is all there is room for.
  static constexpr bool asynchronous = loads_asynchronously(config);
  static constexpr int stages = asynchronous ? config.stages : 2;

  // Large tiles, and FMAs, are limited by the instructions between their multiplies. They are worth more code to be rid
  // of them: a loop for each type, and another without bounds checks.
  static constexpr bool issue_bound =
      asynchronous && (tile_m * tile_n >= 128 * 128 || config.math == Math::fma || config.math == Math::f64);

  template <class T>
  static constexpr bool is_compiled_for = WEFT_SM >= Atoms::template first_sm<T>;
  static constexpr bool is_compiled = is_compiled_for<AnyElement>;

  struct Storage {
    alignas(1024) AnyElement a[stage_bytes(config, tile_m) / sizeof(AnyElement) * config.stages];
    alignas(1024) AnyElement b[stage_bytes(config, tile_n) / sizeof(AnyElement) * config.stages];
  };

  struct Params {
    Operand a, b;
    int m, n, k;  // k counts the elements of a row
    Formats format;
  };
  static Params make_params(const Problem& p, const Dealing& /*dealing*/, Where /*where*/) {
    const int length = parts > 1 ? static_cast<int>(p.a.columns) : config.math == Math::int4 ? ceil_div(p.k, 2) : p.k;
    return {Operand::of(p.a), Operand::of(p.b), p.m, p.n, length, Formats::of(p)};
  }

  // accumulator += the product over the work's range of K
  template <class Accumulator>
  static WEFT_DEVICE void multiply(const Params& params, Storage& storage, const Work& work, Accumulator& accumulator,
                                   int thread) {
    if (work.k_begin == work.k_end) return;
    const int end = params.k < work.k_end * depth ? params.k : work.k_end * depth;
    // Loads move bits, so any type of the right size will do for them.
    params.format.visit_majors([&]<class A, class B>(A, B) WEFT_INLINE {
      multiply<A::major, B::major>(params.a.template matrix<const AnyElement, A::major>(work.batch, params.m, end),
                                   params.b.template matrix<const AnyElement, B::major>(work.batch, params.n, end),
                                   storage, work, accumulator, thread, params.format.type);
    });
  }

  // The same for any tensors a (M,K) and b (N,K) whose tiles are contiguous as the majors say. K ends with the work's
  // range, which is not empty. `type` is an index into the formats' types.
  template <Major MajorA, Major MajorB, AnyTensor A, AnyTensor B, class Accumulator>
  static WEFT_DEVICE void multiply(const A& a, const B& b, Storage& storage, const Work& work, Accumulator& accumulator,
                                   int thread, int type = 0) {
    const MultistageSide<config, A, MajorA, tile_m, depth> a_side(a, storage.a, work.m, thread);
    const MultistageSide<config, B, MajorB, tile_n, depth> b_side(b, storage.b, work.n, thread);
    using Types = typename Formats::Types;
    if constexpr (issue_bound) {
      Types::visit(type, [&]<class T>(T) WEFT_INLINE { run<OneOf<T>>(a_side, b_side, 0, work, accumulator, thread); });
    } else {
      run<Types>(a_side, b_side, type, work, accumulator, thread);
    }
  }

 private:
  template <class Side, class Fragment>
  using Reader = typename Atoms::template Reader<AnyElement, Side::staged_major,
                                                 static_size<typename Fragment::Layout> * Mma::k / depth>;

  template <class Types, class A, class B, class Accumulator>
  // NOLINTNEXTLINE(readability-function-cognitive-complexity): two loops, of which a kernel has one.
  static WEFT_DEVICE void run(const A& a, const B& b, int type, const Work& work, Accumulator& accumulator,
                              int thread) {
    const Mma mma;
    Tensor a_registers = mma.make_fragment_A(typename A::TileShape{});  // (V,M,K)
    Tensor b_registers = mma.make_fragment_B(typename B::TileShape{});  // (V,N,K)
    constexpr int steps = depth / (Mma::k * parts);
    static_assert(steps >= 2, "weft: tile.k must be at least two instructions deep");
    const auto a_reader = make_tiled_copy_A(Reader<A, decltype(a_registers)>{}, mma);
    const auto b_reader = make_tiled_copy_B(Reader<B, decltype(b_registers)>{}, mma);
    const Tensor a_staged = held<issue_bound>(a_reader.get_slice(thread).partition_S(a.staged()));  // (V,M,K,stage)
    const Tensor b_staged = held<issue_bound>(b_reader.get_slice(thread).partition_S(b.staged()));  // (V,N,K,stage)

    const auto read = [&](int step, int stage) WEFT_INLINE {
      copy(a_reader, a_staged(_, _, step, stage), a_registers(_, _, step));
      copy(b_reader, b_staged(_, _, step, stage), b_registers(_, _, step));
    };
    const auto multiply_step = [&](int step) WEFT_INLINE {
      Types::visit(type, [&]<class Pair>(Pair) WEFT_INLINE {
        using TA = typename Pair::Element;
        using TB = typename Pair::ElementB;
        if constexpr (is_compiled_for<TA>) {
          gemm(typename Atoms::template Mma<TA, TB>{}, recast<TA>(a_registers)(_, _, step),
               recast<TB>(b_registers)(_, _, step), accumulator);
        }
      });
    };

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
      int reading = 0;
      int writing = stages - 1;
      // A pass starts at the barrier, with the last step of the tile before still to multiply: those MMAs then cover
      // the first reads. Inside one pass the assembler would hoist them above the barrier.
      clear(a_registers(_, _, steps - 1));
      clear(b_registers(_, _, steps - 1));
      // fetch_part(step) starts the loads that belong with that step.
      const auto multiply_tile = [&](auto fetch_part) WEFT_INLINE {
        __syncthreads();
        WEFT_UNROLL
        for (int step = 0; step < steps; ++step) {
          read(step, reading);
          fetch_part(step);
          multiply_step((step + steps - 1) % steps);
        }
        writing = reading;
        reading = reading + 1 == stages ? 0 : reading + 1;
      };
      int ahead = work.k_begin + stages - 1;
      if constexpr (issue_bound) {
        const int whole_end = a.whole_end() < b.whole_end() ? a.whole_end() : b.whole_end();
        const auto fetch_a = a.whole_fetcher();
        const auto fetch_b = b.whole_fetcher();
        WEFT_NO_UNROLL
        for (; ahead < whole_end; ++ahead) {
          ptx::cp_async_wait<stages - 2>();
          multiply_tile([&](int step) WEFT_INLINE {
            if (step == steps / 2 - 1) fetch_a(ahead, writing);
            if (step != steps / 2) return;
            fetch_b(ahead, writing);
            ptx::cp_async_commit();
          });
        }
      }
      WEFT_NO_UNROLL
      for (; ahead < work.k_end + stages - 1; ++ahead) {
        ptx::cp_async_wait<stages - 2>();
        a.complete_corner(ahead - (stages - 1), reading);
        b.complete_corner(ahead - (stages - 1), reading);
        multiply_tile([&](int step) WEFT_INLINE {
          if (step == 0) fetch(ahead, writing);
        });
      }
      multiply_step(steps - 1);
    } else {
      WEFT_NO_UNROLL
      for (int k_tile = work.k_begin, stage = 0;; ++k_tile, stage ^= 1) {
        typename A::Waiting a_waiting;
        typename B::Waiting b_waiting;
        if (k_tile < work.k_end) {
          a.template fetch<false>(k_tile, a_waiting);
          b.template fetch<false>(k_tile, b_waiting);
        }
        if (k_tile > work.k_begin) {
          WEFT_UNROLL
          for (int step = 0; step < steps; ++step) {
            read(step, stage ^ 1);
            multiply_step(step);
          }
        }
        if (k_tile == work.k_end) break;
        a.land(a_waiting, stage);
        b.land(b_waiting, stage);
        __syncthreads();
      }
    }
  }
};

}  // namespace weft

// The mainloop for every GPU from sm_75: all warps load stages of swizzled shared memory, read them with ldmatrix and
// multiply with mma.sync. The next fragments are read, and later stages fetched, while the current ones multiply.
#pragma once

#include "../atoms/cp_async.hpp"
#include "../atoms/ldmatrix.hpp"
#include "../atoms/mma_sync.hpp"
#include "../atoms/unaligned.hpp"
#include "operand.hpp"
#include "scheduler.hpp"

namespace weft {

template <Config config, class Formats>
struct MultistageMainloop {
  static constexpr int tile_m = config.tile.m, tile_n = config.tile.n, tile_k = config.tile.k;
  static_assert(config.stages >= 2, "weft: a pipeline needs at least 2 stages");

  template <class T>
  using MmaOf = TiledMma<MmaSync<T>, Layout<Shape<Int<config.warps.m>, Int<config.warps.n>>>>;
  using AnyElement = typename Formats::AnyElement;
  using Mma = MmaOf<AnyElement>;

  // Without cp.async, or without alignment, a stage waits in registers, and one in flight is all there is room for.
  static constexpr bool asynchronous = config.aligned && WEFT_SM != 75;
  static constexpr int stages = asynchronous ? config.stages : 2;

  // Large tiles are limited by the instructions between their MMAs, and are worth more code to be rid of them: a loop
  // for each type, and another without bounds checks.
  static constexpr bool issue_bound = asynchronous && tile_m * tile_n >= 128 * 128;

  template <class T>
  static constexpr bool is_compiled_for = WEFT_SM >= (std::is_same_v<T, f16> ? 75 : 80);
  static constexpr bool is_compiled = is_compiled_for<AnyElement>;

  struct Storage {
    alignas(1024) AnyElement a[tile_m * tile_k * config.stages];
    alignas(1024) AnyElement b[tile_n * tile_k * config.stages];
  };

  struct Params {
    Operand a, b;
    int m, n, k;
    Formats format;
  };
  static Params make_params(const Problem& p, const Dealing& /*dealing*/, Where /*where*/) {
    return {Operand::of(p.a), Operand::of(p.b), p.m, p.n, p.k, Formats::of(p)};
  }

  // accumulator += the product over the work's range of K
  template <class Accumulator>
  static WEFT_DEVICE void multiply(const Params& params, Storage& storage, const Work& work, Accumulator& accumulator,
                                   int thread) {
    if (work.k_begin == work.k_end) return;
    const int k_end = params.k < work.k_end * tile_k ? params.k : work.k_end * tile_k;
    // Loads move bits, so any type of the right size will do for them.
    params.format.visit_majors([&]<class A, class B>(A, B) WEFT_INLINE {
      Side<AnyElement, A::major, tile_m> a = {params.a, storage.a, {params.m, k_end}, work.m, work.batch, thread};
      Side<AnyElement, B::major, tile_n> b = {params.b, storage.b, {params.n, k_end}, work.n, work.batch, thread};
      using Types = typename Formats::Types;
      if constexpr (issue_bound) {
        Types::visit(params.format.type,
                     [&]<class T>(T) WEFT_INLINE { run<OneOf<T>>(a, b, 0, work, accumulator, thread); });
      } else {
        run<Types>(a, b, params.format.type, work, accumulator, thread);
      }
    });
  }

 private:
  // One operand's way from global memory into the stages.
  template <class T, Major M, int Rows>
  struct Side {
    static constexpr Major major = M;
    using TileShape = Shape<Int<Rows>, Int<tile_k>>;
    static constexpr int contiguous = major == Major::k ? 1 : 0;
    using Runs = Int<Rows * tile_k / (Mma::thread_count * UnalignedRun<T>::length)>;
    using Atom = std::conditional_t<asynchronous, CpAsync<T>, VectorCopy<T>>;
    using Copy = decltype(make_coalesced_copy<Mma::thread_count, contiguous>(Atom{}, TileShape{}));
    using Global = decltype(Operand{}.matrix<const T, major>(0, 0, 0));

    // The stage in flight, if it passes through registers.
    using Waiting =
        std::conditional_t<config.aligned, decltype(make_tensor<T>(Int<Rows * tile_k / Mma::thread_count>{})),
                           UnalignedRun<T>[Runs::value]>;

    Global global;
    T* memory;
    int tile, thread;
    WEFT_DEVICE Side(const Operand& operand, void* memory, Shape<int, int> extent, int tile, int batch, int thread)
        : global(operand.matrix<const T, major>(batch, get<0>(extent), get<1>(extent))),
          memory(static_cast<T*>(memory)),
          tile(tile),
          thread(thread) {}

    // (rows, k, stage)
    [[nodiscard]] WEFT_DEVICE auto staged() const {
      return make_tensor(make_smem_ptr(memory), SharedLayout<T, major, Rows, tile_k, stages>{});
    }

    // Into a stage, or into a Waiting.
    template <class To>
    WEFT_DEVICE void fetch(int k_tile, To& to) {
      const auto slice = Copy::get_slice(asynchronous && !issue_bound ? thread : ptx::opaque(thread));
      const Tensor from = slice.partition_S(local_tile(global, TileShape{}, make_coord(tile, _)))(_, _, _, k_tile);
      const Tensor coords =
          slice.partition_S(local_tile(make_identity_tensor(global.shape()), TileShape{}, make_coord(tile, k_tile)));
      if constexpr (asynchronous) {
        const int cut = short_run_in_corner(k_tile);
        const auto bounds =
            make_shape(size<0>(global) - (contiguous == 0 ? cut : 0), size<1>(global) - (contiguous == 1 ? cut : 0));
        copy_padded(Copy{}, from, slice.partition_D(staged())(_, _, _, to), coords, bounds);
      } else if constexpr (config.aligned) {
        copy_padded(Copy{}, from, to, coords, global.shape());
      } else {
        for_each_index(Runs{}, [&](int i) {
          const auto at = coords(i * Atom::values);
          to[i].load(&from(i * Atom::values), get<contiguous>(at), room_from(at));
        });
      }
    }

    // The matrix's very last run may be short, and end an allocation. cp.async would not read past it, but
    // compute-sanitizer reports that it does; so fetch leaves out the short runs of that one tile.
    [[nodiscard]] WEFT_DEVICE int short_run_in_corner(int k_tile) const {
      const bool corner = (tile + 1) * Rows >= size<0>(global) && (k_tile + 1) * tile_k >= size<1>(global);
      return corner ? size<contiguous>(global) & (Atom::values - 1) : 0;
    }

    // Adds them, once the rest has arrived. All threads call it.
    WEFT_DEVICE void complete_corner(int k_tile, int stage) const {
      const int count = short_run_in_corner(k_tile);
      if (count == 0) return;
      __syncthreads();
      const Tensor from = local_tile(global, TileShape{}, make_coord(tile, k_tile));
      const Shape<int, int> extent(size<0>(global) - tile * Rows, size<1>(global) - k_tile * tile_k);
      WEFT_NO_UNROLL
      for (int i = ptx::opaque(thread); i < get<1 - contiguous>(extent) * Atom::values; i += Mma::thread_count) {
        const int line = i / Atom::values, place = get<contiguous>(extent) - count + i % Atom::values;
        const auto at = contiguous == 0 ? make_coord(place, line) : make_coord(line, place);
        if (elem_less(at, extent)) staged()(_, _, stage)(at) = from(at);
      }
    }

    // Elements from a coordinate to the end of its line; not positive if it is outside.
    template <class At>
    [[nodiscard]] WEFT_DEVICE int room_from(const At& at) const {
      return get<1 - contiguous>(at) < size<1 - contiguous>(global) ? size<contiguous>(global) - get<contiguous>(at)
                                                                    : 0;
    }

    [[nodiscard]] WEFT_DEVICE bool has_all_rows() const { return (tile + 1) * Rows <= size<0>(global); }

    WEFT_DEVICE void fetch_whole(int k_tile, int stage) {
      const auto slice = Copy::get_slice(thread);
      copy(Copy{}, slice.partition_S(local_tile(global, TileShape{}, make_coord(tile, _)))(_, _, _, k_tile),
           slice.partition_D(staged())(_, _, _, stage));
    }

    WEFT_DEVICE void land(const Waiting& waiting, int stage) {
      const Tensor to = Copy::get_slice(thread).partition_D(staged())(_, _, _, stage);
      if constexpr (config.aligned) {
        copy(Copy{}, waiting, to);
      } else {
        for_each_index(Runs{}, [&](int i) { waiting[i].store(&to(i * Atom::values)); });
      }
    }
  };

  // Four matrices at once if the warp has that many.
  template <class T, Major major, int Values>
  using Reader = Ldmatrix<T, Values % 8 == 0 ? 4 : 2, major == Major::mn>;

  template <class Types, class A, class B, class Accumulator>
  // NOLINTNEXTLINE(readability-function-cognitive-complexity): two loops, of which a kernel has one.
  static WEFT_DEVICE void run(A& a, B& b, int type, const Work& work, Accumulator& accumulator, int thread) {
    using T = AnyElement;
    const Mma mma;
    Tensor a_registers = mma.make_fragment_A(typename A::TileShape{});  // (V,M,K)
    Tensor b_registers = mma.make_fragment_B(typename B::TileShape{});  // (V,N,K)
    constexpr int steps = decltype(size<2>(a_registers))::value;
    static_assert(steps >= 2, "weft: tile.k must be at least two instructions deep");
    const auto a_reader = make_tiled_copy_A(Reader<T, A::major, decltype(size(a_registers))::value / steps>{}, mma);
    const auto b_reader = make_tiled_copy_B(Reader<T, B::major, decltype(size(b_registers))::value / steps>{}, mma);
    const Tensor a_staged = a_reader.get_slice(thread).partition_S(a.staged());  // (V,M,K,stage)
    const Tensor b_staged = b_reader.get_slice(thread).partition_S(b.staged());  // (V,N,K,stage)

    const auto read = [&](int step, int stage) WEFT_INLINE {
      copy(a_reader, a_staged(_, _, step, stage), a_registers(_, _, step));
      copy(b_reader, b_staged(_, _, step, stage), b_registers(_, _, step));
    };
    const auto multiply_step = [&](int step) WEFT_INLINE {
      Types::visit(type, [&]<class Type>(Type) WEFT_INLINE {
        using U = typename Type::Element;
        if constexpr (is_compiled_for<U>) {
          gemm(MmaOf<U>{}, recast<U>(a_registers)(_, _, step), recast<U>(b_registers)(_, _, step), accumulator);
        }
      });
    };

    if constexpr (asynchronous) {
      // Past the end of K an empty group keeps the count of groups in flight the same.
      const auto fetch = [&](int k_tile, int stage) WEFT_INLINE {
        if (k_tile < work.k_end) {
          a.fetch(k_tile, stage);
          b.fetch(k_tile, stage);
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
        const int whole_end = a.has_all_rows() && b.has_all_rows() ? size<1>(a.global) / tile_k : 0;
        WEFT_NO_UNROLL
        for (; ahead < whole_end; ++ahead) {
          ptx::cp_async_wait<stages - 2>();
          multiply_tile([&](int step) WEFT_INLINE {
            if (step == steps / 2 - 1) a.fetch_whole(ahead, writing);
            if (step != steps / 2) return;
            b.fetch_whole(ahead, writing);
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
          a.fetch(k_tile, a_waiting);
          b.fetch(k_tile, b_waiting);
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

// The TMA mainloop with one operand gathered by im2col loads: a K-major A, or else, for the weight gradient, B.
#pragma once

#include "../atoms/im2col.hpp"
#include "conv_lowering.hpp"
#include "conv_phases.hpp"
#include "mainloop_tma.hpp"

namespace weft {

template <Config config, class Formats, bool TakesPhases = false>
struct ConvTmaMainloop : TmaMainloop<config, Formats> {
  using Stock = TmaMainloop<config, Formats>;
  using Storage = typename Stock::Storage;
  using Ring = typename Stock::Ring;
  using T = typename Stock::AnyElement;
  template <Major major, int Rows>
  using Side = typename Stock::template Side<T, major, Rows>;
  static constexpr int tile_m = config.tile.m, tile_n = config.tile.n, tile_k = config.tile.k;
  using Pixels = Im2colLoad<typename Side<Major::k, tile_m>::Tma>;
  using Chunk = Side<Major::mn, weight_chunk>;

  struct Params : Stock::Params {
    Gather gather;
    int rank, chunks_of_b;
    TapRun runs[3][TakesPhases ? most_tabled_phases : 1] = {};
  };

  // The gathered operand is never multicast.
  static Params make_params(const Problem& p, const Dealing& dealing, Where where, const Gather& gather) {
    Problem unloaded = p;
    unloaded.k = 0;
    Params params = {Stock::make_params(unloaded, dealing, where), gather, gather.im2col_rank(),
                     ceil_div(p.n, weight_chunk)};
    if (!p.has_product()) return params;
    for (int i = 0; i < 3 && TakesPhases; ++i) {
      for (uint32_t phase = 0; phase < gather.axes[i].phases.value; ++phase)
        params.runs[i][phase] = gather.axes[i].taps_of(static_cast<int>(phase));
    }
    const auto encode = [&]<class S>(S, const AnyMatrix& x, int shares) {
      const auto [rows, columns, taps] = Shape<int, int, int>(x.rows, x.columns, x.batch_count);
      return S::Tma::encode(Operand::of(x).batch<const T, S::major>(rows, columns, taps), shares, where);
    };
    Formats::MajorsA::visit_on_host(params.format.a, [&]<class A>(A) {
      if constexpr (A::major == Major::k) {
        params.a = Pixels::encode(images_of<T>(gather), gather.walk(), params.rank, where);
        Formats::MajorsB::visit_on_host(
            params.format.b, [&]<class B>(B) { params.b = encode(Side<B::major, tile_n>{}, p.b, dealing.cluster_m); });
      } else {
        params.a = encode(Side<Major::mn, tile_m>{}, p.a, dealing.cluster_n);
        params.b = Im2colLoad<typename Chunk::Tma>::encode(images_of<T>(gather), gather.walk(), params.rank, where);
      }
    });
    return params;
  }

  static WEFT_DEVICE void prefetch(const Params& /*params*/, Storage& /*storage*/, const Work& /*work*/) {}

  // The lone thread that loads is slow, so each way of loading has a loop of its own, with no choices in it.
  static WEFT_DEVICE void load(const Params& params, Storage& storage, typename Ring::Producer& producer,
                               const Work& work) {
    const auto with = [&](int rank, Multicast share) WEFT_INLINE {
      Formats::MajorsA::visit(params.format.a, [&]<class A>(A) WEFT_INLINE {
        if constexpr (A::major == Major::k) {
          Formats::MajorsB::visit(params.format.b, [&]<class B>(B) WEFT_INLINE {
            load_by_taps<B::major>(params, storage, producer, in_phase(params, work), rank, share);
          });
        } else {
          load_by_pixels(params, storage, producer, work, rank, share);
        }
      });
    };
    if (config.cluster > 1 && params.blocks_sharing() > 1) {
      with(params.rank, {params.blocks_sharing(), static_cast<int>(ptx::cluster_rank())});
    } else {
      params.rank == 4 ? with(4, {}) : with(5, {});
    }
  }

  template <class Accumulator, class Meanwhile>
  static WEFT_DEVICE void multiply(const Params& params, Storage& storage, typename Ring::Consumer& consumer,
                                   const Work& work, Accumulator& accumulator, int thread, Meanwhile meanwhile) {
    const PhaseWork own = in_phase(params, work);
    Stock::multiply(params, storage, consumer, own, accumulator, thread, meanwhile);
    if (!TakesPhases || own.k_begin < own.k_end) return;
    meanwhile(true);
    clear(accumulator);
  }

 private:
  static WEFT_DEVICE PhaseWork in_phase(const Params& params, const Work& work) {
    if constexpr (TakesPhases) {
      return PhaseWork::of(params.gather, work, [&](int axis, int phase) { return params.runs[axis][phase]; });
    } else {
      return {work, params.gather.columns()};
    }
  }

  static WEFT_DEVICE Im2colStart start(const Pixel& origin, const Tap& tap) {
    return {{tap.channel, origin.at[0], origin.at[1], origin.at[2], origin.image},
            {tap.offsets[0], tap.offsets[1], tap.offsets[2]}};
  }

  // K runs over the gather's columns. B is the filter.
  template <Major major>
  static WEFT_DEVICE void load_by_taps(const Params& params, Storage& storage, typename Ring::Producer& producer,
                                       const PhaseWork& work, int rank, Multicast share) {
    using B = Side<major, tile_n>;
    if (work.k_begin == work.k_end) return;
    const Pixel origin = params.gather.origin(work.m * tile_m);
    Tap tap = work.columns.chunk(work.k_begin, tile_k);
    WEFT_NO_UNROLL
    for (int k = work.k_begin; k < work.k_end; ++k, work.columns.advance(tap, tile_k)) {
      const auto slot = producer.acquire(Stock::stage_bytes);
      copy(Pixels{params.a, slot.barrier, rank}, start(origin, tap),
           Side<Major::k, tile_m>::staged(storage.a)(_, _, slot.stage));
      copy(TmaLoad<typename B::Tma>{params.b, slot.barrier, share},
           shifted(B::coords(work.n, 0, tap.index), make_coord(0, tap.channel)),
           B::staged(storage.b)(_, _, slot.stage));
    }
  }

  // K runs over the gather's rows. A is dy. Past the last chunk, whose sums are not stored, that one is loaded again.
  static WEFT_DEVICE void load_by_pixels(const Params& params, Storage& storage, typename Ring::Producer& producer,
                                         const Work& work, int rank, Multicast share) {
    using A = Side<Major::mn, tile_m>;
    constexpr int count = tile_n / weight_chunk;
    static_assert(tile_n % weight_chunk == 0, "weft: the weight gradient's tile.n must be a multiple of 64");
    const Gather& gather = params.gather;
    const int first = work.batch * static_cast<int>(gather.chunks.value);
    Tap taps[count];
    for_each_index(Int<count>{}, [&](int i) {
      taps[i] = gather.columns().chunk(first + min(work.n * count + i, params.chunks_of_b - 1), weight_chunk);
    });
    WEFT_NO_UNROLL
    for (int k = work.k_begin; k < work.k_end; ++k) {
      const Pixel origin = gather.origin(k * tile_k);
      const auto slot = producer.acquire(Stock::stage_bytes);
      copy(TmaLoad<typename A::Tma>{params.a, slot.barrier, share}, A::coords(work.m, k, 0),
           A::staged(storage.a)(_, _, slot.stage));
      for_each_index(Int<count>{}, [&](int i) WEFT_INLINE {
        copy(Im2colLoad<typename Chunk::Tma>{params.b, slot.barrier, rank}, start(origin, taps[i]),
             Chunk::staged(storage.b)(_, _, slot.stage * count + i));
      });
    }
  }
};

}  // namespace weft

// The multistage mainloop with one operand gathered by predicated cp.async: a K-major A, or else, for the weight
// gradient, B. It takes any geometry and alignment.
#pragma once

#include "conv_lowering.hpp"
#include "conv_phases.hpp"
#include "mainloop_multistage.hpp"

namespace weft {

// The elements from one place to the end of its line. Outside the operand there are none.
template <class T>
struct LineRest {
  const T* start;
  int count;
};

// In place of MultistageSide. locate(k_tile)(row, k) is the LineRest at that place of a tile.
template <Config config, class T, Major M, int Rows, class Locate>
class LocatedSide {
  static constexpr int threads = 32 * config.warps.m * config.warps.n, run = 16 / sizeof(T);
  static constexpr bool asynchronous = loads_asynchronously(config);

 public:
  static constexpr Major staged_major = M;
  using TileShape = Shape<Int<Rows>, Int<config.tile.k>>;
  // Without cp.async, a tile is read only when it lands.
  struct Waiting {
    int k_tile = 0;
  };

  WEFT_DEVICE LocatedSide(Locate locate, bool is_aligned, T* memory, int thread)
      : locate_(locate), is_aligned_(is_aligned), memory_(memory), thread_(thread) {}

  // (rows, k, stage)
  [[nodiscard]] WEFT_DEVICE auto staged() const {
    return make_tensor(make_smem_ptr(memory_),
                       SharedLayout<T, M, Rows, config.tile.k, asynchronous ? config.stages : 2>{});
  }

  // Into a stage, or into a Waiting.
  template <bool Hoisted, class To>
  WEFT_DEVICE void fetch(int k_tile, To& to) const {
    if constexpr (asynchronous) {
      land({k_tile}, to);
    } else {
      to = {k_tile};
    }
  }

  WEFT_DEVICE void land(Waiting waiting, int stage) const {
    const auto slice = make_coalesced_copy < threads,
               M == Major::k ? 1 : 0 > (VectorCopy<T>{}, TileShape{}).get_slice(thread_);
    const Tensor to = slice.partition_D(staged())(_, _, _, stage);
    const Tensor coords = slice.partition_S(make_identity_tensor(TileShape{}));
    const auto in_tile = locate_(waiting.k_tile);
    for_each_index(Int<Rows * config.tile.k / (threads * run)>{}, [&](int i) WEFT_INLINE {
      const auto [from, count] = in_tile(get<0>(coords(i * run)), get<1>(coords(i * run)));
      T* const into = &to(i * run);
      if (is_aligned_ && (asynchronous || count >= run)) {
        if constexpr (asynchronous) {
          ptx::cp_async<16>(ptx::shared_address(into), from, max(0, min(count, run)) * sizeof(T));
        } else {
          move_vector<run>(from, into);
        }
      } else {
        zero_vector<run>(into);
        WEFT_NO_UNROLL
        for (int j = 0; j < min(count, run); ++j) into[j] = from[j];
      }
    });
  }

  // Every tile needs its bounds checked, and fetch leaves nothing out.
  [[nodiscard]] static WEFT_DEVICE int whole_end() { return INT32_MIN; }
  [[nodiscard]] static WEFT_DEVICE auto whole_fetcher(int /*k_tile*/) {
    return [](int /*stage*/, int /*piece*/, int /*pieces*/) {};
  }
  static WEFT_DEVICE void complete_corner(int /*k_tile*/, int /*stage*/) {}

 private:
  Locate locate_;
  bool is_aligned_;
  T* memory_;
  int thread_;
};

template <Config config, class Formats>
struct ConvMultistageMainloop : MultistageMainloop<config, Formats> {
  using Stock = MultistageMainloop<config, Formats>;
  using T = typename Stock::Stored;
  static constexpr int tile_m = config.tile.m, tile_n = config.tile.n, tile_k = config.tile.k;

  struct Params {
    Gather gather;
    Operand plain;  // the filter or dy
    int rows, columns, chunks_of_b;
    bool gather_is_aligned, plain_is_aligned;
    Formats format;
  };
  static Params make_params(const Problem& p, const Dealing& /*dealing*/, Where /*where*/, const Gather& gather) {
    const bool gathers_a = p.a.order == Order::row;
    const AnyMatrix& plain = gathers_a ? p.b : p.a;
    return {gather,
            Operand::of(plain),
            static_cast<int>(plain.rows),
            static_cast<int>(plain.columns),
            ceil_div(p.n, weight_chunk),
            is_aligned(gathers_a ? p.a : p.b),
            is_aligned(plain),
            Formats::of(p)};
  }

  template <class Accumulator>
  static WEFT_DEVICE void multiply(const Params& params, typename Stock::Storage& storage, const Work& given,
                                   Accumulator& accumulator, int thread) {
    const Gather& gather = params.gather;
    const PhaseWork work =
        PhaseWork::of(gather, given, [&](int axis, int phase) { return gather.axes[axis].taps_of(phase); });
    if (work.k_begin == work.k_end) return;
    const auto run = [&]<class A, class B>(A, auto of_a, B, auto of_b) WEFT_INLINE {
      const bool aligned[] = {params.gather_is_aligned, params.plain_is_aligned};
      constexpr int gathered = A::major == Major::k ? 0 : 1;
      const LocatedSide<config, T, A::major, tile_m, decltype(of_a)> a(of_a, aligned[gathered], storage.a, thread);
      const LocatedSide<config, T, B::major, tile_n, decltype(of_b)> b(of_b, aligned[1 - gathered], storage.b, thread);
      MultistageSums<config, typename Stock::Mma, Accumulator> sums(accumulator, {}, work, thread);
      Stock::template run<typename Formats::Types>(a, b, params.format.type, work, sums, thread);
    };
    params.format.visit_majors([&]<class A, class B>(A, B) WEFT_INLINE {
      if constexpr (A::major == Major::k) {
        const auto pixels = [&](int k_tile) {
          return [&, tap = work.columns.chunk(k_tile, tile_k)](int row, int k) {
            return gathered(gather, work.m * tile_m + row, tap, k);
          };
        };
        const auto filter = [&](int k_tile) {
          return [&, tap = work.columns.chunk(k_tile, tile_k)](int row, int k) {
            return plain<B::major>(params, tap.index, work.n * tile_n + row, tap.channel + k);
          };
        };
        run(A{}, pixels, B{}, filter);
      } else if constexpr (B::major == Major::mn) {
        const auto dy = [&](int k_tile) {
          return [&, k_tile](int row, int k) {
            return plain<Major::mn>(params, 0, work.m * tile_m + row, k_tile * tile_k + k);
          };
        };
        const auto pixels = [&](int k_tile) {
          return [&, k_tile](int row, int k) {
            const int column = work.n * tile_n + row, chunk = column / weight_chunk;
            const Tap tap =
                gather.columns().chunk(work.batch * static_cast<int>(gather.chunks.value) + chunk, weight_chunk);
            return gathered(gather, k_tile * tile_k + k, tap, column % weight_chunk, chunk < params.chunks_of_b);
          };
        };
        run(A{}, dy, B{}, pixels);
      }
    });
  }

 private:
  static WEFT_DEVICE LineRest<T> gathered(const Gather& gather, int row, const Tap& tap, int skipped,
                                          bool inside = true) {
    Pixel pixel = gather.origin(row);
    WEFT_UNROLL
    for (int i = 0; i < 3; ++i) {
      pixel.at[i] += tap.offsets[i];
      inside &= static_cast<uint32_t>(pixel.at[i]) < static_cast<uint32_t>(gather.axes[i].extent);
    }
    const int channel = tap.channel + skipped;
    return {&images_of<T>(gather)(channel, pixel.at[0], pixel.at[1], pixel.at[2], pixel.image),
            inside && pixel.image < gather.images ? gather.channels - channel : 0};
  }

  template <Major major>
  static WEFT_DEVICE LineRest<T> plain(const Params& params, int tap, int row, int column) {
    const int rows = params.rows - row, columns = params.columns - column;
    return {&params.plain.template matrix<const T, major>(tap, params.rows, params.columns)(row, column),
            rows <= 0 || columns <= 0 ? 0
            : major == Major::k       ? columns
                                      : rows};
  }
};

}  // namespace weft

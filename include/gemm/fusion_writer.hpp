// A fusion's way from sums staged in shared memory to its outputs, in place of OutputWriter. Warps take patches in
// turn.
#pragma once

#include "fusion_patch.hpp"

namespace weft {

// Made after the previous kernel has finished, since it reads alpha.
template <class Program>
class FusedWriter {
  using Ports = typename Program::Ports;

 public:
  using Real = float;
  static constexpr int lines_together = Ports::reduces_across_rows ? 16 : 1;

  // The sums in a row of a patch.
  static WEFT_HOST_DEVICE constexpr int strip_for(int length) { return length % 32 == 0 ? 32 : 16; }

  const Fused<Program>& output;

  WEFT_DEVICE explicit FusedWriter(const Fused<Program>& fusion) : output(fusion), alpha_(fusion.alpha.load()) {}

  // Starts a tile's inputs on their way into L2.
  template <int TileM, int TileN, int Threads>
  WEFT_DEVICE void prefetch(const Work& work, int thread) const {
    const bool swapped = output.transposed;
    const int row = swapped ? work.n * TileN : work.m * TileM, column = swapped ? work.m * TileM : work.n * TileN;
    const int rows = min(swapped ? TileN : TileM, output.lines - row);
    const int sums = min(swapped ? TileM : TileN, output.length - column), columns = sums >> output.halvings();
    const Coord<int, int> corner(row, column >> output.halvings());
    Ports::template for_each<Role::matrix>([&]<class Kind>(auto port, Kind) WEFT_INLINE {
      if (!output.has(port)) return;
      const auto from = window<detail::Unsigned<Kind::bytes>>(output, port, work.batch, corner, 0);
      WEFT_NO_UNROLL
      for (int along = 0; along < columns; along += 128 / Kind::bytes) {
        if (thread < rows) ptx::prefetch_to_l2(&from.tensor(thread, along));
      }
    });
    Ports::template for_each<Role::vector>([&]<class Kind>(auto port, Kind) WEFT_INLINE {
      const Operand& operand = output.ports[port].operand;
      constexpr int pairing = SpreadVectors<Program, 32>::pairing;
      if (!output.has(port) || thread >= (Kind::per == Per::column ? sums / pairing : rows)) return;
      const int index = Kind::per == Per::matrix ? 0 : (Kind::per == Per::row ? row : column / pairing) + thread;
      const int64_t offset = work.batch * operand.batch_stride + index * operand.ld;
      ptx::prefetch_to_l2(static_cast<const char*>(operand.data) + offset * output.ports[port].bytes);
    });
    __syncwarp();
  }

  // As OutputWriter::write. `first` is a multiple of lines_together.
  template <int Threads, class Staged>
  WEFT_DEVICE void write(const Staged& staged, Coord<int, int> corner, int first, int end, int batch,
                         int thread) const {
    constexpr int length = decltype(size<1>(staged))::value, strip = strip_for(length), strips = length / strip;
    static_assert(length % 16 == 0, "weft: a fused kernel's tile.n must be a multiple of 16");
    const int lane = thread % 32, row_end = min(get<0>(corner) + end, output.lines);
    WEFT_NO_UNROLL
    for (int index = thread / 32;; index += Threads / 32) {
      const Coord<int, int> in_tile(first + index / strips * 16, index % strips * strip);
      const Coord<int, int> at(get<0>(corner) + get<0>(in_tile), get<1>(corner) + get<1>(in_tile));
      if (get<0>(at) >= row_end) break;
      if (get<1>(at) >= output.length) continue;
      const Coord<int, int> in_d(get<0>(at), get<1>(at) >> output.halvings());
      SpreadVectors<Program, strip> vectors = {};
      vectors.load(output, at, batch, lane);
      Tensor sums = read_sums<strip>(staged, in_tile, row_end - get<0>(at), lane);
      vectors.widen(output);
      RunningTotals<Program> totals;
      output.with_pairing([&](auto pairing) WEFT_INLINE {
        constexpr int width = strip / pairing;
        Patch<Program, pairing, width, width / 4, Direct, decltype(vectors)> patch = {
            output, {}, vectors, 0, totals, in_d, row_end, batch, lane};
        output.program.apply(patch, sums);
      });
      totals.template flush<strip>(output, at, row_end, batch, lane);
    }
  }

 private:
  template <class Word>
  static WEFT_DEVICE Window<Word> window(const Fused<Program>& fusion, int port, int batch, Coord<int, int> corner,
                                         int row_end) {
    return {fusion.ports[port].operand,
            fusion.ports[port].crosses,
            batch,
            corner,
            {row_end, fusion.length >> fusion.halvings()}};
  }

  // Each lane has one run in each of its two rows, and moves it straight to or from global memory.
  struct Direct {
    template <int I, class Patch, class Words>
    static WEFT_DEVICE void load(const Patch& patch, Words& words) {
      clear(words);
      for_each_vector<I, ElementOf<Words>>(
          patch, [&](auto length, int i, const auto* element) { move_vector<length>(element, &words(i)); });
    }
    template <int I, class Patch, class Words>
    static WEFT_DEVICE void store(const Patch& patch, const Words& words) {
      for_each_vector<I, ElementOf<Words>>(
          patch, [&](auto length, int i, auto* element) { move_vector<length, Space::global>(&words(i), element); });
    }

    template <int I, class Word, class Patch, class Move>
    static WEFT_DEVICE void for_each_vector(const Patch& patch, Move move) {
      constexpr int run = Patch::values / 2, widest = run * sizeof(Word) < 16 ? run : 16 / sizeof(Word);
      const Window<Word> matrix = window<Word>(patch.fusion, I, patch.batch, patch.corner, patch.row_end);
      const Tensor places = share_of_rows<run>(make_identity_tensor(Shape<_16, Int<4 * run>>{}), patch.lane);
      const auto in_vectors_of = [&](auto length) WEFT_INLINE {
        for_each_index(Int<Patch::values / length>{}, [&](int i) {
          const Coord<int, int> at = places(i * length);
          if (matrix.holds(at)) move(length, i * length, &matrix.tensor(at));
        });
      };
      matrix.has_runs_of(widest) ? in_vectors_of(Int<widest>{}) : in_vectors_of(_1{});
    }
  };

  // With alpha = 0 the product counts for nothing, even if it is not a number.
  template <int Strip, class Staged>
  [[nodiscard]] WEFT_DEVICE auto read_sums(const Staged& staged, Coord<int, int> corner, int rows, int lane) const {
    const Tensor places = share_of_rows<Strip / 4>(make_identity_tensor(Shape<_16, Int<Strip>>{}), lane);
    Tensor own = make_tensor<ElementOf<Staged>>(Int<Strip / 2>{});
    Tensor sums = make_tensor<float>(Int<Strip / 2>{});
    clear(own);
    for_each_index(Int<Strip / 8>{}, [&](int i) {
      const auto [row, column] = places(4 * i);
      if (row < rows && alpha_ != 0)
        move_vector<4>(&staged(get<0>(corner) + row, get<1>(corner) + column), &own(4 * i));
    });
    transform(own, sums, [&](auto sum) { return alpha_ * static_cast<float>(sum); });
    return sums;
  }

  const float alpha_;
};

}  // namespace weft

// A triangular product's kernel is a stock one, with a scheduler that leaves out the empty triangle.
#pragma once

#include "assemble.hpp"
#include "catalogue.hpp"
#include "triangular_schedule.hpp"

namespace weft {

// Work::unfinished marks the tiles of the band, whose sums go to the workspace.
template <Config config>
class TriangularScheduler {
  static constexpr int tiles_in_square = square_side / config.tile.n;
  static_assert(config.tile.m == square_side && square_side % config.tile.n == 0);

 public:
  using Params = TriangularSchedule;

  WEFT_DEVICE explicit TriangularScheduler(const Params& schedule) : s(schedule) {}

  WEFT_DEVICE bool next(Work& work) {
    // Where tiles get shorter and shorter, every other wave is dealt backwards.
    const bool backwards = s.trmm.steps > 0 && wave_ % 2 == 1;
    const uint32_t unit = wave_++ * s.workers + (backwards ? s.workers - 1 - blockIdx.x : blockIdx.x);
    if (unit >= static_cast<uint32_t>(s.units)) return false;
    const auto index = static_cast<int>(unit);
    work = s.trmm.steps > 0 ? of_trapezium(index) : s.chunks.rows > 0 ? of_chunk(index) : of_triangle(index);
    return true;
  }

 private:
  [[nodiscard]] WEFT_DEVICE Work of_triangle(int unit) const {
    const RankSchedule& r = s.rank;
    const int square = unit / tiles_in_square;
    Work work = {.k_end = s.k_tiles};
    Coord<int, int> at;
    if (square < r.far_units) {
      const auto [batch, index] = r.far_squares.divide(square);
      at = far_square(index);
      work.batch = batch;
    } else {
      const auto [rest, index] = r.near_squares.divide(square - r.far_units);
      const auto [batch, piece] = r.pieces.divide(rest);
      at = by_diagonals(index, r.far_side + r.diagonals);
      work = {0, 0, batch, r.k_pieces.start(piece), r.k_pieces.start(piece + 1), piece, true};
    }
    const auto [row, column] = at;
    work.m = s.structure.lower() ? row : column;
    work.n = (s.structure.lower() ? column : row) * tiles_in_square + unit % tiles_in_square;
    return work;
  }

  // (row, column) in a lower triangle, counting down one diagonal after another.
  static WEFT_DEVICE Coord<int, int> by_diagonals(int index, int side) {
    int diagonal = 0;
    WEFT_NO_UNROLL
    while (index >= side - diagonal) index -= side - diagonal++;
    return {index + diagonal, index};
  }

  // A band of rows is a rectangle, and then a small triangle. Only the first may be short.
  [[nodiscard]] WEFT_DEVICE Coord<int, int> far_square(int index) const {
    constexpr int rows = RankSchedule::band_rows;
    int first = 0;
    int height = s.rank.far_side % rows;
    WEFT_NO_UNROLL
    for (int count = 0; count = first * height + height * (height + 1) / 2, index >= count; height = rows) {
      index -= count;
      first += height;
    }
    if (index < first * rows) return {s.rank.diagonals + first + index % rows, index / rows};
    const auto [row, column] = by_diagonals(index - first * rows, height);
    return {s.rank.diagonals + first + row, first + column};
  }

  [[nodiscard]] WEFT_DEVICE Work of_trapezium(int unit) const {
    const TrmmSchedule& t = s.trmm;
    const auto [band, in_band] = t.band_units.divide(unit);
    const auto [across, down] = (band == t.last_band ? t.last_band_steps : t.band_steps).divide(in_band);
    const auto [batch, strip] = t.strips.divide(across);
    const int rank = band * static_cast<int>(t.band_steps.value) + down;
    const bool lower = s.structure.lower();
    const int step = lower ? t.steps - 1 - rank : rank;
    return {.m = t.along_m ? step : strip,
            .n = t.along_m ? strip : step,
            .batch = batch,
            .k_begin = lower ? 0 : step * t.k_per_step / config.tile.k,
            .k_end = lower ? min(ceil_div((step + 1) * t.k_per_step, config.tile.k), s.k_tiles) : s.k_tiles};
  }

  // First the chunk of each row that is next to the diagonal, then the second, and so on.
  [[nodiscard]] WEFT_DEVICE Work of_chunk(int unit) const {
    const ChunkSchedule& c = s.chunks;
    const int chunk = static_cast<int>(c.chunk.value);
    auto [index, across] = c.across.divide(unit);
    const auto [batch, strip] = c.strips.divide(across);
    int row = index, piece = 0, begin = index, end = index + 1;
    if (!c.diagonal) {
      WEFT_NO_UNROLL
      for (int count = c.rows - 1; index >= count; count -= chunk, ++piece) index -= count;
      const bool lower = s.structure.lower();
      row = lower ? index + 1 + piece * chunk : index;
      begin = lower ? max(index + 1 - chunk, 0) : index + 1 + piece * chunk;
      end = lower ? index + 1 : min(begin + chunk, c.rows);
      piece += 1 + (!lower && s.structure.routine == Routine::symm ? c.chunk.divide(row + chunk - 1).quotient : 0);
    }
    return {row, strip, batch, begin * c.k_per_row, min(end * c.k_per_row, s.k_tiles), piece, true};
  }

  const Params& s;
  uint32_t wave_ = 0;
};

// A stock epilogue, but for the tiles of the band. It is told that those are unfinished, and so fetches no C for them.
template <Config config, class Mma, class Stock>
class BandEpilogue : public Stock {
 public:
  struct Params {
    typename Stock::Params stock;
    BandOfSums band;
  };
  static Params make_params(const Problem& problem, const Dealing& dealing, void* workspace, Where where,
                            const BandOfSums& band) {
    return {Stock::make_params(problem, dealing, workspace, where), band};
  }

  WEFT_DEVICE BandEpilogue(const Params& params, typename Stock::Storage& storage, int thread)
      : Stock(params.stock, storage, thread), band_(params.band) {}

  template <class Accumulator>
  WEFT_DEVICE void store(const Work& work, Accumulator& accumulator) {
    if (!work.unfinished) return Stock::store(work, accumulator);
    using Sum = typename Mma::ElementC;
    Sum* const corner = static_cast<Sum*>(band_.data) + work.piece * band_.piece_stride +
                        band_.start_of_row(work.m * config.tile.m, work.batch) + work.n * config.tile.n;
    const Tensor tile = make_tensor(make_gmem_ptr(corner), Shape<Int<config.tile.m>, Int<config.tile.n>>{},
                                    make_stride(band_.ld, _1{}));
    copy(VectorCopy<Sum, 2>{}, accumulator,
         Mma::get_slice(ptx::opaque(static_cast<int>(threadIdx.x))).partition_C(tile));
  }

 private:
  const BandOfSums& band_;
};

template <Config config, class Loop, class Stock>
struct TriangularKernel
    : KernelOf<config, Loop, BandEpilogue<config, typename Loop::Mma, Stock>, TriangularScheduler<config>> {
  static constexpr bool is_compiled =
      KernelOf<config, Loop, Stock, TileScheduler>::is_compiled && has_room(config, WEFT_SM);
};

template <Config config, class Formats, class Types>
void launch_triangular_gemm(const Problem& problem, const TriangularSchedule& schedule, const BandOfSums& band,
                            const LaunchContext& context) {
  using Loop = MainloopFor<config, Formats>;
  using Mma = typename Loop::Mma;
  using Stock =
      std::conditional_t<config.persistent, WarpEpilogue<config, Mma, Types>, DirectEpilogue<config, Mma, Types>>;
  using Kernel = TriangularKernel<config, Loop, Stock>;
  relaunch<gemm_entry<Kernel>>({dim3(schedule.workers), dim3(Kernel::threads), sizeof(typename Kernel::Storage),
                                context.stream, dim3(1), context.overlaps, context.where},
                               Kernel::make_params(problem, {}, schedule, nullptr, context.where, band));
}

}  // namespace weft

// Tile schedulers: which tile and range of K a block takes next. Every role in a block runs its own copy.
//
//   for (Work work; scheduler.next(work);) ...
#pragma once

#include "../atoms/launch.hpp"
#include "schedule.hpp"

namespace weft {

struct Work {
  int m = 0, n = 0, batch = 0;  // the tile; with clusters it may lie wholly past the edge
  int k_begin = 0, k_end = 0;   // in tiles; empty only if there is no product, and alpha is 0
  int piece = 0;                // of a split K
  // Stream-K: a tile is finished by the block that has the end of its K.
  bool unfinished = false;  // the sum goes to a later block
  int helpers = 0;          // this many workers just before this one have the start of K
  // Grouped GEMM: tiles are counted from this row and this k, and rows from row_end on belong to another group.
  int row_shift = 0, k_shift = 0, row_end = 0x7FFFFFFF;
  int k_from = 0, k_to = 0x7FFFFFFF;  // and so does the k outside these
  int product = 0;                    // of a list
};

// Data-parallel, persistent and split-K: units of work go round the workers in an order that suits L2.
class TileScheduler {
 public:
  using Params = Schedule;

  WEFT_DEVICE explicit TileScheduler(const Schedule& schedule) : s(schedule), unit_(worker()) {}

  WEFT_DEVICE bool next(Work& work) {
    int tile = 0;
    if (!next_unit(work, tile)) return false;
    place(work, tile);
    return true;
  }

 protected:
  [[nodiscard]] WEFT_DEVICE int worker() const { return s.group.divide(static_cast<int>(blockIdx.x)).quotient; }

  WEFT_DEVICE bool next_unit(Work& work, int& tile) {
    if (unit_ >= static_cast<uint32_t>(s.whole_units)) return false;
    const auto [quotient, piece] = s.pieces.divide(static_cast<int>(unit_));
    tile = quotient;
    work = {.k_begin = s.k_pieces.start(piece), .k_end = s.k_pieces.start(piece + 1), .piece = piece};
    unit_ += s.workers;
    return true;
  }

  // Down each band, then across; every other band runs backwards, so that it starts with the B that L2 still has.
  WEFT_DEVICE void place(Work& work, int tile) const {
    const auto [batch, in_matrix] = s.matrix_units.divide(tile);
    const auto [band, in_band] = s.band_units.divide(in_matrix);
    const auto [across, down] = (band == s.last_band ? s.last_band_rows : s.band_rows).divide(in_band);
    const int row = band * static_cast<int>(s.band_rows.value) + down;
    const int column = band % 2 == 0 ? across : s.columns - 1 - across;
    const int member = s.group.divide(static_cast<int>(blockIdx.x)).remainder;
    work.m = row * s.cluster_m + (s.cluster_m > 1 ? member : 0);
    work.n = column * s.cluster_n + (s.cluster_n > 1 ? member : 0);
    work.batch = batch;
  }

  const Schedule& s;

 private:
  uint32_t unit_;
};

// After the whole units, each worker takes an equal run of the remaining k-tiles, last tile first. So it hands on
// its unfinished sum before it waits for anyone's, and waits only for blocks that started before it: the grid need
// not be resident all at once.
class StreamKScheduler : TileScheduler {
 public:
  using Params = Schedule;

  WEFT_DEVICE explicit StreamKScheduler(const Schedule& schedule)
      : TileScheduler(schedule), end_(s.streamed.start(worker() + 1)) {}

  WEFT_DEVICE bool next(Work& work) {
    int tile = 0;
    if (!next_unit(work, tile) && !next_streamed(work, tile)) return false;
    place(work, tile);
    return true;
  }

 private:
  WEFT_DEVICE bool next_streamed(Work& work, int& tile) {
    const int begin = s.streamed.start(worker());
    if (end_ == begin) return false;
    const auto [index, last] = s.k_tiles.divide(end_ - 1);
    const int tile_start = end_ - 1 - last;
    end_ = begin > tile_start ? begin : tile_start;
    tile = s.whole_units + index;
    work = {
        .k_begin = end_ - tile_start, .k_end = last + 1, .unfinished = last + 1 < static_cast<int>(s.k_tiles.value)};
    WEFT_NO_UNROLL
    while (!work.unfinished && s.streamed.start(worker() - work.helpers) > tile_start) ++work.helpers;
    return true;
  }

  int end_;  // of what is left of this worker's run
};

}  // namespace weft

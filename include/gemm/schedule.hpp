// How a problem's tiles are dealt out to blocks. Plain C++.
#pragma once

#include "../layout/integer.hpp"
#include "config.hpp"
#include "divisor.hpp"
#include "problem.hpp"

namespace weft {

// What the host decides. A cluster of blocks either shares loads or shares out K, never both.
struct Dealing {
  int cluster_m = 1;            // blocks along m that share their loads of B
  int cluster_n = 1;            // blocks along n that share their loads of A
  int cluster_pieces = 1;       // pieces of K that a cluster sums through its shared memory
  int global_pieces = 1;        // times that many, each written to the workspace for a second kernel to sum
  int thread_pieces = 1;        // pieces of K that neighbouring threads of the tiny kernel sum
  int resident_blocks = 0;      // for a persistent kernel; 0 gives each unit of work a block
  bool stream_k = false;        // the last waves are cut along K into equal shares
  bool only_last_wave = false;  // of those, only the one that is not full, whose operands L2 may hold

  [[nodiscard]] constexpr int cluster_size() const { return cluster_m * cluster_n * cluster_pieces; }
};

// Under stream-K each block has a flag for each of its warps, and room for one tile of sums.
inline constexpr int stream_k_flags_per_block = 16;
constexpr size_t stream_k_bytes(const Config& config, const Dealing& dealing) {
  return dealing.resident_blocks *
         (stream_k_flags_per_block * sizeof(uint64_t) + bytes_of(sum_type(config.math), config.tile.m * config.tile.n));
}

inline constexpr int band_height = 2048;

// A worker is the blocks that share loads. A unit is the tiles that one worker computes together, and a piece of K.
struct Schedule {
  int cluster_m, cluster_n;
  Divisor group;  // blocks in a worker
  int workers;

  // Consecutive units go down a band of rows, so that a wave covers a square and its operands stay in L2.
  int columns, last_band;
  Divisor matrix_units, band_units, band_rows, last_band_rows;

  Divisor k_tiles, pieces;
  EvenCut k_pieces;

  int whole_units;   // these go round the workers
  EvenCut streamed;  // and the k-tiles of the rest are shared out among them

  [[nodiscard]] constexpr int blocks() const { return workers * cluster_m * cluster_n; }
};

inline Schedule make_schedule(const Problem& problem, Dims tile, const Dealing& dealing) {
  const int group = dealing.cluster_m * dealing.cluster_n;
  const int rows = ceil_div(problem.m, tile.m * dealing.cluster_m);
  const int columns = ceil_div(problem.n, tile.n * dealing.cluster_n);
  const int k_tiles = ceil_div(problem.k, tile.k);
  const int pieces = dealing.cluster_pieces * dealing.global_pieces;
  const double blocks = static_cast<double>(rows) * columns * problem.batches * pieces * group;
  if (blocks > largest_extent) {
    throw Error("gemm: %.0f tiles are more than the limit of %lld", blocks, static_cast<long long>(largest_extent));
  }
  const int units = rows * columns * problem.batches * pieces;
  int workers = dealing.resident_blocks == 0 ? units : dealing.resident_blocks / group;
  // The last full wave is streamed too, so that no share is shorter than a tile and at most two workers meet in one.
  const int streamed = !dealing.stream_k ? 0
                       : units < workers ? units
                                         : units % workers + (dealing.only_last_wave ? 0 : workers);
  const int64_t shares = dealing.stream_k && streamed > 0 ? int64_t{streamed} * k_tiles : units;
  if (shares > largest_extent) throw Error("gemm: k = %d is too long for stream-K", problem.k);
  if (workers > shares) workers = static_cast<int>(shares);
  const int band = ceil_div(rows, ceil_div(rows, ceil_div(band_height, tile.m * dealing.cluster_m)));
  const int last_band = (rows - 1) / band;
  return {.cluster_m = dealing.cluster_m,
          .cluster_n = dealing.cluster_n,
          .group = group,
          .workers = workers,
          .columns = columns,
          .last_band = last_band,
          .matrix_units = rows * columns,
          .band_units = band * columns,
          .band_rows = band,
          .last_band_rows = rows - last_band * band,
          .k_tiles = k_tiles,
          .pieces = pieces,
          .k_pieces = {k_tiles, pieces},
          .whole_units = units - streamed,
          .streamed = {streamed * k_tiles, workers}};
}

}  // namespace weft

// Which triangle a problem has, how its tiles are dealt out, and where sums wait to be written. Plain C++.
#pragma once

#include "schedule.hpp"
#include "triangular.hpp"

namespace weft {

enum class Routine : std::uint8_t { rank_k, rank_2k, symm, trmm };

// What goes with a Problem. The triangle is D's for the first two routines, and for the others A's, as (m, k).
struct Structure {
  Routine routine;
  Triangle triangle;
  bool hermitian = false, unit = false;

  [[nodiscard]] WEFT_HOST_DEVICE constexpr bool shapes_d() const { return routine <= Routine::rank_2k; }
  [[nodiscard]] WEFT_HOST_DEVICE constexpr bool lower() const { return triangle == Triangle::lower; }
  [[nodiscard]] WEFT_HOST_DEVICE constexpr bool holds(int row, int column) const {
    return lower() ? row >= column : row <= column;
  }
  [[nodiscard]] constexpr Structure transposed() const {
    return {routine, lower() ? Triangle::upper : Triangle::lower, hermitian, unit};
  }
};

// Which squares of a matrix are needed.
enum class Reach : std::uint8_t { all, triangle, diagonal };

// A copy of `from` with every element in place.
struct Expansion {
  AnyMatrix from, to;
  Structure structure = {};
  Reach reach = Reach::all;
};

enum class FmaJob : std::uint8_t {
  compute,
  // A block takes a whole strip of columns, in the order that overwrites no row of B before its last use.
  compute_in_place,
  // After a trmm that multiplied by the empty triangle's zeros, which make NaN of an infinity that they should not
  // have met. The row of D that uses all of B shows which columns have one; their NaNs are computed again.
  mend,
};

// A triangle is cut into squares of this many real numbers a side. Each is a whole number of tiles.
inline constexpr int square_side = 128;

// The sums of the squares on a triangle's `diagonals` longest diagonals, in the workspace, as real numbers.
// Each row of squares is moved left by `skew` more than the one before, so that the band takes no more than its room.
struct BandOfSums {
  void* data = nullptr;
  int64_t ld = 0, batch_stride = 0, piece_stride = 0;
  int diagonals = 0, pieces = 1;
  int skew = 0, first = 0;
  bool joined = false;  // a complex number is two neighbours, and not yet the 2 x 2 that it is made from

  // For pieces of a square A's rows. Then `diagonals` counts all the squares across D.
  int chunk = 0;  // squares of A in a piece; 0 if A is not cut so

  // `squares` is the count along a side of D.
  static BandOfSums of(const Structure& structure, int squares, int batches, int diagonals, int pieces) {
    const int64_t ld = int64_t{diagonals} * square_side, matrix = ld * squares * square_side;
    return {nullptr,   ld,     matrix,      matrix * batches,
            diagonals, pieces, square_side, structure.lower() ? (diagonals - 1) * square_side : 0};
  }

  // All of a row-major matrix.
  static BandOfSums of(const AnyMatrix& x) {
    const int sides = sides_of(x.type);
    return {.data = const_cast<void*>(x.data),
            .ld = x.ld * sides,
            .batch_stride = x.batch_stride * sides,
            .diagonals = static_cast<int>(ceil_div(x.rows * sides, square_side)),
            .joined = true};
  }

  // A piece for each square on A's diagonal, and one for each chunk of those to its left and to its right.
  static BandOfSums of_chunks(const Structure& structure, int rows, int columns, int batches, int chunk) {
    const int64_t ld = int64_t{columns} * square_side, matrix = ld * rows * square_side;
    const int pieces = ceil_div(rows - 1, chunk) + (structure.routine == Routine::symm ? 2 : 1);
    return {nullptr, ld, matrix, matrix * batches, columns, pieces, 0, 0, false, chunk};
  }

  [[nodiscard]] size_t bytes(Type sum) const { return bytes_of(sum, piece_stride * pieces); }

  // Of row `row` of `rows` of squares.
  [[nodiscard]] WEFT_HOST_DEVICE int pieces_in(const Structure& structure, int row, int rows) const {
    if (chunk == 0) return pieces;
    const bool both = structure.routine == Routine::symm;
    return 1 + (both || structure.lower() ? ceil_div(row, chunk) : 0) +
           (both || !structure.lower() ? ceil_div(rows - 1 - row, chunk) : 0);
  }

  [[nodiscard]] WEFT_HOST_DEVICE int64_t start_of_row(int row, int batch) const {
    return batch * batch_stride + row * ld + first - row / square_side * skew;
  }
};

// For a symmetric D. Squares far from the diagonal come first, each with all of K. Those of the band follow in pieces
// of K, and so even out the last wave.
struct RankSchedule {
  int far_side = 0;  // of the triangle of far squares
  int far_units = 0, diagonals = 0;
  Divisor far_squares, near_squares, pieces;
  EvenCut k_pieces;

  static constexpr int band_rows = 8;  // consecutive squares go down this many rows, for L2
  static constexpr int64_t squares_in(int64_t side) { return side * (side + 1) / 2; }
};

// For a triangular operand. A step is a tile's extent along that operand's rows, and a strip its extent across.
// The steps with the longest K come first, a band of them at a time.
struct TrmmSchedule {
  bool along_m = true;
  int steps = 0, k_per_step = 0, last_band = 0;
  Divisor strips, band_units, band_steps, last_band_steps;
};

// For a square A with too few tiles across D: the pieces of BandOfSums::of_chunks in one triangle, or on the diagonal.
struct ChunkSchedule {
  bool diagonal = false;
  int rows = 0, k_per_row = 0;  // of squares; k-tiles in one
  Divisor chunk, strips, across;

  static constexpr int64_t chunks_in(int64_t rows, int64_t chunk) {
    const int64_t longest = (rows - 1 + chunk - 1) / chunk;
    return longest * (rows - 1) - chunk * longest * (longest - 1) / 2;
  }
};

struct TriangularSchedule {
  Structure structure;
  int units, workers, k_tiles;
  // One of these has something in it.
  RankSchedule rank = {};
  TrmmSchedule trmm = {};
  ChunkSchedule chunks = {};
};

// `p` is prepared, and its D row-major. The caller sets the workers.
inline TriangularSchedule make_rank_schedule(const Problem& p, const Structure& structure, Dims tile,
                                             const BandOfSums& band) {
  const int side = ceil_div(p.m, square_side), far_side = side - band.diagonals;
  const auto far = static_cast<int>(RankSchedule::squares_in(far_side));
  const auto near = static_cast<int>(RankSchedule::squares_in(side) - far);
  const int k_tiles = ceil_div(p.k, tile.k);
  return {.structure = structure,
          .units = (far + near * band.pieces) * p.batches * (square_side / tile.n),
          .workers = 0,
          .k_tiles = k_tiles,
          .rank = {far_side, far * p.batches, band.diagonals, far, near, band.pieces, {k_tiles, band.pieces}}};
}

// The triangular operand is A if `along_m`, or else B. About `wave` tiles run at once.
inline TriangularSchedule make_trmm_schedule(const Problem& p, const Structure& structure, Dims tile, bool along_m,
                                             int wave) {
  const int rows = ceil_div(p.m, tile.m), columns = ceil_div(p.n, tile.n);
  const int steps = along_m ? rows : columns, strips = along_m ? columns : rows;
  // A higher band shares more in L2, but mixes long tiles with short. That evens out if there are many waves or bands.
  const int64_t across = int64_t{strips} * p.batches;
  int band = 1;
  while (band < 8 && 2 * band <= steps && 4 * across > wave && (4 * across >= wave * band || steps >= 16 * band))
    band *= 2;
  const int last_band = (steps - 1) / band;
  return {.structure = structure,
          .units = rows * columns * p.batches,
          .workers = 0,
          .k_tiles = ceil_div(p.k, tile.k),
          .trmm = {along_m, steps, (along_m ? tile.m : tile.n) / sides_of(p.d.type), last_band, strips,
                   static_cast<int>(band * across), band, steps - last_band * band}};
}

inline TriangularSchedule make_chunk_schedule(const Problem& p, const Structure& structure, Dims tile, int chunk,
                                              bool diagonal) {
  const int rows = ceil_div(p.m, square_side), strips = ceil_div(p.n, tile.n), across = strips * p.batches;
  return {.structure = structure,
          .units = across * (diagonal ? rows : static_cast<int>(ChunkSchedule::chunks_in(rows, chunk))),
          .workers = 0,
          .k_tiles = ceil_div(p.k, tile.k),
          .chunks = {diagonal, rows, square_side / sides_of(p.d.type) / tile.k, chunk, strips, across}};
}

}  // namespace weft

// The passes round a triangular product. One makes dense factors before it, and one writes a band of D after it.
#pragma once

#include <span>

#include "../atoms/ptx/control.hpp"
#include "kernel.hpp"
#include "triangular_elements.hpp"

namespace weft {

// A block's square of elements, which passes through shared memory to change its order.
template <class T, int Side>
struct StagedSquare {
  static constexpr int threads = 256, own = Side * Side / threads;
  using Storage = SharedArray<T, Layout<Shape<Int<Side>, Int<Side>>, Stride<Int<Side + (sizeof(T) == 2 ? 2 : 1)>, _1>>>;

  // Of the thread's element i.
  static WEFT_DEVICE int line(int i) { return static_cast<int>(threadIdx.x / Side) + i * (threads / Side); }
  static WEFT_DEVICE int place() { return static_cast<int>(threadIdx.x % Side); }

  // visit(i, line, place) for each
  template <class Visit>
  static WEFT_DEVICE void for_each(Visit visit) {
    for_each_index(Int<own>{}, [&](int i) WEFT_INLINE { visit(i, line(i), place()); });
  }
};

template <class T>
struct ExpandKernel {
  static constexpr int side = sizeof(T) <= 4 ? 64 : 32, per_square = square_side / (side * sides_of(type_of<T>));
  using Square = StagedSquare<T, side>;
  static constexpr int threads = Square::threads, blocks_per_sm = 4, most_jobs = 3;
  static constexpr bool is_compiled = true;

  struct Job {
    Factor from;
    Operand to;  // row-major
    Divisor columns, rows;
    int first_block = INT32_MAX;
    Reach reach;
  };
  struct Params {
    Job jobs[most_jobs];
  };

  static void launch(std::span<const Expansion> expansions, const LaunchContext& context) {
    Params params = {};
    int blocks = 0;
    for (Job* job = params.jobs; Expansion x : expansions) {
      if (x.to.order == Order::column) x = {x.from.transposed(), x.to.transposed(), x.structure.transposed(), x.reach};
      const auto rows = static_cast<int>(ceil_div(x.to.rows, side)),
                 columns = x.reach == Reach::diagonal ? per_square : static_cast<int>(ceil_div(x.to.columns, side));
      *job++ = {Factor::of(x.from, x.structure), Operand::of(x.to), columns, rows, blocks, x.reach};
      blocks += static_cast<int>(x.to.batch_count) * rows * columns;
    }
    launch_threads<ExpandKernel>(int64_t{blocks} * threads, params, context);
  }

  static WEFT_DEVICE void run(const Params& params) {
    __shared__ typename Square::Storage storage;
    const int block = static_cast<int>(blockIdx.x);
    const Job& job = params.jobs[block >= params.jobs[2].first_block ? 2 : block >= params.jobs[1].first_block ? 1 : 0];
    const auto [rest, across] = job.columns.divide(block - job.first_block);
    const auto [batch, down] = job.rows.divide(rest);
    const int along = across + (job.reach == Reach::diagonal ? down - down % per_square : 0);
    const int top = down * side, left = along * side;
    ptx::griddepcontrol_launch_dependents();
    ptx::griddepcontrol_wait();
    if (job.reach != Reach::all && job.from.structure.routine == Routine::trmm &&
        !job.from.structure.holds(down / per_square, along / per_square))
      return;
    const Factor& from = job.from;
    const int rows = size<0>(from.layout), columns = size<1>(from.layout);
    const bool by_rows = from.by_rows() != from.is_mirrored(top, left);
    const Tensor staged = storage.tensor();
    const Tensor to = shifted(job.to.template matrix<T, Major::k>(batch, rows, columns), make_coord(top, left));
    if (from.has(top + side - 1, left + side - 1) && (top != left || from.structure.shapes_d())) {
      // All its elements are alike, and need no tests.
      const Tensor lines = shifted(from.operand.matrix<const T, Major::k>(batch, rows, columns),
                                   by_rows ? make_coord(top, left) : make_coord(left, top));
      T values[Square::own] = {};
      if (from.counts(top, left)) Square::for_each([&](int i, int line, int place) { values[i] = lines(line, place); });
      const auto value = [&](int i) { return with_imaginary(values[i], from.sign_at(top, left)); };
      if (by_rows) return Square::for_each([&](int i, int row, int k) { to(row, k) = value(i); });
      Square::for_each([&](int i, int k, int row) { staged(row, k) = value(i); });
    } else {
      stage_one_by_one(from, top, left, batch, by_rows, staged);
    }
    __syncthreads();
    const int lines = left + Square::place() < columns ? rows - top : 0;
    Square::for_each([&](int /*i*/, int row, int k) {
      T* const address = &to(row, k);
      const T value = staged(row, k);
      if (row < lines) *address = value;
    });
  }

 private:
  template <class Staged>
  static WEFT_DEVICE void stage_one_by_one(const Factor& from, int top, int left, int batch, bool by_rows,
                                           const Staged& staged) {
    constexpr int together = Square::own < 8 ? Square::own : 8;  // loads in flight
    const Tensor matrix = from.matrix<const T>(batch);
    WEFT_NO_UNROLL
    for (int first = 0; first < Square::own; first += together) {
      const auto for_each = [&](auto visit) {
        for_each_index(Int<together>{}, [&](int i) WEFT_INLINE {
          const int line = Square::line(first + i), place = Square::place();
          visit(i, top + (by_rows ? line : place), left + (by_rows ? place : line));
        });
      };
      T values[together] = {};
      for_each([&](int i, int row, int k) {
        const bool mirrored = from.is_mirrored(row, k);
        const T* const address = &matrix(mirrored ? k : row, mirrored ? row : k);
        if (from.has(row, k) && (mirrored || from.is_stored(row, k))) values[i] = *address;
      });
      for_each([&](int i, int row, int k) { staged(row - top, k - left) = from.meaning(values[i], row, k); });
    }
  }
};

// Adds the pieces of a band of sums in order, and writes the elements that D has.
template <class T>
struct BandKernel {
  using Value = ValueOf<T>;
  static constexpr int side = 32, sides = sides_of(type_of<T>), per_square = square_side / (side * sides);
  using Square = StagedSquare<Value, side>;
  static constexpr int threads = Square::threads, blocks_per_sm = 2;
  static constexpr bool is_compiled = true;

  struct Params {
    BandOfSums band;
    ElementOutput output;
    Divisor across, down;
    int line_sign, place_sign;
  };

  static void launch(const Problem& p, const Structure& structure, const BandOfSums& band,
                     const LaunchContext& context) {
    const int down = ceil_div(p.m, side), across = min(band.diagonals * per_square, ceil_div(p.n, side));
    launch_threads<BandKernel>(
        int64_t{across} * down * p.batches * threads,
        {band, ElementOutput::of(p, structure), across, down, p.a.conjugate ? -1 : 1, p.b.conjugate ? -1 : 1}, context);
  }

  static WEFT_DEVICE void run(const Params& params) {
    __shared__ typename Square::Storage storage;
    const Structure& structure = params.output.structure;
    const auto [rest, distance] = params.across.divide(static_cast<int>(blockIdx.x));
    const auto [batch, down] = params.down.divide(rest);
    const int along = !structure.shapes_d() ? distance : structure.lower() ? down - distance : down + distance;
    const int top = down * side, left = along * side;
    ptx::griddepcontrol_launch_dependents();
    ptx::griddepcontrol_wait();
    if (along < 0 || !params.output.d.has(top, left)) return;
    if (structure.shapes_d() && abs(down / per_square - along / per_square) >= params.band.diagonals) return;
    Value sums[Square::own], opposites[Square::own] = {};
    add_pieces(params, top, left, batch, sums);
    if (structure.routine == Routine::rank_2k) {
      add_pieces(params, along * side, down * side, batch, opposites);
      Square::for_each([&](int i, int row, int column) { storage.tensor()(column, row) = opposites[i]; });
      __syncthreads();
      Square::for_each([&](int i, int row, int column) { opposites[i] = storage.tensor()(row, column); });
    }
    const auto places = [&](int i) { return make_coord(top + Square::line(i), left + Square::place()); };
    params.output.template write<T>(places, batch, sums, opposites);
  }

 private:
  static WEFT_DEVICE void add_pieces(const Params& params, int top, int left, int batch, Value (&sums)[Square::own]) {
    using Real = std::conditional_t<sizeof(Value) == 4 * sides, float, double>;
    const BandOfSums& band = params.band;
    const int pieces = band.pieces_in(params.output.structure, top / (side * per_square),
                                      ceil_div(static_cast<int>(params.down.value), per_square));
    const int height = band.joined ? 1 : sides;  // of an element, in rows of sums
    const Tensor parts =                         // ((side of A, side of B), row, column, piece)
        make_tensor(
            make_gmem_ptr(static_cast<const Real*>(band.data) + band.start_of_row(top * height, batch) + left * sides),
            make_shape(Shape<_2, _2>{}, Int<side>{}, Int<side>{}, pieces),
            make_stride(make_stride(band.ld, _1{}), band.ld * height, Int<sides>{}, band.piece_stride));
    const auto term = [&](int row, int column, int piece) -> Value {
      if (piece >= pieces || !params.output.d.has(top + row, left + column)) return 0;
      const auto four = parts(make_coord(_, _), row, column, piece);
      if constexpr (sides == 1) {
        return four(0);
      } else {
        return band.joined ? T(four(0, 0), four(0, 1)) : complex_sum<T>(four, params.line_sign, params.place_sign);
      }
    };
    Square::for_each([&](int i, int row, int column) { sums[i] = term(row, column, 0); });
    constexpr int together = sides == 1 ? 4 : 1;  // pieces whose loads are in flight at once
    WEFT_NO_UNROLL
    for (int first = 1; first < pieces; first += together) {
      for_each_index(Int<together>{}, [&](int next) WEFT_INLINE {
        Square::for_each([&](int i, int row, int column) { sums[i] += term(row, column, first + next); });
      });
    }
  }
};

}  // namespace weft

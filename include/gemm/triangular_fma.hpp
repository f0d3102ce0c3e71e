// Every triangular routine by FMA, one element to a thread, in one launch and with no workspace. It suits small
// problems.
#pragma once

#include "../atoms/ptx/control.hpp"
#include "kernel.hpp"
#include "triangular_elements.hpp"

namespace weft {

template <class T>
struct TriangularFmaKernel {
  using Value = ValueOf<T>;
  static constexpr int side = 16, depth = sizeof(T) == 16 ? 32 : 64;
  static constexpr int threads = side * side, blocks_per_sm = 2;
  static constexpr bool is_compiled = true;

  struct Params {
    Factor a, b;
    ElementOutput<T> output;
    int k, batches, rows, units;  // rows of tiles, and units in a matrix
    Divisor strips;
    FmaJob job;
  };

  static void launch(const Problem& p, const Structure& structure, FmaJob job, int most_blocks,
                     const LaunchContext& context) {
    const int rows = ceil_div(p.m, side), strips = ceil_div(p.n, side);
    const int units = job == FmaJob::compute ? rows * strips : strips, blocks = min(units, most_blocks);
    weft::launch(gemm_entry<TriangularFmaKernel>,
                 {dim3(blocks, min(min(p.batches, most_blocks / blocks), 0xFFFF)), dim3(threads), 0, context.stream,
                  dim3(1), context.overlaps, context.where},
                 Params{Factor::of(p.a, structure), Factor::of(p.b), ElementOutput<T>::of(p, structure), p.k, p.batches,
                        rows, units, strips, job});
  }

  static WEFT_DEVICE void run(const Params& params) {
    ptx::griddepcontrol_launch_dependents();
    ptx::griddepcontrol_wait();
    const bool lower = params.output.structure.lower();
    WEFT_NO_UNROLL
    for (int batch = static_cast<int>(blockIdx.y); batch < params.batches; batch += static_cast<int>(gridDim.y)) {
      WEFT_NO_UNROLL
      for (uint32_t unit = blockIdx.x; unit < static_cast<uint32_t>(params.units); unit += gridDim.x) {
        const auto [first, strip] = params.strips.divide(static_cast<int>(unit));
        if (params.job == FmaJob::mend && is_sound(params, strip * side, batch)) continue;
        WEFT_NO_UNROLL
        for (int i = first; i < (params.job == FmaJob::compute ? first + 1 : params.rows); ++i)
          write_tile(params, (lower ? params.rows - 1 - i : i) * side, strip * side, batch);
      }
    }
  }

 private:
  // (row, column) in a tile. Neighbouring lanes write neighbouring memory.
  static WEFT_DEVICE Coord<int, int> own_place(const Params& params) {
    const auto [near, far] = idx2crd(static_cast<int>(threadIdx.x), Shape<Int<side>, Int<side>>{});
    return params.output.d.by_rows() ? Coord<int, int>(far, near) : Coord<int, int>(near, far);
  }

  static WEFT_DEVICE bool is_nan(Value x) { return !(x == x); }  // NOLINT(misc-redundant-expression)

  static WEFT_DEVICE bool is_sound(const Params& params, int left, int batch) {
    const ElementOutput<T>& output = params.output;
    const int row = output.structure.lower() ? params.k - 1 : 0, column = left + static_cast<int>(threadIdx.x);
    const bool looks = threadIdx.x < side && output.has(row, column);
    return __syncthreads_or(looks && is_nan(output.read(output.d, row, column, batch) * Value(0))) == 0;
  }

  static WEFT_DEVICE void write_tile(const Params& params, int top, int left, int batch) {
    const ElementOutput<T>& output = params.output;
    if (output.structure.shapes_d() && !output.structure.holds(top, left)) return;
    const int row = top + get<0>(own_place(params)), column = left + get<1>(own_place(params));
    bool wanted = output.has(row, column);
    if (params.job == FmaJob::mend) {
      wanted = wanted && is_nan(output.read(output.d, row, column, batch));
      if (__syncthreads_or(wanted) == 0) return;
    }
    const Value start = output.start(row, column, batch);
    Value sum = 0, opposite = 0;
    WEFT_NO_UNROLL
    for (int turn = 0; turn < (output.structure.routine == Routine::rank_2k ? 2 : 1); ++turn) {
      const Value dot =
          product(params, turn == 0 ? params.a : params.b, turn == 0 ? params.b : params.a, top, left, batch);
      (turn == 0 ? sum : opposite) = dot;
    }
    if (wanted) output.write(row, column, batch, start, sum, opposite);
  }

  // The thread's element of a * b^T. Summing a stage at a time keeps the error of a long K down.
  static WEFT_DEVICE Value product(const Params& params, const Factor& a, const Factor& b, int top, int left,
                                   int batch) {
    __shared__
    SharedArray<Value, Layout<Shape<Int<side>, Int<depth>, _2>, Stride<Int<depth + 1>, _1, Int<side*(depth + 1)>>>>
        storage;
    const Tensor staged = storage.tensor();
    const Structure& structure = params.output.structure;
    const bool cut = structure.routine == Routine::trmm, lower = structure.lower();
    const auto begin_of = [&](int row) { return cut && !lower ? row : 0; };
    const auto end_of = [&](int row) { return cut && lower ? min(row + 1, params.k) : params.k; };
    const int row = get<0>(own_place(params)), column = get<1>(own_place(params)), end = end_of(top + side - 1);
    const auto [near, far] = idx2crd(static_cast<int>(threadIdx.x), Shape<Int<side>, Int<side>>{});
    Value sum = 0;
    WEFT_NO_UNROLL
    for (int first = begin_of(top); first < end; first += depth) {
      Value loaded[2][depth / side];
      // visit(factor, value, row, k) for the thread's share of a stage
      const auto for_each_loaded = [&, near = near, far = far](auto visit) {
        for_each_index(Int<2 * depth / side>{}, [&](int i) WEFT_INLINE {
          const bool by_rows = (i % 2 == 0 ? a : b).by_rows();
          const int k = i / 2 * side + (by_rows ? near : far);
          if (first + k < end) visit(i % 2, loaded[i % 2][i / 2], by_rows ? far : near, k);
        });
      };
      for_each_loaded([&](int which, Value& value, int line, int k) WEFT_INLINE {
        const Factor& x = which == 0 ? a : b;
        value = static_cast<Value>(x(x.matrix<const T>(batch), (which == 0 ? top : left) + line, first + k));
      });
      __syncthreads();
      for_each_loaded([&](int which, const Value& value, int line, int k) { staged(line, k, which) = value; });
      __syncthreads();
      Value part = 0;
      const int last = min(end_of(top + row) - first, depth);
      for (int k = max(begin_of(top + row) - first, 0); k < last; ++k) part += staged(row, k, 0) * staged(column, k, 1);
      sum += part;
    }
    return sum;
  }
};

}  // namespace weft

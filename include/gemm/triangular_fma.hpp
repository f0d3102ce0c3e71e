// Every triangular routine by FMA, on the operands as they are, in one launch and with no workspace. A block has a
// small tile, and its threads share out K. So it suits small problems, and thin ones that only stream a square matrix.
#pragma once

#include "../atoms/copy.hpp"
#include "../atoms/ptx/control.hpp"
#include "kernel.hpp"
#include "triangular_elements.hpp"

namespace weft {

template <class T>
struct TriangularFmaKernel {
  using Value = ValueOf<T>;
  static constexpr int side = 16, depth = sizeof(T) == 16 ? 64 : 128, steps = depth / side;
  static constexpr int threads = side * side, blocks_per_sm = sizeof(T) == 16 ? 1 : 2;
  static constexpr bool is_compiled = true;

  union Storage {
    // (row, k, factor). The padding spreads the lanes that run along k over the banks.
    static constexpr int pitch = side + 16 / sizeof(Value);
    SharedArray<Value, Layout<Shape<Int<side>, Int<depth>, _2>, Stride<_1, Int<pitch>, Int<pitch * depth>>>> factors;
    // (row, column, group)
    SharedArray<Value, Layout<Shape<Int<side>, Int<side>, Int<side>>, Stride<Int<side>, _1, Int<threads>>>> sums;
  };

  struct Params {
    Factor factors[2];
    ElementOutput output;
    int k, batches, rows, units;  // rows of tiles, and units in a matrix
    Divisor strips;
    FmaJob job;
  };

  static void launch(const Problem& p, const Structure& structure, FmaJob job, int most_blocks,
                     const LaunchContext& context) {
    const int rows = ceil_div(p.m, side), strips = ceil_div(p.n, side);
    const int units = job == FmaJob::compute ? rows * strips : strips, blocks = min(units, most_blocks);
    relaunch<gemm_entry<TriangularFmaKernel>>(
        {dim3(blocks, min(min(p.batches, most_blocks / blocks), 0xFFFF)), dim3(threads), sizeof(Storage),
         context.stream, dim3(1), context.overlaps, context.where},
        Params{{Factor::of(p.a, structure), Factor::of(p.b)},
               ElementOutput::of(p, structure),
               p.k,
               p.batches,
               rows,
               units,
               strips,
               job});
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
  // (row, column) in a tile.
  static WEFT_DEVICE Coord<int, int> own_place() {
    const auto [column, row] = idx2crd(static_cast<int>(threadIdx.x), Shape<Int<side>, Int<side>>{});
    return {row, column};
  }

  // Whether D has this element, and it is NaN once multiplied by `factor`.
  static WEFT_DEVICE bool is_nan(const ElementOutput& output, int row, int column, int batch, float factor) {
    Value x = 0;
    if (output.has(row, column))
      output.with<T>(output.d, batch,
                     [&](const auto& d) { x = scaled_by<Value>(factor, static_cast<Value>(d(row, column))); });
    return x != x;  // NOLINT(misc-redundant-expression)
  }

  static WEFT_DEVICE bool is_sound(const Params& params, int left, int batch) {
    const ElementOutput& output = params.output;
    const int row = output.structure.lower() ? params.k - 1 : 0, column = left + static_cast<int>(threadIdx.x);
    return __syncthreads_or(threadIdx.x < side && is_nan(output, row, column, batch, 0) ? 1 : 0) == 0;
  }

  static WEFT_DEVICE void write_tile(const Params& params, int top, int left, int batch) {
    const ElementOutput& output = params.output;
    if (output.structure.shapes_d() && !output.structure.holds(top, left)) return;
    const int row = top + get<0>(own_place()), column = left + get<1>(own_place());
    const bool mends = params.job == FmaJob::mend, wanted = !mends || is_nan(output, row, column, batch, 1);
    if (mends && __syncthreads_or(wanted ? 1 : 0) == 0) return;
    Value sum[1] = {}, opposite[1] = {};
    WEFT_NO_UNROLL
    for (int turn = 0; turn < (output.structure.routine == Routine::rank_2k ? 2 : 1); ++turn) {
      (turn == 0 ? sum[0] : opposite[0]) =
          product(params, params.factors[turn], params.factors[1 - turn], top, left, batch);
    }
    if (wanted) output.write<T>([&](int) { return make_coord(row, column); }, batch, sum, opposite);
  }

  // A thread's share of a factor's rows from `top` on, on its way to the stage that starts at k = `first`.
  // Only a Shaped factor may have a triangle.
  template <bool Shaped>
  struct Share {
    const Factor& factor;
    const T* data;
    int top;
    T loaded[steps];

    // (row, k) in the stage of the thread's first element. Neighbouring lanes read neighbouring memory.
    [[nodiscard]] WEFT_DEVICE Coord<int, int> place(int first) const {
      const auto [near, far] = idx2crd(ptx::opaque(static_cast<int>(threadIdx.x)), Shape<Int<side>, Int<side>>{});
      const bool by_rows = factor.by_rows() != (Shaped && factor.is_mirrored(top, first));
      return {by_rows ? far : near, by_rows ? near : far};
    }

    // The stored elements are one pass, and the mirrored ones another.
    WEFT_DEVICE void fetch(int first, int end) {
      const int row = top + get<0>(place(first)), k = first + get<1>(place(first));
      const int room = row < size<0>(factor.layout) ? end - k : 0, last = min(first + depth, end) - 1;
      const bool low_corner = Shaped && factor.is_mirrored(top + side - 1, first);
      const bool high_corner = Shaped && factor.is_mirrored(top, last);
      for_each_index(Int<steps>{}, [&](int i) { loaded[i] = T(0.0F); });
      WEFT_NO_UNROLL
      for (int pass = low_corner && high_corner ? 1 : 0; pass < (low_corner || high_corner ? 2 : 1); ++pass) {
        const bool mirrored = Shaped && pass == 1;
        const auto [down, along] = factor.layout.stride();
        const T* address = data + (mirrored ? factor.layout(k, row) : factor.layout(row, k));
        const int64_t step = side * (mirrored ? down : along);
        for_each_index(Int<steps>{}, [&](int i) {
          const bool in_pass = !Shaped || factor.is_stored(row, k + i * side) != mirrored;
          if (i * side < (in_pass ? room : 0)) loaded[i] = *address;
          address += step;
        });
      }
    }

    template <class Stage>
    WEFT_DEVICE void land(int first, const Stage& stage) const {
      const auto [row, k] = place(first);
      for_each_index(Int<steps>{}, [&, row = row, k = k](int i) {
        const T value = Shaped ? factor.meaning(loaded[i], top + row, first + k + i * side)
                               : with_imaginary(loaded[i], factor.sign);
        stage(row, k + i * side) = static_cast<Value>(value);
      });
    }
  };

  // The thread's element of a * b^T. Each group of 16 threads has 4 x 4 sums apiece, over every 16th k.
  static WEFT_DEVICE Value product(const Params& params, const Factor& a, const Factor& b, int top, int left,
                                   int batch) {
    auto& storage = dynamic_shared<Storage>();
    const Tensor staged = storage.factors.tensor();
    const bool cut = a.structure.routine == Routine::trmm, lower = a.structure.lower();
    const int begin = cut && !lower ? top : 0, end = cut && lower ? min(top + side, params.k) : params.k;
    if (begin >= end) return 0;
    const auto [n, m, group] = idx2crd(static_cast<int>(threadIdx.x), Shape<_4, _4, Int<side>>{});
    Share<true> of_a = {a, a.operand.start<const T>(batch), top, {}};
    Share<false> of_b = {b, b.operand.start<const T>(batch), left, {}};
    Tensor sums = make_tensor<Value>(Shape<_4, _4>{});  // (column, row)
    clear(sums);
    WEFT_NO_UNROLL
    for (int first = begin - depth; first < end; first += depth) {
      if (first >= begin) {
        __syncthreads();
        of_a.land(first, staged(_, _, _0{}));
        of_b.land(first, staged(_, _, _1{}));
        __syncthreads();
      }
      if (first + depth < end) {
        of_b.fetch(first + depth, end);
        of_a.fetch(first + depth, end);
      }
      const int last = first < begin ? 0 : min(end - first, depth);
      WEFT_NO_UNROLL
      for (int k = group; k < last; k += side) {
        Tensor rows = make_tensor<Value>(_4{}), columns = make_tensor<Value>(_4{});
        copy(VectorCopy<Value>{}, local_tile(staged(_, k, _0{}), _4{}, m), rows);
        copy(VectorCopy<Value>{}, local_tile(staged(_, k, _1{}), _4{}, n), columns);
        for_each_index(_4{}, [&, m = m](int i) WEFT_INLINE {
          if (a.counts(top + 4 * m + i, first + k))
            for_each_index(_4{}, [&](int j) { sums(j, i) += rows(i) * columns(j); });
        });
      }
    }
    __syncthreads();
    const Tensor all = storage.sums.tensor();
    copy(VectorCopy<Value>{}, sums, local_tile(select<1, 0>(all(_, _, group)), Shape<_4, _4>{}, make_coord(n, m)));
    __syncthreads();
    Value sum = 0;
    const auto [row, column] = own_place();
    for_each_index(Int<side>{}, [&, row = row, column = column](int i) { sum += all(row, column, i); });
    return sum;
  }
};

}  // namespace weft

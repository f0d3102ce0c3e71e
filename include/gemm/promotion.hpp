// What a mainloop does besides multiplying, for fp8 and for split floats: it moves short sums out of the tensor cores,
// applies scales, and does by FMA what the split cannot. `coords` is always the (row, column) in D of each sum.
#pragma once

#include "real_view.hpp"
#include "scheduler.hpp"
#include "split_floats.hpp"

namespace weft {

// multiply(step of A, step of B, first) for the instructions of a window that is Steps instructions deep in memory.
// The smallest products come first, since tensor cores truncate to the size of the sum so far.
template <Math math, int Steps, class Multiply>
WEFT_DEVICE void for_each_product(Multiply multiply) {
  constexpr int parts = parts_of(math);
  WEFT_UNROLL
  for (int order = parts - 1; order >= 0; --order) {
    WEFT_UNROLL
    for (int run = 0; run < Steps; run += parts) {
      WEFT_UNROLL
      for (int part = 0; part <= order; ++part)
        multiply(run + part, run + order - part, order == parts - 1 && run + part == 0);
    }
  }
}

// sums += window. To `compensate` leaves in `window` what that rounded away, for the next one to start from, so that
// the error does not grow with K.
template <class Window, class Sums>
WEFT_DEVICE void add_window(Window& window, Sums& sums, int compensate) {
  // Each loop runs once or not at all. After an `if`, the compiler would keep the sums in two sets of registers.
  WEFT_NO_UNROLL
  for (int pass = 0; pass < compensate; ++pass) {
    for_each_index(size(sums), [&](int i) {
      const float taken = sums(i) + window(i) - sums(i);
      sums(i) += taken;
      window(i) -= taken;
    });
  }
  WEFT_NO_UNROLL
  for (int pass = compensate; pass < 1; ++pass) axpby(1.0F, window, 1.0F, sums);
}

// Compensation takes a tenth more time. It is for a K that is long, or long for the size of D: there an FMA kernel
// would cut K into pieces, which shortens its sums too.
inline bool is_long_sum(const Problem& p) { return p.k > 16384 || int64_t{p.k} * p.k / 4 > int64_t{p.m} * p.n; }

WEFT_HOST_DEVICE constexpr bool has_scales(Math math) {
  return math == Math::fp8 || math == Math::fp8_fast || math == Math::f16x2;
}

// Nothing, for the other kinds.
template <Math math, bool = has_scales(math) || is_promoted(math)>
struct Promotion {
  static Promotion of(const Problem& /*problem*/) { return {}; }
  [[nodiscard]] WEFT_DEVICE int final_scales(const auto&... /*any*/) const { return 0; }
  WEFT_DEVICE void finish(const Work& /*work*/, int /*tile_k*/, const auto&... /*any*/) const {}
};

template <Math math>
struct Promotion<math, true> {
  static constexpr bool scaled = has_scales(math);
  Scales scale_a, scale_b;
  bool in_blocks;  // the scales change along K
  int blocks;      // of K
  // Of scales that do not: 1 if B has one for all columns, 1 if it has more, and otherwise 0.
  int uniform_scalings, column_scalings;
  RealView a, b;

  static Promotion of(const Problem& p) {
    const bool at_end = !p.has_block_scales() && (p.scale_a.data != nullptr || p.scale_b.data != nullptr);
    return {Scales::of(p.scale_a, p.a.rows),
            Scales::of(p.scale_b, p.b.rows),
            p.has_block_scales(),
            ceil_div(p.k, scale_block),
            at_end && p.scale_b.rows <= 1 ? 1 : 0,
            at_end && p.scale_b.rows > 1 ? 1 : 0,
            RealView::of(p.given_a),
            RealView::of(p.given_b)};
  }

  // Whether B's scale may change within an instruction of this width.
  [[nodiscard]] WEFT_DEVICE bool has_column_weights(int width) const {
    return in_blocks && scale_b.data != nullptr && (scale_b.row_shift == 0 || scale_block % width != 0);
  }

  // The scales of one instruction's sums: for a thread's two rows, and for its first column.
  struct Weights {
    float rows[2] = {1, 1}, column = 1;
  };

  // Ask a window ahead, so that the loads have time. `coords` are of one instruction's values.
  template <class Coords>
  [[nodiscard]] WEFT_DEVICE Weights weights(const Coords& coords, int k_block, int batch) const {
    if (math != Math::fp8 || !in_blocks) return {};
    return {{scale_a(get<0>(coords(0)), k_block, batch), scale_a(get<0>(coords(2)), k_block, batch)},
            scale_b(get<1>(coords(0)), k_block, batch)};
  }

  // sums += a window's `scratch`, for one instruction that is Width wide.
  template <int Width, class Coords, class Scratch, class Sums>
  WEFT_DEVICE void add(const Weights& weights, const Coords& coords, int k_block, int batch, const Scratch& scratch,
                       Sums&& sums) const {
    if (math == Math::fp8 && has_column_weights(Width)) {
      for_each_column<8>(
          coords, [&](int column) { return scale_b(column, k_block, batch); },
          [&](int i, float scale) { sums(i) = fmaf(weights.rows[i / 2 % 2] * scale, scratch(i), sums(i)); });
    } else {
      const float factors[] = {weights.rows[0] * weights.column, weights.rows[1] * weights.column};
      for_each_index(size(sums), [&](int i) { sums(i) = fmaf(factors[i / 2 % 2], scratch(i), sums(i)); });
    }
  }

  // The scales that do not change along K, of a thread's rows. The 8 lanes that share its columns each have an eighth
  // of those, which are few enough to load before the first k-tile. `coords` is (values, M, N).
  template <class Coords>
  [[nodiscard]] WEFT_DEVICE auto final_scales(const Work& work, const Coords& coords) const {
    constexpr int rows = 2 * decltype(size<1>(coords))::value, columns = static_size<typename Coords::Layout> / rows;
    FinalScales<rows, ceil_div(columns, 8)> found = {};
    if (!scaled || work.k_begin == work.k_end || uniform_scalings + column_scalings == 0) return found;
    for_each_index(Int<rows>{},
                   [&](int i) { found.rows[i] = scale_a(get<0>(coords(i % 2 * 2, i / 2, 0)), 0, work.batch); });
    for_each_index(Int<ceil_div(columns, 8)>{}, [&](int i) {
      const int column = (8 * i + ptx::opaque(static_cast<int>(threadIdx.x)) / 4 % 8) % columns;
      found.columns[i] = scale_b(get<1>(coords(_, 0, _)(first_value_in(column))), 0, work.batch);
    });
    return found;
  }

  // After the work's last k-tile, by whole warps. Both tensors are (values, M, N).
  template <class Coords, class Accumulator>
  WEFT_DEVICE void finish(const Work& work, int tile_k, const Coords& coords, Accumulator& accumulator) const {
    finish(work, tile_k, coords, accumulator, final_scales(work, coords));
  }
  template <class Coords, class Accumulator, class Final>
  WEFT_DEVICE void finish(const Work& work, int tile_k, const Coords& coords, Accumulator& accumulator,
                          const Final& scales) const {
    const bool has_product = work.k_begin < work.k_end;
    if constexpr (!scaled) {
      transform(accumulator, accumulator, [](float sum) { return sum * (1 / (bf16x3_scale * bf16x3_scale)); });
    } else {
      // After an `if`, the compiler would keep the sums in two sets of registers.
      WEFT_NO_UNROLL
      for (int pass = 0; pass < (has_product ? uniform_scalings : 0); ++pass)
        scale(scales, accumulator, [&](int /*column*/) { return scales.columns[0]; });
      WEFT_NO_UNROLL
      for (int pass = 0; pass < (has_product ? column_scalings : 0); ++pass) {
        scale(scales, accumulator, [&](int column) {
          return __shfl_sync(~0U, scales.columns[column / 8], static_cast<int>(column % 8 * 4 + threadIdx.x % 4));
        });
      }
    }
    if constexpr (parts_of(math) > 1) {
      if (has_product) repair(work, tile_k, coords, accumulator);
    }
  }

 private:
  template <int Rows, int Columns>
  struct FinalScales {
    float rows[Rows], columns[Columns];
  };

  // Of a thread's sums in one of its columns. The other is two further on.
  static WEFT_DEVICE int first_value_in(int column) { return column / 2 * 4 + column % 2; }

  // use(i, of(column of value i))
  template <int Most, class Coords, class Of, class Use>
  static WEFT_DEVICE void for_each_column(const Coords& coords, Of of, Use use) {
    // At most Most loads at a time: the compiler would start them all at once, and run out of registers.
    constexpr int columns = static_size<typename Coords::Layout> / 2, together = columns % Most == 0 ? Most
                                                                                 : columns % 8 == 0  ? 8
                                                                                                     : 2;
    for_each_index(Int<columns / together>{}, [&](int round) WEFT_INLINE {
      const int unknown_zero = ptx::opaque(0);
      float found[together];
      for_each_index(Int<together>{}, [&](int j) {
        found[j] = of(get<1>(coords(first_value_in(round * together + j))) + unknown_zero);
      });
      for_each_index(Int<2 * together>{},
                     [&](int j) { use(first_value_in(round * together + j / 2) + j % 2 * 2, found[j / 2]); });
      if (columns > together) __syncwarp();
    });
  }

  template <class Final, class Accumulator, class OfColumn>
  static WEFT_DEVICE void scale(const Final& scales, Accumulator& accumulator, OfColumn of_column) {
    constexpr int rows = 2 * decltype(size<1>(accumulator))::value;
    for_each_index(Int<static_size<typename Accumulator::Layout> / rows>{}, [&](int column) WEFT_INLINE {
      const float factor = of_column(column);
      for_each_index(Int<rows>{}, [&](int row) {
        float& sum = accumulator(_, row / 2, _)(first_value_in(column) + row % 2 * 2);
        sum = sum * scales.rows[row] * factor;
      });
    });
  }

  // An infinity, a NaN or an overflow, in an input or in a sum, leaves a sum that is not finite. Those are done again.
  template <class Coords, class Accumulator>
  WEFT_DEVICE void repair(const Work& work, int tile_k, const Coords& coords, Accumulator& accumulator) const {
    constexpr int groups = static_size<typename Accumulator::Layout> / 4;
    const auto is_broken = [](float sum) { return !(fabsf(sum) < INFINITY); };
    float probe = 0;
    for_each_index(size(accumulator), [&](int i) { probe = fmaf(accumulator(i), 0.0F, probe); });
    if (__any_sync(~0U, is_broken(probe)) == 0) return;
    const int k_end = a.depth < work.k_end * tile_k ? a.depth : work.k_end * tile_k;
    WEFT_NO_UNROLL
    for (int group = 0; group < groups; ++group) {
      // Registers can only be named by constants.
      const auto for_each_sum = [&](auto use) {
        for_each_index(size(accumulator), [&](int i) {
          if (i / 4 == group) use(i % 4, accumulator(i));
        });
      };
      bool broken = false;
      for_each_sum([&](int, float sum) { broken |= is_broken(sum); });
      if (__any_sync(~0U, broken) == 0) continue;
      const Tensor exact =
          product_by_fma<float>(a.reader<float>(work.batch), b.reader<float>(work.batch), coords(4 * group),
                                coords(4 * group + 3), {a.rows, b.rows}, work.k_begin * tile_k, k_end);
      for_each_sum([&](int i, float& sum) { sum = is_broken(sum) ? exact(i) : sum; });
    }
  }
};

}  // namespace weft

// Reductions, in a fixed order. Each warp leaves its parts in the workspace, and a second kernel combines them.
#pragma once

#include "../atoms/ptx/control.hpp"
#include "fusion_program.hpp"
#include "kernel.hpp"

namespace weft {

template <Reduce How>
WEFT_DEVICE float term_of(float value) {
  return How == Reduce::sum ? value : fabsf(value);
}

// Compared as integers, a NaN is the largest magnitude.
template <Reduce How>
WEFT_DEVICE float combined(float x, float y) {
  return How == Reduce::sum ? x + y : __int_as_float(max(__float_as_int(x), __float_as_int(y)));
}

template <Reduce How, int First, int Last>
WEFT_DEVICE float combined_across_lanes(float value) {
  WEFT_UNROLL
  for (int bit = First; bit <= Last; bit *= 2) value = combined<How>(value, __shfl_xor_sync(~0U, value, bit));
  return value;
}

// Combines each of up to 8 parts over the 8 lanes that have the same columns, which halve the work between them at
// each step. Leaves one total in parts[0], and says which.
template <Reduce How, int Count>
WEFT_DEVICE int combine_across_rows(float (&parts)[Count], int lane) {
  int which = 0;
  WEFT_UNROLL
  for (int half = Count / 2, bit = 16; half > 0; half /= 2, bit /= 2) {
    const bool upper = (lane & bit) != 0;
    WEFT_UNROLL
    for (int i = 0; i < half; ++i) {
      const float kept = upper ? parts[i + half] : parts[i], given = upper ? parts[i] : parts[i + half];
      parts[i] = combined<How>(kept, __shfl_xor_sync(~0U, given, bit));
    }
    which += upper ? half : 0;
  }
  parts[0] = combined_across_lanes<How, 4, 16 / Count>(parts[0]);
  return which;
}

WEFT_DEVICE float& part_of(const Port& port, int batch, int part, int item) {
  return port.operand.matrix<float, Major::k>(batch, 0, 0)(part, item);
}

// What a lane has of the totals of its two rows, along a strip of columns.
template <class Program>
struct RunningTotals {
  using Ports = typename Program::Ports;
  float rows[Ports::count][2] = {};

  // By the whole warp, at the end of the strip of Strip sums that holds `corner`.
  template <int Strip>
  WEFT_DEVICE void flush(const Fused<Program>& fusion, Coord<int, int> corner, int row_end, int batch, int lane) {
    const int first_row = get<0>(corner), strip = get<1>(corner) / Strip;
    const bool inside = first_row < row_end && strip * Strip < fusion.length;
    Ports::template for_each<Role::reduce>([&]<class Kind>(auto port, Kind) WEFT_INLINE {
      if constexpr (Kind::per == Per::row) {
        const float upper = combined_across_lanes<Kind::how, 1, 2>(rows[port][0]);
        const float lower = combined_across_lanes<Kind::how, 1, 2>(rows[port][1]);
        const int row = first_row + lane / 4 + lane % 4 * 8;
        if (inside && lane % 4 < 2 && row < row_end)
          part_of(fusion.ports[port], batch, strip, row) = lane % 4 == 0 ? upper : lower;
      } else if constexpr (Kind::per == Per::matrix) {
        const float total = combined_across_lanes<Kind::how, 1, 16>(combined<Kind::how>(rows[port][0], rows[port][1]));
        if (inside && lane == 0)
          part_of(fusion.ports[port], batch, first_row / 16 * ceil_div(fusion.length, Strip) + strip, 0) = total;
      }
      rows[port][0] = rows[port][1] = 0;
    });
  }
};

// The parts of one reduction, as (part, item, batch).
struct ReductionParts {
  int64_t parts, items, batches;

  ReductionParts(const Problem& problem, const FusionOperand& totals, int strip)
      : parts((totals.per == Per::row ? 1 : int64_t{ceil_div(problem.m, 16)}) *
              (totals.per == Per::column ? 1 : ceil_div(problem.n, strip))),
        items(totals.matrix.rows),
        batches(problem.batches) {}

  [[nodiscard]] size_t bytes() const { return round_up(parts * items * batches * 4, 256); }
  [[nodiscard]] Operand at(const void* data) const { return {data, items, parts * items, false}; }
};

template <Reduce How>
struct TotalKernel {
  static constexpr int threads = 1024, blocks_per_sm = 1;
  static constexpr bool is_compiled = true;

  struct Params {
    Operand parts;
    float* totals;
    int count, items;
    int side_by_side;  // items in a block, a power of two; its threads share out their parts
    Divisor blocks;    // for each matrix
  };

  static void launch(const ReductionParts& layout, const void* parts, float* totals, const LaunchContext& context) {
    if (layout.items == 0 || layout.batches == 0) return;
    int wide = 1;
    while (wide < layout.items && wide < threads && (wide < 32 || wide * layout.parts < 8 * threads)) wide *= 2;
    const auto blocks = static_cast<int>(ceil_div(layout.items, wide));
    launch_threads<TotalKernel>(
        blocks * layout.batches * threads,
        {layout.at(parts), totals, static_cast<int>(layout.parts), static_cast<int>(layout.items), wide, blocks},
        context);
  }

  static WEFT_DEVICE void run(const Params& params) {
    __shared__ float staged[threads];
    ptx::griddepcontrol_launch_dependents();
    const int thread = static_cast<int>(threadIdx.x), groups = threads / params.side_by_side;
    const auto [batch, block] = params.blocks.divide(static_cast<int>(blockIdx.x));
    const int item = block * params.side_by_side + thread % params.side_by_side;
    const int count = item < params.items ? params.count : 0;
    const Tensor parts = params.parts.template matrix<const float, Major::k>(batch, params.count, params.items);
    ptx::griddepcontrol_wait();

    constexpr int together = 16;  // loads in flight
    float total = 0;
    WEFT_NO_UNROLL
    for (int first = thread / params.side_by_side; first < count; first += together * groups) {
      float terms[together];
      for_each_index(Int<together>{},
                     [&](int i) { terms[i] = first + i * groups < count ? parts(first + i * groups, item) : 0; });
      for_each_index(Int<together>{}, [&](int i) { total = combined<How>(total, terms[i]); });
    }
    WEFT_NO_UNROLL
    for (int half = threads / 2; half >= params.side_by_side; half /= 2) {
      if (thread >= half && thread < 2 * half) staged[thread] = total;
      __syncthreads();
      if (thread < half) total = combined<How>(total, staged[thread + half]);
    }
    if (thread < params.side_by_side && item < params.items)
      params.totals[int64_t{batch} * params.items + item] = total;
  }
};

}  // namespace weft

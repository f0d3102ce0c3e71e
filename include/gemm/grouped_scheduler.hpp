// The scheduler of a grouped GEMM. The whole tiles of all groups go round the blocks, and the half tiles go round them
// the other way, so that each block has its share of both. The host does not know a ragged group's size, so each block
// finds its tiles by walking the groups.
#pragma once

#include "../atoms/ptx/control.hpp"
#include "../tensor/algorithm.hpp"
#include "grouped_schedule.hpp"
#include "scheduler.hpp"

namespace weft {

// The parameters of a mainloop or an epilogue, to be indexed by Work::product.
template <Config config, class Params>
struct ForEachProduct {
  Params of[takes_lists(config) ? products_per_launch : 1];

  // In clusters, blocks with full tiles and blocks with a group's last rows would hold each other up.
  [[nodiscard]] static WEFT_HOST_DEVICE int blocks_sharing() { return 1; }
};

template <Config config>
class GroupedScheduler {
  static constexpr int tile_m = config.tile.m, tile_k = config.tile.k;
  static constexpr int stride = 8;  // ends in a sector
  static constexpr bool lists = takes_lists(config);

 public:
  using Params = GroupedSchedule;

  WEFT_DEVICE explicit GroupedScheduler(const GroupedSchedule& schedule)
      : s(schedule), next_{static_cast<int>(blockIdx.x), s.blocks - 1 - static_cast<int>(blockIdx.x)} {
    ptx::griddepcontrol_wait();  // the previous kernel may be writing the ends
  }

  WEFT_DEVICE bool next(Work& work) {
    WEFT_NO_UNROLL
    while (group_ < 0 || pass(rows(end_ - begin_))) {
      if (!is_list()) leap();
      if (++group_ >= s.count) return false;
      begin_ = end_;
      if (!is_list()) end_ = end_of(group_, begin_);
    }
    work = {.k_end = ceil_div(sizes().k, tile_k)};
    take(work);
    if (is_list()) {
      work.product = group_;
      work.row_end = sizes().m;
      return true;
    }
    work.batch = group_;
    if (s.side == Ragged::m) {
      work.row_shift = begin_;
      work.row_end = end_;
    } else {
      cut_k(work);
    }
    return true;
  }

 private:
  // A half tile has rows for only one warpgroup, and takes little more than half the time.
  struct Count {
    int whole, half;
  };

  [[nodiscard]] WEFT_DEVICE bool is_list() const { return lists && s.ends == nullptr; }
  [[nodiscard]] WEFT_DEVICE const GroupedSchedule::Sizes& sizes() const { return s.sizes[is_list() ? group_ : 0]; }
  [[nodiscard]] WEFT_DEVICE int end_of(int group, int begin) const { return min(max(s.ends[group], begin), s.extent); }

  // Of tiles, in a group whose ragged side has this length.
  [[nodiscard]] WEFT_DEVICE Count rows(int length) const {
    const uint32_t m = !is_list() && s.side == Ragged::m ? length : sizes().m;
    const auto halves = static_cast<int>((m + tile_m / 2 - 1) / (tile_m / 2));
    return {halves >> 1, halves & 1};
  }

  // Counts off these rows of tiles, unless this block has a tile among them.
  WEFT_DEVICE bool pass(Count rows) {
    const Count left = {next_.whole - rows.whole * sizes().columns, next_.half - rows.half * sizes().columns};
    if (left.whole < 0 || left.half < 0) return false;
    next_ = left;
    return true;
  }

  // Passes `stride` groups at a time, whose loads are in flight together.
  WEFT_DEVICE void leap() {
    WEFT_NO_UNROLL
    while ((group_ + 1) % stride == 0 && group_ + stride < s.count) {
      int end = end_;
      Count all = {0, 0};
      for_each_index(Int<stride>{}, [&](int i) {
        const int begin = end;
        end = end_of(group_ + 1 + i, begin);
        all = {all.whole + rows(end - begin).whole, all.half + rows(end - begin).half};
      });
      if (!pass(all)) return;
      group_ += stride;
      end_ = end;
    }
  }

  // Whole tiles go down each band of rows, then across, so that a wave's operands stay in L2.
  WEFT_DEVICE void take(Work& work) {
    const int whole_rows = rows(end_ - begin_).whole;
    if (next_.whole >= whole_rows * sizes().columns) {
      work.m = whole_rows;
      work.n = next_.half;
      next_.half += s.blocks;
      return;
    }
    const auto tile = static_cast<uint32_t>(next_.whole), tallest = uint32_t{band_height / tile_m};
    const uint32_t first_row = tile / tallest / sizes().columns * tallest;
    const uint32_t in_band = tile - first_row * sizes().columns, height = min(tallest, whole_rows - first_row);
    work.m = static_cast<int>(first_row + in_band % height);
    work.n = static_cast<int>(in_band / height);
    next_.whole += s.blocks;
  }

  WEFT_DEVICE void cut_k(Work& work) const {
    work.k_shift = s.k_starts_anywhere ? begin_ % tile_k : 0;
    work.k_begin = begin_ / tile_k;
    work.k_end = end_ > begin_ ? ceil_div(end_ - work.k_shift, tile_k) : work.k_begin;
    work.k_from = begin_;
    work.k_to = end_;
  }

  const GroupedSchedule& s;
  Count next_;  // this block's next tile of each kind, counted from the start of this group
  int group_ = -1, begin_ = 0, end_ = 0;
};

}  // namespace weft

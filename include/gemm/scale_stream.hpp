// Block scales for a row of wgmmas, window after window. A load queues behind all the stages that are on their way, so
// the lanes that share a scale each load it for another window, far ahead, and hand it round when its turn comes.
#pragma once

#include "../atoms/ptx/wgmma.hpp"
#include "promotion.hpp"

namespace weft {

// A narrow instruction holds a scale for each of a thread's columns. A wide one needs B's scale to be the same in all.
// A lane loads Depth windows at a time.
template <Math math, int Width, int Instructions, int Depth, int WindowsInBlock>
class ScaleStream {
  static constexpr bool narrow = Width <= 32;
  static constexpr int columns = (narrow ? Width / 4 : 1) * Instructions;
  static constexpr int lines = 2 + columns;  // a thread's two rows come first
  static constexpr int sharing = 4;          // lanes
  // The lanes that share a row also share a wide instruction's scale, so they can multiply the two beforehand.
  static constexpr int holds = narrow ? lines : 2 * columns;

 public:
  template <class Coords>
  WEFT_DEVICE void start(const Promotion<math>& promotion, const Coords& coords, int batch, int window) {
    for (float& factor : factors_) factor = 1;
    if (math != Math::fp8 || !promotion.in_blocks) return;
    for_each_index(Int<lines>{}, [&](int line) {
      const int column = line - 2;
      const int place = line < 2 ? get<0>(coords(2 * line))
                                 : get<1>(coords(narrow ? column / 2 * 4 + column % 2 : column * Width / 2));
      const Scales& scales = scales_of(promotion, line);
      next_[line] = scales.of_batch(batch) + scales.offset_of_row(place) +
                    scales.offset_of_block((window + own_window(line)) / WindowsInBlock);
    });
    load(promotion, window);
  }

  // While the tensor cores work on a window, which is the turn-th since start().
  WEFT_DEVICE void advance(const Promotion<math>& promotion, int window, unsigned turn) {
    if (math != Math::fp8 || !promotion.in_blocks) return;
    if (turn % (sharing * Depth) == 0) {
      for_each_index(Int<Depth * holds>{}, [&](int i) {
        const float* const loaded = coming_ + i / holds * lines;
        ptx::pin(held_[i] = narrow ? loaded[i % holds] : loaded[i % 2] * loaded[2 + i % holds / 2]);
      });
      load(promotion, window + sharing * Depth);
    } else if (Depth > 1 && turn % sharing == 0) {
      for_each_index(Int<(Depth - 1) * holds>{}, [&](int i) { held_[i] = held_[i + holds]; });
    }
    float own[holds];
    for_each_index(Int<holds>{}, [&](int i) {
      own[i] = is_shared_down(i) ? __shfl_sync(~0U, held_[i], static_cast<int>(4 * turn + threadIdx.x % 4), 4 * sharing)
                                 : __shfl_sync(~0U, held_[i], static_cast<int>(turn), sharing);
    });
    for_each_index(Int<2 * columns>{}, [&](int i) { factors_[i] = narrow ? own[i % 2] * own[2 + i / 2] : own[i]; });
  }

  template <class Scratch, class Sums>
  WEFT_DEVICE void add(int instruction, const Scratch& scratch, Sums&& sums) const {
    // A row at a time, so that its factor is read once.
    for_each_index(size(sums), [&](int j) {
      const int row = j / (Width / 4), i = j % (Width / 4) / 2 * 4 + 2 * row + j % 2;
      const int column = instruction * columns / Instructions + (narrow ? i / 4 * 2 + i % 2 : 0);
      sums(i) = fmaf(factors_[2 * column + row], scratch(i), sums(i));
    });
  }

 private:
  // Neighbouring lanes share a row, and every fourth a column.
  static WEFT_DEVICE bool is_shared_down(int line) { return narrow && line >= 2; }
  static WEFT_DEVICE int own_window(int line) {
    return static_cast<int>((is_shared_down(line) ? threadIdx.x / 4 : threadIdx.x) % sharing);
  }
  static WEFT_DEVICE const Scales& scales_of(const Promotion<math>& promotion, int line) {
    return line < 2 ? promotion.scale_a : promotion.scale_b;
  }

  WEFT_DEVICE void load(const Promotion<math>& promotion, int first_window) {
    for_each_index(Int<Depth * lines>{}, [&](int i) {
      const int line = i % lines;
      const Scales& scales = scales_of(promotion, line);
      const int left = (scales.data == nullptr ? 0 : promotion.blocks * WindowsInBlock) - first_window;
      coming_[i] = i / lines * sharing + own_window(line) < left ? *next_[line] : 1;
      next_[line] += sharing / WindowsInBlock * int64_t{get<1>(scales.steps)};
    });
  }

  const float* next_[lines] = {};
  float coming_[Depth * lines] = {}, held_[Depth * holds] = {}, factors_[2 * columns];
};

}  // namespace weft

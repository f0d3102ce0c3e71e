// Block scales for a row of wgmmas, window after window. Tensor cores idle if adding a window takes more than its
// FMAs, so addresses are worked out once for a tile, and each window's scales are loaded during the one before.
#pragma once

#include "../atoms/ptx/control.hpp"
#include "../atoms/ptx/wgmma.hpp"
#include "promotion.hpp"

namespace weft {

// A narrow instruction holds a scale for each of a thread's columns. A wide one needs B's scale to be the same in all.
template <Math math, int Width, int Instructions>
class ScaleStream {
  static constexpr bool narrow = Width <= 32;
  static constexpr int columns = (narrow ? Width / 4 : 1) * Instructions;

 public:
  template <class Coords>
  WEFT_DEVICE void start(const Promotion<math>& promotion, const Coords& coords, int batch, int k_block) {
    for_each_index(_2{}, [&](int i) { row_at_[i] = promotion.scale_a.offset_of_row(get<0>(coords(2 * i))); });
    for_each_index(Int<columns>{}, [&](int i) {
      column_at_[i] = promotion.scale_b.offset_of_row(get<1>(coords(narrow ? i / 2 * 4 + i % 2 : i * Width / 2)));
    });
    a_ = promotion.scale_a.of_batch(batch);
    b_ = promotion.scale_b.of_batch(batch);
    fill_with_ones();
    load(promotion, k_block);
  }

  // Where a window is over sooner than memory answers. The lanes that share a scale share out its blocks.
  WEFT_DEVICE void prefetch(const Promotion<math>& promotion, int first_block, int end_block, int lane) const {
    if (math != Math::fp8 || !promotion.in_blocks) return;
    const auto ask = [&](const Scales& scales, const float* base, const auto& starts, int offset, int step) {
      WEFT_NO_UNROLL
      for (int k = first_block; k < end_block && scales.data != nullptr; k += step) {
        for (const uint32_t start : starts)
          ptx::prefetch_to_l2(base + start + scales.offset_of_block(min(k + offset, end_block - 1)));
      }
    };
    ask(promotion.scale_a, a_, row_at_, lane % 4, 4);
    ask(promotion.scale_b, b_, column_at_, lane / 4, 8);
  }

  // While the tensor cores work on a window.
  WEFT_DEVICE void advance(const Promotion<math>& promotion, int next_block) {
    for_each_index(Int<2 * columns>{}, [&](int i) {
      factors_[i] = rows_[i % 2] * columns_[i / 2];
      if (math == Math::fp8) ptx::pin(factors_[i]);  // moved below the next loads, the product would wait for those too
    });
    load(promotion, next_block);
  }

  template <class Scratch, class Sums>
  WEFT_DEVICE void add(int instruction, const Scratch& scratch, Sums&& sums) const {
    for_each_index(size(sums), [&](int i) {
      const int column = instruction * columns / Instructions + (narrow ? i / 4 * 2 + i % 2 : 0);
      sums(i) = fmaf(factors_[2 * column + i / 2 % 2], scratch(i), sums(i));
    });
  }

 private:
  WEFT_DEVICE void fill_with_ones() {
    for (float& scale : rows_) scale = 1;
    for (float& scale : columns_) scale = 1;
  }

  WEFT_DEVICE void load(const Promotion<math>& promotion, int k_block) {
    if (math != Math::fp8 || !promotion.in_blocks) return;
    const uint32_t along_a = promotion.scale_a.offset_of_block(k_block),
                   along_b = promotion.scale_b.offset_of_block(k_block);
    if (promotion.scale_a.data != nullptr) for_each_index(_2{}, [&](int i) { rows_[i] = a_[row_at_[i] + along_a]; });
    if (promotion.scale_b.data != nullptr)
      for_each_index(Int<columns>{}, [&](int i) { columns_[i] = b_[column_at_[i] + along_b]; });
  }

  uint32_t row_at_[2], column_at_[columns];
  const float *a_, *b_;
  float rows_[2], columns_[columns], factors_[2 * columns];
};

}  // namespace weft

// Starting part of an operand on its way into L2. That reads nothing, so it need not wait for the previous kernel.
#pragma once

#include "../atoms/ptx/control.hpp"
#include "../tensor/tensor.hpp"

namespace weft {

// Rows [row, row + rows) and K in [begin, end) of a (rows,k) matrix, up to `most` cache lines. All `threads` call it.
template <AnyTensor Matrix>
WEFT_DEVICE void prefetch_block(const Matrix& matrix, int row, int rows, int begin, int end, int most, int threads) {
  constexpr int line = 128 / sizeof(ElementOf<Matrix>);
  rows = min(rows, size<0>(matrix) - row);
  if (rows <= 0 || begin >= end) return;
  const bool along_k = stride<1>(matrix) == 1;
  const int64_t ld = along_k ? int64_t{stride<0>(matrix)} : int64_t{stride<1>(matrix)};
  int length = along_k ? end - begin : rows, count = min(along_k ? rows : end - begin, most * line);
  // L2 is very slow to serve many prefetches of one cache line, so lines that share them are taken as one.
  if (ld < line) {
    length += (count - 1) * static_cast<int>(ld);
    count = 1;
  }
  // Threads go across the operand's lines first, in a power of two.
  const int log_count = 32 - __clz(count - 1);
  const auto* const corner = &matrix(row, begin);
  WEFT_NO_UNROLL
  for (int i = static_cast<int>(threadIdx.x); i < most; i += threads) {
    const int across = i & ((1 << log_count) - 1), along = (i >> log_count) * line;
    if (along - (line - 1) >= length) return;
    if (across < count) ptx::prefetch_to_l2(corner + across * ld + min(along, length - 1));
  }
}

}  // namespace weft

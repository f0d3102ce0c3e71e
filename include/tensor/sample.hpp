// Picks the rows or columns to check when a result is too large to check in full. Host and device.
#pragma once

#include "random.hpp"

namespace weft {

// `count` increasing positions in [0, extent): both edges, where kernels go wrong most, and between them one from
// each of a row of equal intervals. It lies anywhere in its interval, so that no position within a tile is favoured.
struct Sample {
  int64_t extent = 0;
  int64_t count = extent;

  WEFT_HOST_DEVICE constexpr int64_t operator[](int64_t index) const {
    const int64_t edge = count < 32 ? (count + 2) / 4 : 8;
    if (count == extent || index < edge) return index;
    if (index >= count - edge) return extent - (count - index);
    const int64_t span = extent - 2 * edge;
    const int64_t intervals = count - 2 * edge;
    const int64_t begin = (index - edge) * span / intervals;
    const int64_t end = (index - edge + 1) * span / intervals;
    return edge + begin + static_cast<int64_t>(random_bits(extent, index) % (end - begin));
  }
};

// Thins the longest of `samples` until together they select at most `limit` elements, or one if that is more.
template <class... Samples>
constexpr void thin_to(int64_t limit, Sample& first, Samples&... rest) {
  while ((first.count * ... * rest.count) > (limit > 1 ? limit : 1)) {
    Sample* longest = &first;
    ((longest = rest.count > longest->count ? &rest : longest), ...);
    longest->count = (longest->count + 1) / 2;
  }
}

}  // namespace weft

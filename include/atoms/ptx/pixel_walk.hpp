// How TMA's im2col mode goes through the pixels, and its limits. Plain C++.
#pragma once

namespace weft::ptx {

// The pixels that loads go through. Along each axis, w first, they run from `lower` in `steps` while they are below
// the extent plus `upper`. Then come those of the next image.
struct PixelWalk {
  int lower[3] = {}, upper[3] = {};
  int steps[3] = {1, 1, 1};
};

// Corners have as many bits as offsets, and a sign among them.
constexpr int largest_im2col_offset(int rank) { return rank == 4 ? 255 : 31; }

constexpr bool fits_im2col(const PixelWalk& walk, int rank) {
  const int most = largest_im2col_offset(rank) / 2;
  const auto fits = [&](int corner) { return corner <= most && corner >= -most - 1; };
  for (int i = 0; i < rank - 2; ++i) {
    if (!fits(walk.lower[i]) || !fits(walk.upper[i]) || walk.steps[i] < 1 || walk.steps[i] > 8) return false;
  }
  return true;
}

}  // namespace weft::ptx

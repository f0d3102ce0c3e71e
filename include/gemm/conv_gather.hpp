// The matrix that a convolution multiplies, as a map from its coordinates into the images. Plain C++.
//
// A row is a pixel of the result. A column is a tap of the filter and a channel, with each tap's channels padded to
// whole chunks. Along each axis, pixel i of phase a reads through tap r the place
//
//   first + step * i + (a + shift + r * spacing) / phases
//
// Only a strided data gradient has more than one phase: the pixels of dx that are equal modulo the stride. Each has
// just the taps for which the division is exact.
#pragma once

#include "../atoms/ptx/pixel_walk.hpp"
#include "divisor.hpp"

namespace weft {

// Evenly spaced taps along one axis, from `tap`, which reads at `offset`.
struct TapRun {
  Divisor count;
  int tap = 0, offset = 0;
};

struct GatherAxis {
  int extent = 1;         // of the images
  Divisor pixels;         // of one phase
  int result_extent = 1;  // of all phases
  int taps = 1;
  int first = 0, step = 1, shift = 0, spacing = 1;
  Divisor phases;
  // A phase has every tap_step-th tap: counts[0] of them if it starts among the first `fuller`, else counts[1].
  int tap_step = 1, offset_step = 1, fuller = 1;
  Divisor counts[2];

  [[nodiscard]] WEFT_HOST_DEVICE TapRun taps_of(int phase) const {
    TapRun none;
    none.count.value = 0;
    WEFT_NO_UNROLL
    for (int tap = 0; tap < tap_step && tap < taps; ++tap) {
      const auto [offset, rest] = phases.divide(phase + shift + tap * spacing);
      if (rest == 0) return {counts[tap < fuller ? 0 : 1], tap, offset};
    }
    return none;
  }
};

// Along one axis, for the TMA mainloop, whose lone loading thread has no time to search for a phase's taps.
inline constexpr int most_tabled_phases = 8;

struct Pixel {
  int at[3];
  int image;
};

struct Tap {
  int index;  // in the filter
  int offsets[3];
  int channel;  // the first of the chunk
  int left[3];  // of the phase's taps along each axis, from this one on
};

struct Gather {
  const void* data = nullptr;
  int64_t strides[4] = {};  // along w, h, d and the images
  int channels = 0, images = 0;
  GatherAxis axes[3];
  Divisor chunks;  // of one tap
  int phase_count = 1;

  // A row's place in the result of one phase.
  [[nodiscard]] WEFT_HOST_DEVICE Pixel pixel(int row) const { return split(row, &GatherAxis::pixels); }
  [[nodiscard]] WEFT_HOST_DEVICE Pixel phase(int index) const { return split(index, &GatherAxis::phases); }

  // Where a row reads, before a tap's offsets.
  [[nodiscard]] WEFT_HOST_DEVICE Pixel origin(int row) const {
    Pixel result = pixel(row);
    WEFT_UNROLL
    for (int i = 0; i < 3; ++i) result.at[i] = axes[i].first + axes[i].step * result.at[i];
    return result;
  }

  // The pixel of the result that a row of a phase is, or -1: a phase may end a pixel before the others.
  [[nodiscard]] WEFT_HOST_DEVICE int result_pixel(int row, int phase_index) const {
    const Pixel own = pixel(row), first = phase(phase_index);
    bool inside = own.image < images;
    uint32_t index = own.image;
    WEFT_UNROLL
    for (int i = 2; i >= 0; --i) {
      const int place = first.at[i] + static_cast<int>(axes[i].phases.value) * own.at[i];
      inside &= place < axes[i].result_extent;
      index = index * axes[i].result_extent + place;
    }
    return inside ? static_cast<int>(index) : -1;
  }

  // The columns of one phase.
  struct Columns {
    const Gather& gather;
    TapRun runs[3];

    [[nodiscard]] WEFT_HOST_DEVICE int chunks() const {
      return static_cast<int>(runs[0].count.value * runs[1].count.value * runs[2].count.value * gather.chunks.value);
    }
    [[nodiscard]] WEFT_HOST_DEVICE Tap chunk(int index, int width) const {
      const auto [in_phase, chunk] = gather.chunks.divide(index);
      const auto [line, w] = runs[0].count.divide(in_phase);
      const auto [d, h] = runs[1].count.divide(line);
      const int places[] = {w, h, d};
      Tap tap = {0, {}, chunk * width, {}};
      WEFT_UNROLL
      for (int i = 2; i >= 0; --i) {
        const GatherAxis& axis = gather.axes[i];
        tap.index = tap.index * axis.taps + runs[i].tap + places[i] * axis.tap_step;
        tap.offsets[i] = runs[i].offset + places[i] * axis.offset_step;
        tap.left[i] = static_cast<int>(runs[i].count.value) - places[i];
      }
      return tap;
    }
    // To the next chunk, with no division.
    WEFT_HOST_DEVICE void advance(Tap& tap, int width) const {
      tap.channel += width;
      if (tap.channel < gather.channels) return;
      tap.channel = 0;
      WEFT_UNROLL
      for (int i = 0, below = 1; i < 3; below *= gather.axes[i++].taps) {
        const GatherAxis& axis = gather.axes[i];
        tap.index += axis.tap_step * below;
        tap.offsets[i] += axis.offset_step;
        if (--tap.left[i] > 0) return;
        tap.left[i] = static_cast<int>(runs[i].count.value);
        tap.index -= tap.left[i] * axis.tap_step * below;
        tap.offsets[i] = runs[i].offset;
      }
    }
  };
  // If there is only one.
  [[nodiscard]] WEFT_HOST_DEVICE Columns columns() const {
    const auto all = [&](int i) { return TapRun{axes[i].counts[0], 0, axes[i].shift}; };
    return {*this, {all(0), all(1), all(2)}};
  }

  // As TMA's im2col mode takes it.
  [[nodiscard]] int im2col_rank() const {
    const GatherAxis& d = axes[2];
    return d.extent == 1 && d.result_extent == 1 && d.taps == 1 && d.first == 0 && d.shift == 0 ? 4 : 5;
  }
  [[nodiscard]] ptx::PixelWalk walk() const {
    ptx::PixelWalk walk;
    for (int i = 0; i < im2col_rank() - 2; ++i) {
      const GatherAxis& axis = axes[i];
      walk.lower[i] = axis.first;
      walk.upper[i] = axis.first + static_cast<int>(axis.pixels.value - 1) * axis.step - (axis.extent - 1);
      walk.steps[i] = axis.step;
    }
    return walk;
  }
  [[nodiscard]] bool fits_im2col() const {
    for (const GatherAxis& axis : axes) {
      const int phases = static_cast<int>(axis.phases.value), reach = (axis.taps - 1) * axis.spacing;
      if (phases > most_tabled_phases) return false;
      if ((phases - 1 + axis.shift + (reach > 0 ? reach : 0)) / phases > ptx::largest_im2col_offset(im2col_rank()))
        return false;
    }
    return ptx::fits_im2col(walk(), im2col_rank());
  }

 private:
  [[nodiscard]] WEFT_HOST_DEVICE Pixel split(int index, Divisor GatherAxis::* extent) const {
    const auto [line, w] = (axes[0].*extent).divide(index);
    const auto [plane, h] = (axes[1].*extent).divide(line);
    const auto [image, d] = (axes[2].*extent).divide(plane);
    return {{w, h, d}, image};
  }
};

}  // namespace weft

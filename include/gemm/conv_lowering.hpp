// From a convolution to the product that kernels compute, with one operand gathered. Plain C++.
#pragma once

#include "conv_gather.hpp"
#include "conv_problem.hpp"

namespace weft {

// In the weight gradient, each tap's channels are padded to a multiple of this.
inline constexpr int weight_chunk = 64;

// What is done to the operands first.
enum class ConvCopies : std::uint8_t {
  none,
  padded,  // unaligned ones are copied, with zeros after each pixel's channels
  filled,  // and the filter in any case: its copy is whole tiles, which TMA loads faster than it fills them
  folded,  // and with the padding along w too, so that a whole row of the filter reads as one pixel's channels
};

// A copy into the workspace. Each line has `left` pixels of zeros, the given pixels, and zeros up to `pitch` elements.
struct PaddedCopy {
  const void* from = nullptr;
  void* to = nullptr;
  int64_t from_stride = 0;  // between pixels
  int64_t lines = 0, pitch = 0;
  int pixels = 0, left = 0, channels = 0;
  Divisor padded_channels;
  int64_t empty_lines = 0;  // after the others
};

class LoweredConv {
 public:
  // The gathered side of `product` says only its type and order. Along the taps, the filter is a batch.
  Problem product;
  Gather gather;
  PaddedCopy copies[2];
  size_t bytes = 0;  // of workspace, for the copies
  bool is_aligned = true;

  // `depth` is the kernel's tile.k.
  LoweredConv(const ConvProblem& problem, int depth, ConvCopies how, char* workspace)
      : product(problem), problem_(problem), how_(how), workspace_(workspace) {
    // Even with no product, a kernel reads the operands' types and orders.
    product.b.order = problem.kind == ConvKind::forward ? Order::row : Order::column;
    if (!problem.has_product()) return;
    const bool weights = problem.kind == ConvKind::backward_weights;
    lower_images();
    const int chunk = weights ? weight_chunk : depth,
              taps = gather.axes[0].taps * gather.axes[1].taps * gather.axes[2].taps;
    gather.chunks = ceil_div(gather.channels, chunk);
    const int columns = taps * round_up(gather.channels, chunk);
    if (weights) {
      product.b = product.a.transposed();
      product.a = as_lines(problem.b, copies[1]).transposed();
      product.n = columns;
      return;
    }
    product.m = gather.images;
    for (const GatherAxis& axis : gather.axes) product.m *= static_cast<int>(axis.pixels.value);
    product.k = columns;
    lower_filter(taps, depth);
  }

  // Whether folding at least halves the chunks.
  static bool is_worth_folding(const ConvProblem& problem, int depth) {
    const ConvAxis w = problem.conv.axis(0);
    const int chunk = problem.kind == ConvKind::forward ? depth : weight_chunk;
    if (problem.kind == ConvKind::backward_data || w.dilation != 1 || problem.conv.c > chunk) return false;
    return 2 * ceil_div(w.filter * folded_channels(problem), chunk) <= w.filter;
  }

  // Whether the copies are small enough for their kernel to count.
  [[nodiscard]] bool can_copy() const { return bytes / 16 <= largest_extent && copies[0].pitch <= largest_extent; }

  // Whether the product's columns are not those of dw, which must then be written by_taps() or through unpadded().
  [[nodiscard]] bool pads_result() const {
    return product.n != problem_.n || (how_ == ConvCopies::folded && is_weights());
  }

  // The product with each tap as a matrix of a batch. Not if folded.
  [[nodiscard]] Problem by_taps() const {
    Problem result = product;
    result.n = gather.channels;
    result.batches = problem_.n / gather.channels;
    for (AnyMatrix* x : {&result.c, &result.d}) {
      x->columns = x->batch_stride = result.n;
      x->batch_count = result.batches;
    }
    return result;
  }

  // The problem for the kernel that sums `pieces`, which are changed to match it.
  [[nodiscard]] Problem unpadded(AnyMatrix& pieces) const {
    Problem result = problem_;
    if (!pads_result()) return result;
    const bool folded = how_ == ConvCopies::folded;
    const int64_t c = problem_.conv.c, padded = int64_t{gather.chunks.value} * weight_chunk;
    const int64_t all_lines = problem_.conv.k * problem_.conv.taps(),
                  lines = folded ? problem_.conv.axis(0).filter : all_lines;
    result.batches = static_cast<int>(all_lines / lines);
    for (AnyMatrix* x : {&result.c, &result.d})
      *x = {x->data, x->type, Order::row, lines, c, c, result.batches, lines * c};
    pieces.ld = folded ? folded_channels(problem_) : padded;
    pieces.batch_stride = folded ? padded : lines * padded;
    return result;
  }

 private:
  [[nodiscard]] bool is_weights() const { return problem_.kind == ConvKind::backward_weights; }

  [[nodiscard]] int run() const { return 16 / bytes_of(problem_.a.type); }

  // Each step along w must be a multiple of 16 bytes, and so must each tap's sums.
  static int64_t folded_channels(const ConvProblem& problem) {
    int64_t channels = round_up(problem.conv.c, 4);
    while (channels * problem.conv.axis(0).stride * bytes_of(problem.a.type) % 16 != 0) channels += 4;
    return channels;
  }

  static GatherAxis forward_axis(const ConvAxis& x) {
    const auto narrow = [](int64_t value) { return static_cast<int>(value); };
    const int pixels = narrow(x.output()), taps = narrow(x.filter), spacing = narrow(x.dilation);
    return {.extent = narrow(x.input),
            .pixels = pixels,
            .result_extent = pixels,
            .taps = taps,
            .first = -narrow(x.padding),
            .step = narrow(x.stride),
            .spacing = spacing,
            .phases = 1,
            .offset_step = spacing,
            .counts = {taps, 1}};
  }

  // dx(i) reads dy((i + padding - r * dilation) / stride).
  static GatherAxis backward_axis(const ConvAxis& x) {
    GatherAxis axis = forward_axis(x);
    const int stride = axis.step, dilation = axis.spacing, padding = -axis.first;
    const int least = padding - (axis.taps - 1) * dilation;
    int common = stride;
    for (int other = dilation, rest = 0; other != 0; common = other, other = rest) rest = common % other;
    axis.result_extent = axis.extent;
    axis.pixels = ceil_div(axis.extent, stride);
    axis.extent = static_cast<int>(x.output());
    axis.first = least >= 0 ? least / stride : -ceil_div(-least, stride);
    axis.step = 1;
    axis.shift = padding - axis.first * stride;
    axis.spacing = -dilation;
    axis.phases = stride;
    axis.tap_step = stride / common;
    axis.offset_step = -dilation / common;
    axis.fuller = (axis.taps - 1) % axis.tap_step + 1;
    axis.counts[0] = ceil_div(axis.taps, axis.tap_step);
    if (axis.taps > axis.tap_step) axis.counts[1] = ceil_div(axis.taps, axis.tap_step) - 1;
    return axis;
  }

  // Gives a copy of x its place in the workspace, and returns its lines. Each has `pixels` of x's rows, and is padded
  // to a multiple of `unit` elements.
  AnyMatrix add_copy(const AnyMatrix& x, PaddedCopy& copy, int64_t unit, int64_t padded_channels, int64_t pixels = 1,
                     int64_t padded_pixels = 1, int64_t left = 0) {
    const int64_t lines = x.rows / pixels, pitch = round_up(padded_pixels * padded_channels, unit);
    copy = {x.data,
            workspace_ == nullptr ? nullptr : workspace_ + bytes,
            x.ld,
            lines,
            pitch,
            static_cast<int>(pixels),
            static_cast<int>(left),
            static_cast<int>(x.columns),
            static_cast<int>(padded_channels),
            copy.empty_lines};
    bytes += round_up(bytes_of(x.type, (lines + copy.empty_lines) * pitch), 256);
    return {copy.to, x.type, Order::row, lines, pitch, pitch};
  }

  AnyMatrix as_lines(const AnyMatrix& x, PaddedCopy& copy) {
    if (weft::is_aligned(x)) return x;
    if (how_ != ConvCopies::none) return add_copy(x, copy, run(), x.columns);
    is_aligned = false;
    return x;
  }

  void lower_images() {
    const Convolution& conv = problem_.conv;
    for (int i = 0; i < 3; ++i) {
      gather.axes[i] = (problem_.kind == ConvKind::backward_data ? backward_axis : forward_axis)(conv.axis(i));
      gather.phase_count *= static_cast<int>(gather.axes[i].phases.value);
    }
    if (how_ == ConvCopies::folded) {
      const ConvAxis w = conv.axis(0);
      const int64_t channels = folded_channels(problem_), pixels = (w.output() - 1) * w.stride + w.filter;
      product.a = add_copy(problem_.a, copies[0], run(), channels, w.input, pixels, w.padding);
      product.a.columns = (w.filter - 1) * channels + conv.c;
      gather.axes[0] = forward_axis({.input = w.output()});
      gather.strides[0] = w.stride * channels;
      gather.strides[1] = product.a.ld;
    } else {
      product.a = as_lines(problem_.a, copies[0]);
      product.a.columns = problem_.a.columns;
      gather.strides[0] = product.a.ld;
      gather.strides[1] = product.a.ld * gather.axes[0].extent;
    }
    for (int i = 2; i < 4; ++i) gather.strides[i] = gather.strides[i - 1] * gather.axes[i - 1].extent;
    gather.data = product.a.data;
    gather.channels = static_cast<int>(product.a.columns);
    gather.images = static_cast<int>(conv.n);
  }

  // Covers the tiles along n that so many channels are likely to get.
  static int64_t whole_tiles(int64_t channels) {
    int64_t width = 16;
    while (width < channels && width < 256) width *= 2;
    return round_up(channels, width);
  }

  void lower_filter(int taps, int depth) {
    const Convolution& conv = problem_.conv;
    const bool forward = problem_.kind == ConvKind::forward, folded = how_ == ConvCopies::folded;
    AnyMatrix lines = {problem_.b.data, problem_.b.type, Order::row, conv.k * conv.taps(), conv.c, conv.c};
    int64_t filters = conv.k;
    if (how_ >= ConvCopies::filled || (how_ == ConvCopies::padded && !weft::is_aligned(lines))) {
      const int64_t pixels = folded ? conv.axis(0).filter : 1;
      filters = forward ? whole_tiles(conv.k) : round_up(conv.k, depth);
      copies[1].empty_lines = (filters - conv.k) * taps;
      lines = add_copy(lines, copies[1], forward ? depth : whole_tiles(conv.c),
                       folded ? folded_channels(problem_) : conv.c, pixels, pixels);
    }
    is_aligned = is_aligned && weft::is_aligned(lines);
    product.b = {lines.data, lines.type, Order::row, filters, lines.columns, taps * lines.ld, taps, lines.ld};
    if (!forward) product.b = product.b.transposed();
  }

  const ConvProblem& problem_;
  ConvCopies how_;
  char* workspace_;
};

}  // namespace weft

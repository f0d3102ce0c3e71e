// A Gather as kernels see it. The ordinary scheduler deals out the phases of a strided data gradient as if they were
// pieces of K, so those of one tile run together; and their rows are written to every stride-th pixel.
#pragma once

#include "conv_gather.hpp"
#include "output.hpp"

namespace weft {

// (channel, w, h, d, image)
template <class T>
WEFT_HOST_DEVICE auto images_of(const Gather& gather) {
  const auto& axes = gather.axes;
  return make_tensor(make_gmem_ptr(static_cast<const T*>(gather.data)),
                     make_shape(gather.channels, axes[0].extent, axes[1].extent, axes[2].extent, gather.images),
                     make_stride(_1{}, gather.strides[0], gather.strides[1], gather.strides[2], gather.strides[3]));
}

// The columns that a work reads, and its range of them.
struct PhaseWork : Work {
  Gather::Columns columns;

  // taps_of(axis, phase) is as GatherAxis::taps_of.
  template <class TapsOf>
  static WEFT_DEVICE PhaseWork of(const Gather& gather, const Work& work, TapsOf taps_of) {
    if (gather.phase_count == 1) return {work, gather.columns()};
    const Pixel phase = gather.phase(work.piece);
    PhaseWork own = {work, {gather, {taps_of(0, phase.at[0]), taps_of(1, phase.at[1]), taps_of(2, phase.at[2])}}};
    own.k_begin = 0;
    own.k_end = own.columns.chunks();
    return own;
  }
};

// For a persistent kernel, with a multiple of the phases as workers. Phases differ in length, so each worker takes them
// in turn. To the epilogue, none is empty.
class PhaseScheduler : TileScheduler {
 public:
  using TileScheduler::Params;
  using TileScheduler::TileScheduler;

  WEFT_DEVICE bool next(Work& work) {
    if (!TileScheduler::next(work)) return false;
    work.piece = s.pieces.divide(work.piece + round_++).remainder;
    work.k_begin = 0;
    work.k_end = 1;
    return true;
  }

 private:
  int round_ = 0;
};

// For WarpEpilogue. Lanes lie along the rows of a piece, with 16 bytes each.
struct PhasedScatter {
  Gather gather;

  template <class Staged>
  WEFT_DEVICE void store(const Staged& staged, Coord<int, int> corner, int phase, const Output& output,
                         int lane) const {
    using T = ElementOf<Staged>;
    constexpr int run = 16 / sizeof(T), runs = decltype(size<1>(staged))::value / run;
    const Tensor d = output.d.matrix<T, Major::k>(0, output.lines, output.length);
    const Coord<int, int> own = idx2crd(lane, Shape<Int<runs>, Int<32 / runs>>{});
    const int place = run * get<0>(own), column = get<1>(corner) + place;
    const int pixels = gather.result_pixel(get<0>(corner) + lane % 16, phase);
    __syncwarp();
    for_each_index(Int<runs / 2>{}, [&](int i) {
      const int row = get<1>(own) + i * 32 / runs, pixel = __shfl_sync(~0U, pixels, row);
      if (pixel >= 0 && column < output.length) move_vector<run, Space::global>(&staged(row, place), &d(pixel, column));
    });
    __syncwarp();
  }
};

// With phases, each pixel starts a matrix of the batch, whose rows are the pixels of its phase further along w.
struct PhasedOutput : Output {
  Gather gather;

  template <class Types>
  static PhasedOutput of(const Problem& product, const Gather& gather) {
    PhasedOutput output = {Output::of<Types>(product), gather};
    if (gather.phase_count == 1) return output;
    for (Operand* x : {&output.c, &output.d}) *x = {x->data, x->ld * gather.axes[0].phases.value, x->ld, false};
    return output;
  }
};

// For BlockEpilogue. Each warp gives the ordinary writer its share of the rows, a run along w at a time.
template <class Types>
class PhasedWriter {
 public:
  static constexpr int lines_together = 1;
  const PhasedOutput& output;

  WEFT_DEVICE explicit PhasedWriter(const PhasedOutput& output) : output(output), stock_(output) {}

  template <int TileM, int TileN, int Threads>
  WEFT_DEVICE void prefetch(const Work& /*work*/, int /*thread*/) const {}

  // With phases, `batch` is the phase.
  template <int Threads, class Staged>
  WEFT_DEVICE void write(const Staged& staged, Coord<int, int> corner, int first, int end, int batch,
                         int thread) const {
    const int share = ceil_div(end - first, Threads / 32);
    int line = first + thread / 32 * share;
    const int stop = min(line + share, end);
    WEFT_NO_UNROLL
    while (line < stop) {
      Run run = {get<0>(corner) + line, batch, stop - line, stop - line};
      if (output.gather.phase_count > 1) run = run_from(run.row, batch);
      stock_.template write<32>(staged, {run.row - line, get<1>(corner)}, line, min(line + run.written, stop),
                                run.batch, thread % 32);
      line += run.length;
    }
  }

 private:
  struct Run {
    int row, batch;
    int length, written;
  };

  [[nodiscard]] WEFT_DEVICE Run run_from(int row, int phase) const {
    const Gather& gather = output.gather;
    const int length = static_cast<int>(gather.axes[0].pixels.value) - gather.pixel(row).at[0];
    const int pixel = gather.result_pixel(row, phase);
    return {0, max(pixel, 0), length,
            pixel < 0                                          ? 0
            : gather.result_pixel(row + length - 1, phase) < 0 ? length - 1
                                                               : length};
  }

  const OutputWriter<Types> stock_;
};

}  // namespace weft

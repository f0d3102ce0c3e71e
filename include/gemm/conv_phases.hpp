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

  template <bool MayHavePhases>
  static WEFT_DEVICE PhaseWork of(const Gather& gather, const Work& work) {
    if (!MayHavePhases || gather.phase_count == 1) return {work, gather.columns()};
    PhaseWork own = {work, gather.columns(work.piece)};
    own.k_begin = 0;
    own.k_end = own.columns.chunks();
    return own;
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
    int length, written;  // a phase may end a pixel before the others
  };

  [[nodiscard]] WEFT_DEVICE Run run_from(int row, int phase_index) const {
    const Gather& gather = output.gather;
    const Pixel pixel = gather.pixel(row), phase = gather.phase(phase_index);
    const GatherAxis& w = gather.axes[0];
    const int length = static_cast<int>(w.pixels.value) - pixel.at[0];
    bool inside = pixel.image < gather.images;
    int index = pixel.image, place = 0;
    WEFT_UNROLL
    for (int i = 2; i >= 0; --i) {
      const GatherAxis& axis = gather.axes[i];
      place = phase.at[i] + static_cast<int>(axis.phases.value) * pixel.at[i];
      inside = inside && place < axis.result_extent;
      index = inside ? index * axis.result_extent + place : 0;
    }
    const bool ends_early = place + static_cast<int>(w.phases.value) * (length - 1) >= w.result_extent;
    return {0, index, length, !inside ? 0 : ends_early ? length - 1 : length};
  }

  const OutputWriter<Types> stock_;
};

}  // namespace weft

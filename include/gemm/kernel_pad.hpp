// Makes the padded copies of a convolution's operands. A thread writes 16 bytes.
#pragma once

#include "../atoms/copy.hpp"
#include "../atoms/ptx/control.hpp"
#include "conv_lowering.hpp"
#include "kernel.hpp"

namespace weft {

// T is any integer of the elements' size.
template <class T>
struct PadKernel {
  static constexpr int threads = 256, blocks_per_sm = 1, run_length = 16 / sizeof(T);
  static constexpr bool is_compiled = true;

  struct Job : PaddedCopy {
    Divisor runs_per_line;
    int blocks;
  };
  struct Params {
    Job jobs[2];
  };

  static void launch(const LoweredConv& lowered, const LaunchContext& context) {
    const auto job = [](const PaddedCopy& copy) {
      const auto runs = static_cast<int>(copy.pitch / run_length);
      return Job{copy, runs, static_cast<int>(ceil_div((copy.lines + copy.empty_lines) * runs, threads))};
    };
    const Params params = {{job(lowered.copies[0]), job(lowered.copies[1])}};
    launch_threads<PadKernel>((int64_t{params.jobs[0].blocks} + params.jobs[1].blocks) * threads, params, context);
  }

  static WEFT_DEVICE void run(const Params& params) {
    const bool second = static_cast<int>(blockIdx.x) >= params.jobs[0].blocks;
    const Job& job = params.jobs[second ? 1 : 0];
    const int block = static_cast<int>(blockIdx.x) - (second ? params.jobs[0].blocks : 0);
    const int index = block * threads + static_cast<int>(threadIdx.x);
    const auto [line, own_run] = job.runs_per_line.divide(index);
    ptx::griddepcontrol_launch_dependents();
    ptx::griddepcontrol_wait();
    if (line >= job.lines + job.empty_lines) return;
    const int pixels = line < job.lines ? job.pixels : 0;
    const Tensor from =  // (channel, pixel)
        make_tensor(make_gmem_ptr(static_cast<const T*>(job.from)), make_shape(job.channels, job.pixels, job.lines),
                    make_stride(_1{}, job.from_stride, job.from_stride * job.pixels))(_, _, line);
    Tensor values = make_tensor<T>(Int<run_length>{});
    for_each_index(size(values), [&, first = own_run * run_length](int i) {
      const auto [padded_pixel, channel] = job.padded_channels.divide(first + i);
      const int pixel = padded_pixel - job.left;
      values(i) = pixel >= 0 && pixel < pixels && channel < job.channels ? from(channel, pixel) : T{0};
    });
    copy(VectorCopy<T>{}, values,
         make_tensor(make_gmem_ptr(static_cast<T*>(job.to) + int64_t{index} * run_length), Int<run_length>{}));
  }
};

}  // namespace weft

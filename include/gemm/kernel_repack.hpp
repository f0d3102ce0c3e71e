// Copies A and B into aligned workspace, for the kernels that load 16 bytes at a time. Each copy must be
// smaller than 32 GiB.
#pragma once

#include "../atoms/ptx/control.hpp"
#include "../atoms/unaligned.hpp"
#include "kernel.hpp"
#include "operand.hpp"

namespace weft {

// T is any type of the elements' size.
template <class T>
struct RepackKernel {
  static constexpr int threads = 256, blocks_per_sm = 1;
  static constexpr bool is_compiled = true;
  static constexpr int run_length = 16 / sizeof(T), runs_per_thread = 2;

  struct Job {
    Operand from, to;
    int length;
    Divisor runs_per_line, lines;
    int batches;
    int blocks;

    // An empty `to` makes an empty job.
    static Job of(const AnyMatrix& from, const AnyMatrix& to) {
      const int length = static_cast<int>(to.line_length()), runs = ceil_div(length, run_length);
      const int lines = static_cast<int>(to.line_count()), batches = static_cast<int>(to.batch_count);
      return {Operand::of(from),
              Operand::of(to),
              length,
              runs,
              lines,
              batches,
              ceil_div(runs * lines * batches, threads * runs_per_thread)};
    }
  };
  struct Params {
    Job jobs[2];
  };

  static void launch(const Params& params, const LaunchContext& context) {
    launch_threads<RepackKernel>((int64_t{params.jobs[0].blocks} + params.jobs[1].blocks) * threads, params, context);
  }

  static WEFT_DEVICE void run(const Params& params) {
    const bool second = static_cast<int>(blockIdx.x) >= params.jobs[0].blocks;
    const Job& job = params.jobs[second ? 1 : 0];
    const int block = static_cast<int>(blockIdx.x) - (second ? params.jobs[0].blocks : 0);
    // move(i, place in the line, address(operand)) for each of this thread's runs
    const auto for_each_run = [&](auto move) {
      for_each_index(Int<runs_per_thread>{}, [&](int i) {
        const int index = (block * runs_per_thread + i) * threads + static_cast<int>(threadIdx.x);
        const auto [lines, run] = job.runs_per_line.divide(index);
        const auto [batch, line] = job.lines.divide(lines);
        if (batch >= job.batches) return;
        move(i, run * run_length, [&, at = make_coord(line, run * run_length), batch = batch](const Operand& operand) {
          return &operand.matrix<T, Major::k>(batch, static_cast<int>(job.lines.value), job.length)(at);
        });
      });
    };
    ptx::griddepcontrol_launch_dependents();
    ptx::griddepcontrol_wait();
    UnalignedRun<T> runs[runs_per_thread];
    for_each_run([&](int i, int place, auto address) { runs[i].load(address(job.from), place, job.length - place); });
    for_each_run([&](int i, int /*place*/, auto address) { runs[i].store(address(job.to)); });
  }
};

}  // namespace weft

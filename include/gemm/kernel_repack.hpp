// Copies A and B into aligned workspace, for the kernels that load 16 bytes at a time.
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
    Shape<int, int, int> runs;  // in a line, lines, and matrices
    int blocks;

    // An empty `to` makes an empty job.
    static Job of(const AnyMatrix& from, const AnyMatrix& to) {
      const int length = static_cast<int>(to.line_length());
      const Shape<int, int, int> runs(ceil_div(length, run_length), static_cast<int>(to.line_count()),
                                      static_cast<int>(to.batch_count));
      return {Operand::of(from), Operand::of(to), length, runs,
              static_cast<int>(ceil_div(size(runs), threads * runs_per_thread))};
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
    using Run = Shape<Int<run_length>, _1>;
    Tensor values = make_tensor<T>(Shape<Int<run_length>, Int<runs_per_thread>>{});
    const auto for_each_run = [&](auto move) {
      for_each_index(Int<runs_per_thread>{}, [&](int i) {
        const auto [run, line, batch] =
            idx2crd((block * runs_per_thread + i) * threads + static_cast<int>(threadIdx.x), job.runs);
        if (batch >= get<2>(job.runs)) return;
        move(values(_, i), run * run_length, [&, tile = make_coord(run, line), batch = batch](const Operand& operand) {
          return local_tile(operand.matrix<T, Major::mn>(batch, job.length, get<1>(job.runs)), Run{}, tile);
        });
      });
    };
    ptx::griddepcontrol_wait();
    ptx::griddepcontrol_launch_dependents();
    for_each_run([&](auto run, int place, auto memory) {
      if (place > 0 && place + 2 * run_length <= job.length) {
        copy(UnalignedLoad<T>{}, memory(job.from), run);
      } else {
        copy_padded(VectorCopy<T, 1>{}, memory(job.from), run, make_identity_tensor(Int<run_length>{}),
                    job.length - place);
      }
    });
    for_each_run([&](auto run, int /*place*/, auto memory) { copy(VectorCopy<T>{}, run, memory(job.to)); });
  }
};

}  // namespace weft

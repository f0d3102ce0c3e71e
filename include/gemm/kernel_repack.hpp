// Copies A and B into aligned workspace, for the kernels that load 16 bytes at a time. Each copy must be
// smaller than 32 GiB.
#pragma once

#include "../atoms/ptx/control.hpp"
#include "../atoms/unaligned.hpp"
#include "kernel.hpp"
#include "operand.hpp"
#include "preparation.hpp"

namespace weft {

// 16 integers of 4 bits, on their way to 8. They start on a multiple of 8 bytes.
struct NibbleRun {
  alignas(8) u8 bytes[8];

  // `count` of them are in the line.
  WEFT_DEVICE void load(const u8* from, int /*place*/, int count) {
    if (count >= 16) return move_vector<8>(from, bytes);
    for_each_index(_8{}, [&](int i) { bytes[i] = 2 * i < count ? from[i] : 0; });
  }

  WEFT_DEVICE void store(u8* to, bool is_signed) const {
    const uint32_t sign = is_signed ? 0x08080808 : 0;
    const auto extended = [&](uint32_t x) { return (x & 0x0F0F0F0F) | (x & sign) * 0x1E; };
    uint32_t packed[2];
    alignas(16) uint32_t wide[4];
    pack_words(bytes, packed);
    for_each_index(_4{}, [&](int i) {
      wide[i] = __byte_perm(extended(packed[i / 2]), extended(packed[i / 2] >> 4), i % 2 == 0 ? 0x5140 : 0x7362);
    });
    move_vector<4, Space::global>(wide, reinterpret_cast<uint32_t*>(to));
  }
};

// T is any type of the copy's elements' size. With Widens that is a byte, and the operands are aligned 4-bit integers.
template <class T, bool Widens = false>
struct RepackKernel {
  static constexpr int threads = 256, blocks_per_sm = 1;
  static constexpr bool is_compiled = true;
  static constexpr int run_length = 16 / sizeof(T), runs_per_thread = Widens ? 4 : 2;

  struct Job {
    Operand from, to;
    int length;
    Divisor runs_per_line, lines;
    int batches;
    int blocks;
    bool is_signed;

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
              ceil_div(runs * lines * batches, threads * runs_per_thread),
              from.type == Type::s4};
    }
  };
  struct Params {
    Job jobs[2];
  };

  // `prepared` is from prepared_problem.
  static void launch(const Problem& prepared, const Preparation& which, const LaunchContext& context) {
    const Params params = {{Job::of(prepared.given_a, which.a ? prepared.a : AnyMatrix{}),
                            Job::of(prepared.given_b, which.b ? prepared.b : AnyMatrix{})}};
    launch_threads<RepackKernel>((int64_t{params.jobs[0].blocks} + params.jobs[1].blocks) * threads, params, context);
  }

  static WEFT_DEVICE void run(const Params& params) {
    const bool second = static_cast<int>(blockIdx.x) >= params.jobs[0].blocks;
    const Job& job = params.jobs[second ? 1 : 0];
    const int block = static_cast<int>(blockIdx.x) - (second ? params.jobs[0].blocks : 0);
    // move(i, place in the line, address(operand, place)) for each of this thread's runs
    const auto for_each_run = [&](auto move) {
      for_each_index(Int<runs_per_thread>{}, [&](int i) {
        const int index = (block * runs_per_thread + i) * threads + static_cast<int>(threadIdx.x);
        const auto [lines, run] = job.runs_per_line.divide(index);
        const auto [batch, line] = job.lines.divide(lines);
        if (batch >= job.batches) return;
        move(i, run * run_length, [&, line = line, batch = batch](const Operand& operand, int place) {
          return &operand.matrix<T, Major::k>(batch, static_cast<int>(job.lines.value), job.length)(line, place);
        });
      });
    };
    ptx::griddepcontrol_launch_dependents();
    // The blocks that start before the previous kernel has ended ask for their cache lines, 8 MiB in all.
    if (Widens && blockIdx.x < 1024 && threadIdx.x % 16 == 0)
      for_each_run([&](int /*i*/, int place, auto address) { ptx::prefetch_to_l2(address(job.from, place / 2)); });
    ptx::griddepcontrol_wait();
    std::conditional_t<Widens, NibbleRun, UnalignedRun<T>> runs[runs_per_thread];
    for_each_run([&](int i, int place, auto address) {
      runs[i].load(address(job.from, Widens ? place / 2 : place), place, job.length - place);
    });
    for_each_run([&](int i, int place, auto address) {
      if constexpr (Widens) {
        runs[i].store(address(job.to, place), job.is_signed);
      } else {
        runs[i].store(address(job.to, place));
      }
    });
  }
};

}  // namespace weft

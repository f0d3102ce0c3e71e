// Copies A and B into the form that their kernel loads: aligned rows along K, of real numbers, widened or split into
// parts. A block takes a tile through shared memory, so that it both reads and writes whole lines.
#pragma once

#include "../atoms/copy.hpp"
#include "../atoms/ptx/control.hpp"
#include "../atoms/remote.hpp"
#include "../tensor/reduce.hpp"
#include "kernel_repack.hpp"
#include "preparation.hpp"
#include "promotion.hpp"

namespace weft {

// Source is float, double or a byte. Parts is 1, 2 for scaled f16, or 3 for bf16.
template <class Source, int Parts>
struct PrepareKernel {
  static constexpr int threads = 256, blocks_per_sm = Parts == 2 && WEFT_SM == 90 ? 5 : 4;
  static constexpr bool is_compiled = true;
  using Part = std::conditional_t<Parts == 3, bf16, std::conditional_t<Parts == 2, f16, Source>>;
  static constexpr int side = 32, run_length = 16 / sizeof(Source),
                       depth = side * run_length;  // a tile is side x side runs
  static constexpr int own_runs = side * side / threads, line = depth * Parts, pitch = line + 16 / sizeof(Part);
  // Where rows are contiguous, a thread may read a square of runs across them, and turn it in its registers.
  static constexpr bool turns = own_runs == run_length;
  static constexpr int most_peers = 8;  // blocks in a cluster

  struct Job {
    RealView from;
    Operand to, scales;
    int length;  // of a line of `to`
    bool along_k, in_vectors;
    Divisor near, far;  // blocks along the way that `from` is contiguous, and across it
    int blocks;

    static Job of(const AnyMatrix& from, const AnyMatrix& to) {
      const RealView view = RealView::of(from);
      const bool along_k = from.order == Order::row;
      const int stripes = ceil_div(view.rows, side), deep = Parts == 2 ? 1 : ceil_div(view.depth, depth);
      return {view,
              Operand::of(to),
              Operand::of(row_scales_of(to)),
              static_cast<int>(to.columns),
              along_k,
              is_aligned(from) && (along_k ? !is_complex(from.type) && bits_of(from.type) > 4 : turns),
              along_k ? deep : stripes,
              along_k ? stripes : deep,
              static_cast<int>(stripes * deep * to.batch_count)};
    }
  };
  struct Params {
    Job jobs[2];
  };

  // `prepared` is from prepared_problem.
  static void launch(const Problem& prepared, const Preparation& which, const LaunchContext& context) {
    const Params params = {{which.a ? Job::of(prepared.given_a, prepared.a) : Job{},
                            which.b ? Job::of(prepared.given_b, prepared.b) : Job{}}};
    // A row's scale depends on all of it, so a cluster takes a whole stripe.
    const int k_tiles = ceil_div(prepared.k, depth), peers = Parts != 2 || !context.overlaps ? 1
                                                             : k_tiles < most_peers          ? k_tiles
                                                                                             : most_peers;
    relaunch<gemm_entry<PrepareKernel>>({dim3(params.jobs[0].blocks + params.jobs[1].blocks, peers), dim3(threads), 0,
                                         context.stream, dim3(1, peers), context.overlaps, context.where},
                                        params);
  }

  static WEFT_DEVICE void run(const Params& params) {
    const int block = static_cast<int>(blockIdx.x);
    const bool second = block >= params.jobs[0].blocks;
    const Job& job = params.jobs[second ? 1 : 0];
    const auto [rest, near] = job.near.divide(block - (second ? params.jobs[0].blocks : 0));
    const auto [batch, far] = job.far.divide(rest);
    const Tile tile = {job, job.along_k ? far : near, job.along_k ? near : far, batch};
    ptx::griddepcontrol_launch_dependents();
    ptx::griddepcontrol_wait();
    if constexpr (Parts == 2) {
      scale_and_prepare(tile);
    } else {
      prepare(tile, tile.load(), [](int /*row*/) { return bf16x3_scale; });
    }
  }

 private:
  using Runs = decltype(make_tensor<Source>(Shape<Int<run_length>, Int<own_runs>>{}));

  struct Tile {
    const Job& job;
    int stripe, k_tile, batch;

    // (row, run) in the tile of a thread's run i. Neighbouring lanes read neighbouring memory.
    [[nodiscard]] WEFT_DEVICE Coord<int, int> place(int i) const {
      if (turns && job.in_vectors && !job.along_k) {
        const auto [square, run] = idx2crd(static_cast<int>(threadIdx.x), Shape<Int<side / own_runs>, Int<side>>{});
        return {square * own_runs + i, run};
      }
      const auto [near, far] = idx2crd(static_cast<int>(threadIdx.x) + i * threads, Shape<Int<side>, Int<side>>{});
      return job.along_k ? Coord<int, int>(far, near) : Coord<int, int>(near, far);
    }

    [[nodiscard]] WEFT_DEVICE bool has_row(int row) const { return stripe * side + row < job.from.rows; }

    // Past the edge are zeros.
    [[nodiscard]] WEFT_DEVICE Runs load() const {
      const auto read = job.from.template reader<Source>(batch);
      const int first_row = stripe * side, first_k = k_tile * depth;
      const bool whole = has_row(side - 1) && first_k + depth <= job.from.depth;
      Runs runs;
      const auto for_each_run = [&](auto use) {
        for_each_index(Int<own_runs>{}, [&](int i) WEFT_INLINE {
          use(runs(_, i), first_row + get<0>(place(i)), first_k + get<1>(place(i)) * run_length);
        });
      };
      if (turns && whole && job.in_vectors && !job.along_k) {
        const auto [row, run] = place(0);
        for_each_index(Int<run_length>{}, [&, row = row, run = run](int j) WEFT_INLINE {
          Tensor across = make_tensor<Source>(Int<own_runs>{});
          move_vector<turns ? own_runs : 1>(read.base + read.offset(first_row + row, first_k + run * run_length + j),
                                            &across(0));
          copy(across, runs(j, _));
        });
      } else if (whole && job.in_vectors) {
        for_each_run(
            [&](auto to, int row, int k) { move_vector<run_length>(read.base + read.offset(row, k), &to(0)); });
      } else {
        for_each_run([&](auto to, int row, int k) WEFT_INLINE {
          const int room = row < job.from.rows ? job.from.depth - k : 0;
          for_each_index(Int<run_length>{}, [&](int j) { to(j) = j < room ? read(row, k + j) : Source{}; });
        });
      }
      return runs;
    }
  };

  // The cluster's blocks take the stripe's tiles in turn: forwards to find each row's largest magnitude, and backwards,
  // while the caches still have them, to split them.
  static WEFT_DEVICE void scale_and_prepare(Tile tile) {
    __shared__ SharedArray<float, Layout<Int<side>>> of_block, scales;
    const int thread = static_cast<int>(threadIdx.x), peers = static_cast<int>(gridDim.y);
    const int last = ceil_div(tile.job.from.depth, depth) - 1;
    float largest[own_runs] = {};
    Runs runs;
    WEFT_NO_UNROLL
    for (tile.k_tile = static_cast<int>(blockIdx.y);; tile.k_tile += peers) {
      runs = tile.load();
      for_each_index(size(runs),
                     [&](int i) { largest[i / run_length] = fmaxf(largest[i / run_length], fabsf(runs(i))); });
      if (tile.k_tile + peers > last) break;
    }
    reduce_rows(tile, largest, of_block.tensor());
    const float scale = row_scale(tile, largest_in_cluster(of_block.tensor(), peers));
    if (thread < side) scales.tensor()(thread) = scale;
    WEFT_NO_UNROLL
    for (;; runs = tile.load()) {
      __syncthreads();
      prepare(tile, runs, [&](int row) { return scales.tensor()(row); });
      tile.k_tile -= peers;
      if (tile.k_tile < 0) break;
    }
#if WEFT_SM >= 90
    if (peers > 1) ptx::cluster_wait();  // the others may still be reading this block
#endif
  }

  template <class OfRows>
  static WEFT_DEVICE void reduce_rows(const Tile& tile, const float (&largest)[own_runs], const OfRows& of_rows) {
    __shared__ SharedArray<float, Layout<Shape<Int<side>, Int<side>>, Stride<Int<side + 1>, _1>>> storage;
    const Tensor of_runs = storage.tensor();
    const int row = static_cast<int>(threadIdx.x);
    for_each_index(Int<own_runs>{}, [&](int i) { of_runs(tile.place(i)) = largest[i]; });
    __syncthreads();
    if (row < side) of_rows(row) = reduce(of_runs(row, _), 0.0F, Max{});
  }

  // For the row with this thread's number, if there is one.
  template <class OfRows>
  static WEFT_DEVICE float largest_in_cluster(const OfRows& of_rows, [[maybe_unused]] int peers) {
    const int row = static_cast<int>(threadIdx.x);
    float largest = row < side ? of_rows(row) : 0;
#if WEFT_SM >= 90
    if (peers == 1) return largest;
    ptx::cluster_arrive_shared();
    ptx::cluster_wait();
    for_each_index(Int<most_peers>{}, [&](int peer) {
      if (row >= side || peer >= peers) return;
      Tensor four = make_tensor<float>(_4{});
      copy(RemoteLoad<float>{{}, peer}, local_tile(of_rows, _4{}, row / 4), four);
      for_each_index(_4{}, [&](int i) { largest = fmaxf(largest, i == row % 4 ? four(i) : 0); });
    });
    __syncwarp();
    ptx::cluster_arrive_relaxed();
#endif
    return largest;
  }

  // The power of two that brings the largest magnitude of this thread's row into [2^14, 2^15). Stores its inverse.
  static WEFT_DEVICE float row_scale(const Tile& tile, float largest) {
    constexpr int bias = 127, fraction_bits = 23;
    const int exponent = min(14 - ((__float_as_int(largest) >> fraction_bits) - bias), bias - 1);
    if (const int row = static_cast<int>(threadIdx.x); blockIdx.y == 0 && row < side && tile.has_row(row))
      tile.job.scales.template start<float>(tile.batch)[tile.stripe * side + row] =
          __int_as_float((bias - exponent) << fraction_bits);
    return __int_as_float((bias + exponent) << fraction_bits);
  }

  template <class ScaleOf>
  static WEFT_DEVICE void prepare(const Tile& tile, const Runs& runs, [[maybe_unused]] ScaleOf scale_of) {
    // The first rows of the squares lie side by side, or they would meet in the banks.
    constexpr int apart = turns ? own_runs : 1;
    using Rows = Shape<Int<apart>, Int<side / apart>>;
    using Pitches = Stride<Int<side / apart * pitch>, Int<pitch>>;
    __shared__ SharedArray<Part, Layout<Shape<Rows, Int<line>>, Stride<Pitches, _1>>> storage;
    const Tensor staged = storage.tensor();
    const int thread = static_cast<int>(threadIdx.x);
    // (place in a run, part, row, run)
    constexpr int turn = Parts == 1 ? depth : part_run;
    const Tensor by_runs =
        staged.with(Layout<Shape<Int<run_length>, Int<Parts>, Rows, Shape<Int<turn / run_length>, Int<depth / turn>>>,
                           Stride<_1, Int<turn>, Pitches, Stride<Int<run_length>, Int<turn * Parts>>>>{});
    for_each_index(Int<own_runs>{}, [&](int i) {
      const auto [row, which] = tile.place(i);
      if constexpr (Parts == 1) {
        copy(VectorCopy<Part>{}, runs(_, i), by_runs(_, _, row, which));
      } else {
        const Tensor to = by_runs(_, _, row, which);
        split_floats<Part, Parts>(runs(_, i), scale_of(row), [&](int p, const auto& part) {
          copy(VectorCopy<Part, run_length>{}, part, to(_, p));
        });
      }
    });
    __syncthreads();
    using Staged = Shape<Int<side>, Int<line>>;
    const auto slice = make_coalesced_copy<threads, 1>(VectorCopy<Part>{}, Staged{}).get_slice(thread);
    const Tensor to = tile.job.to.template matrix<Part, Major::k>(tile.batch, tile.job.from.rows, tile.job.length);
    const auto share = [&](const auto& x) {
      return slice.partition_D(local_tile(x, Staged{}, make_coord(tile.stripe, tile.k_tile)));
    };
    copy_if(VectorCopy<Part>{}, inside(share(make_identity_tensor(to.shape())), to.shape()), slice.partition_S(staged),
            share(to));
  }
};

// The kernel that prepares operands for any Math but half.
template <Math math>
using PrepareKernelFor =
    PrepareKernel<std::conditional_t<bits_of(math) == 64, double, std::conditional_t<bits_of(math) <= 8, u8, float>>,
                  parts_of(math)>;

// Launches it. With KeepsWhole, an operand that is split in registers may need a plain copy instead.
template <Math math, bool KeepsWhole = false>
void launch_prepare(const Problem& prepared, const Preparation& which, const LaunchContext& context) {
  if constexpr (KeepsWhole && parts_of(math) > 1) {
    launch_prepare<Math::fma>(prepared, {which.a && which.whole_a, which.b && which.whole_b}, context);
    launch_prepare<math>(prepared, {which.a && !which.whole_a, which.b && !which.whole_b}, context);
  } else if constexpr (math == Math::int8) {
    // Lines that need only widening go through no tile.
    const auto widens = [](const AnyMatrix& from, const AnyMatrix& to) {
      return bits_of(from.type) == 4 && from.order == Order::row && is_aligned(from) && packed_bytes(to) >> 30 < 31;
    };
    const bool a = which.a && widens(prepared.given_a, prepared.a), b = which.b && widens(prepared.given_b, prepared.b);
    if (a || b) RepackKernel<u8, true>::launch(prepared, {a, b}, context);
    if (a != which.a || b != which.b) PrepareKernelFor<math>::launch(prepared, {a != which.a, b != which.b}, context);
  } else if (which.a || which.b) {
    PrepareKernelFor<math>::launch(prepared, which, context);
  }
}

}  // namespace weft

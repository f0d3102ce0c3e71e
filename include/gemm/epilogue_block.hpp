// The epilogue of a block that has one tile. The whole tile is staged in the memory that the mainloop has finished
// with. If a cluster has split K, each block then sums a share of the lines from all of them, in a fixed order.
#pragma once

#include "../atoms/mma.hpp"
#include "../atoms/ptx/control.hpp"
#include "cluster_sum.hpp"
#include "output.hpp"

namespace weft {

// Writer is made from its `output`, and takes the sums from shared memory to D.
template <Config config, class Mma, class Types, bool transposes = takes_transposed(config),
          class Writer = OutputWriter<Types>, bool has_inbox = false>
class BlockEpilogue {
  static constexpr int tile_m = config.tile.m, tile_n = config.tile.n, threads = Mma::thread_count;

  using Sum = typename Mma::ElementC;
  static constexpr int run = 16 / sizeof(Sum);
  using Target = std::remove_cvref_t<decltype(Writer::output)>;
  static constexpr bool fused = !std::is_same_v<Target, Output>;

  // Whether D = alpha * sum has a short path of its own, on which a thread's runs lie one below the other.
  static constexpr bool has_plain_path =
      !fused && tile_m * tile_n < 128 * 128 && std::is_same_v<Sum, float> &&
      std::is_same_v<Writer, OutputWriter<Types>> &&
      requires { requires Types::template has_size<2> || Types::template has_size<4>; } &&
      threads % (tile_n / run) == 0 && (!transposes || threads % (tile_m / run) == 0);

 public:
  static constexpr bool reuses_stages = true;

  struct Params {
    Target output;
    int cluster_pieces;
    Divisor shares;   // of a tile's lines: one for each block, in groups that must stay together
    int plain_bytes;  // of an element of D, if the plain path takes this call
    bool in_runs;
  };
  static Params make_params(const Problem& problem, const Dealing& dealing, void* /*workspace*/, Where /*where*/) {
    const AnyMatrix& d = problem.d;
    const bool plain = has_plain_path && d.type <= Type::f32 && problem.beta.known_zero() &&
                       problem.alpha.pointer == nullptr && problem.alpha.value != 0 && !d.indirect;
    const int bytes = bytes_of(d.type);
    const auto start = static_cast<int64_t>(reinterpret_cast<std::uintptr_t>(d.data) / bytes);
    return {Output::of<Types>(problem), dealing.cluster_pieces, dealing.cluster_pieces * lines_together(),
            plain ? bytes : 0, (start | d.ld | d.batch_stride | d.line_length()) % run == 0};
  }
  template <class Call>
  static Params make_params(const Problem& /*problem*/, const Dealing& dealing, void* /*workspace*/, Where /*where*/,
                            const Call& call) {
    return {call.fusion, dealing.cluster_pieces, dealing.cluster_pieces * lines_together(), 0, false};
  }

  struct Storage {
    alignas(16) Sum sums[tile_m * tile_n];
  };

  // What a block will write. A lone warp takes a microsecond for 300 instructions, so a kernel may work this out ahead.
  // It reads no memory.
  struct Plan {
    int first, end;  // this block's lines of the tile
    int batch;
    char* place;  // on the plain path, of this thread's first run; and the elements from there to the end of D's line
    int room;
    int lines, share, reciprocal;  // for an inbox
  };
  static WEFT_DEVICE Plan plan(const Params& params, const Work& work, int thread) {
    const Target& output = params.output;
    const bool transposed = transposes && output.transposed;
    const auto [line, column] = corner(work, transposed);
    const int lines = min(transposed ? tile_n : tile_m, min(work.row_end, output.lines) - line);
    const int share =
        lines_together() * params.shares.divide(max(lines, 0) + static_cast<int>(params.shares.value) - 1).quotient;
    const int piece = params.shares.divide(work.piece * lines_together()).quotient;
    Plan plan = {rank(params) * share, 0, work.batch + piece * output.piece_batches, nullptr, 0, lines, share, 0};
    plan.end = min(plan.first + share, lines);
#if WEFT_SM >= 90
    if constexpr (has_inbox) {
      if (params.cluster_pieces > 1) {
        plan.reciprocal = ptx::opaque(ceil_div(1 << 16, max(share, 1)));
        inbox().open(max(plan.end - plan.first, 0) * (transposed ? tile_m : tile_n) / run, params.cluster_pieces,
                     thread);
      }
    }
#endif
    if constexpr (has_plain_path) {
      const int down = transposed ? thread / (tile_m / run) : thread / (tile_n / run);
      const int along = column + run * (transposed ? thread % (tile_m / run) : thread % (tile_n / run));
      const int64_t offset = plan.batch * output.d.batch_stride + (line + plan.first + down) * output.d.ld + along;
      plan.place =
          ptx::opaque<false>(const_cast<char*>(static_cast<const char*>(output.d.data)) + offset * params.plain_bytes);
      plan.room = ptx::opaque(output.length - along);
    }
    return {ptx::opaque(plan.first), ptx::opaque(plan.end), plan.batch, plan.place, plan.room, lines, share,
            plan.reciprocal};
  }

  WEFT_DEVICE BlockEpilogue(const Params& params, Storage& storage, int thread)
      : params_(params), writer_(params.output), storage_(storage), peers_(params.cluster_pieces), thread_(thread) {}

  template <class Accumulator>
  WEFT_DEVICE void store(const Work& work, const Accumulator& accumulator) {
    store(work, accumulator, plan(params_, work, thread_));
  }
  template <class Accumulator>
  WEFT_DEVICE void store(const Work& work, const Accumulator& accumulator, const Plan& plan) {
    const auto slice = Mma::get_slice(thread_);
    sync();  // every warp has left the stages
    if constexpr (transposes) {
      if (writer_.output.transposed) {
        const Tensor staged = make_tensor(make_smem_ptr(storage_.sums), StagedSums<tile_n, tile_m>{});
        copy(accumulator, slice.partition_C(select<1, 0>(staged)));
        return write(staged, corner(work, true), plan);
      }
    }
    const Tensor staged = make_tensor(make_smem_ptr(storage_.sums), StagedSums<tile_m, tile_n>{});
    copy(VectorCopy<Sum, 2>{}, accumulator, slice.partition_C(staged));
    write(staged, corner(work, false), plan);
  }

  WEFT_DEVICE bool advance([[maybe_unused]] const Work& work, bool /*all*/) {
    if constexpr (fused) {
      if (!started_) writer_.template prefetch<tile_m, tile_n, threads>(work, thread_);
      started_ = true;
    }
    return peers_ < 1;  // false; told so, the compiler would peel the mainloop and serialise its wgmmas
  }
  template <class Stages>
  WEFT_DEVICE void finish(Stages& /*stages*/) {}

 private:
  WEFT_DEVICE void sync() const { ptx::named_barrier_sync(1, threads); }

  static WEFT_DEVICE auto& inbox() {
    __shared__ SumInbox<threads, tile_m, tile_n> memory;
    return memory;
  }

  static WEFT_HOST_DEVICE constexpr int lines_together() {
    if constexpr (fused) {
      return Writer::lines_together;
    } else {
      return config.math == Math::half ? 1 : 2;  // a complex number has sums in two lines
    }
  }

  static WEFT_DEVICE int rank([[maybe_unused]] const Params& params) {
#if WEFT_SM >= 90
    if (params.cluster_pieces > 1) return static_cast<int>(ptx::cluster_rank());
#endif
    return 0;
  }

  static WEFT_DEVICE Coord<int, int> corner(const Work& work, bool transposed) {
    if (transposed) return {work.n * tile_n, work.m * tile_m};
    return {work.row_shift + work.m * tile_m, work.n * tile_n};
  }

  template <class Staged>
  WEFT_DEVICE void write(const Staged& staged, Coord<int, int> corner, const Plan& plan) {
    const StagedRuns<Staged> runs = {staged};
    const int first = plan.first * runs.per_line + thread_, end = plan.end * runs.per_line;
    const bool plain = has_plain_path && params_.plain_bytes != 0;
#if WEFT_SM >= 90
    if constexpr (has_inbox) {
      if (peers_ > 1) {
        sync();
        inbox().sum(runs, plan.lines, plan.share, plan.reciprocal, first, end, peers_, rank(params_), thread_);
      }
    } else if (peers_ > 1) {
      ptx::cluster_arrive_shared();
      ptx::cluster_wait();
      sum_over_cluster<threads>(runs, first, end, peers_, rank(params_));
      __syncwarp();
      ptx::cluster_arrive_relaxed();
    }
#endif
    if (!plain || peers_ == 1) sync();  // or else each thread writes the runs that it has summed
    if (!plain) {
      writer_.template write<threads>(staged, corner, plan.first, plan.end, plan.batch, thread_);
    } else if constexpr (has_plain_path) {
      write_plain(runs, first, end, plan);
    }
#if WEFT_SM >= 90
    __syncwarp();
    if (!has_inbox && peers_ > 1) ptx::cluster_wait();  // the others may still be reading this block
#endif
  }

  template <class Runs>
  WEFT_DEVICE void write_plain(const Runs& runs, int first, int end, const Plan& plan) const {
    constexpr int each = ceil_div(tile_m * tile_n, run * threads), together = each < 4 ? each : 4;
    if (plan.room <= 0) return;
    Types::visit(params_.output.type, [&]<class Type>(Type) WEFT_INLINE {
      using T = typename Type::Element;
      if constexpr (type_of<T> <= weft::Type::f32) {
        const int64_t step = params_.output.d.ld * (threads / Runs::per_line);
        T* place = reinterpret_cast<T*>(plan.place);
        WEFT_NO_UNROLL
        for (int start = first; start < end; start += together * threads, place += together * step) {
          Tensor sums = make_tensor<float>(Shape<Int<run>, Int<together>>{});
          Tensor results = make_fragment_like<T>(sums);
          clear(sums);
          const auto wanted = [&](int i) { return i == 0 || start + i * threads < end; };
          for_each_index(Int<together>{}, [&](int i) {
            if (wanted(i)) copy(VectorCopy<float>{}, runs(start + i * threads), sums(_, i));
          });
          transform(sums, sums, [&](float sum) { return writer_.alpha * sum; });
          convert(sums, results);
          const Tensor d =
              make_tensor(make_gmem_ptr(place), make_shape(Int<run>{}, Int<together>{}), make_stride(_1{}, step));
          if (params_.in_runs) {
            copy_if(VectorCopy<T, run>{}, [&](int i) { return wanted(i / run); }, results, d);
          } else {
            copy_if([&](int i) { return wanted(i / run) && i % run < plan.room; }, results, d);
          }
        }
      }
    });
  }

  const Params& params_;
  const Writer writer_;
  Storage& storage_;
  const int peers_;
  const int thread_;
  bool started_ = false;
};

}  // namespace weft

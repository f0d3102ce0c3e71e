// The epilogue of a block that has one tile. The whole tile is staged in the memory that the mainloop has finished
// with. If a cluster has split K, each block then sums a share of the lines from all of them, in a fixed order.
#pragma once

#include "../atoms/mma.hpp"
#include "../atoms/ptx/control.hpp"
#include "../atoms/remote.hpp"
#include "output.hpp"

namespace weft {

// Writer is made from its `output`, and takes the sums from shared memory to D.
template <Config config, class Mma, class Types, bool transposes = takes_transposed(config),
          class Writer = OutputWriter<Types>>
class BlockEpilogue {
  static constexpr int tile_m = config.tile.m, tile_n = config.tile.n, threads = Mma::thread_count;

  using Sum = typename Mma::ElementC;
  static constexpr int run = 16 / sizeof(Sum);
  using Target = std::remove_cvref_t<decltype(Writer::output)>;
  static constexpr bool fused = !std::is_same_v<Target, Output>;

 public:
  static constexpr bool reuses_stages = true;

  struct Params {
    Target output;
    int cluster_pieces;
  };
  static Params make_params(const Problem& problem, const Dealing& dealing, void* /*workspace*/, Where /*where*/) {
    return {Output::of<Types>(problem), dealing.cluster_pieces};
  }
  template <class Call>
  static Params make_params(const Problem& /*problem*/, const Dealing& dealing, void* /*workspace*/, Where /*where*/,
                            const Call& call) {
    return {call.fusion, dealing.cluster_pieces};
  }

  struct Storage {
    alignas(16) Sum sums[tile_m * tile_n];
  };

  WEFT_DEVICE BlockEpilogue(const Params& params, Storage& storage, int thread)
      : writer_(params.output), storage_(storage), peers_(params.cluster_pieces), thread_(thread) {}

  template <class Accumulator>
  WEFT_DEVICE void store(const Work& work, const Accumulator& accumulator) {
    const auto slice = Mma::get_slice(thread_);
    sync();  // every warp has left the stages
    if constexpr (transposes) {
      if (writer_.output.transposed) {
        const Tensor staged = make_tensor(make_smem_ptr(storage_.sums), StagedSums<tile_n, tile_m>{});
        copy(accumulator, slice.partition_C(select<1, 0>(staged)));
        return write(staged, {work.n * tile_n, work.m * tile_m}, work);
      }
    }
    const Tensor staged = make_tensor(make_smem_ptr(storage_.sums), StagedSums<tile_m, tile_n>{});
    copy(VectorCopy<Sum, 2>{}, accumulator, slice.partition_C(staged));
    write(staged, {work.row_shift + work.m * tile_m, work.n * tile_n}, work);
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

  static WEFT_DEVICE constexpr int lines_together() {
    if constexpr (fused) {
      return Writer::lines_together;
    } else {
      return config.math == Math::half ? 1 : 2;  // a complex number has sums in two lines
    }
  }

  template <class Staged>
  WEFT_DEVICE void write(const Staged& staged, Coord<int, int> corner, const Work& work) {
    int first = 0;
    int end = size<0>(staged);
    if (work.row_end != Work{}.row_end) end = min(end, work.row_end - get<0>(corner));
    int batch = work.batch + work.piece * writer_.output.piece_batches;
#if WEFT_SM >= 90
    if (peers_ > 1) {
      const int rank = static_cast<int>(ptx::cluster_rank());
      const int room = writer_.output.lines - get<0>(corner);
      const int lines = room < end ? room : end;
      constexpr int together = lines_together();
      const int share = together * ceil_div(lines, together * peers_);
      first = rank * share;
      end = first + share < lines ? first + share : lines;
      batch = work.batch + work.piece / peers_ * writer_.output.piece_batches;
      ptx::cluster_arrive_shared();
      ptx::cluster_wait();
      if (first < end) sum_over_cluster(shifted(staged, make_coord(first, _0{})), end - first);
      ptx::cluster_arrive_relaxed();
    }
#endif
    sync();
    writer_.template write<threads>(staged, corner, first, end, batch, thread_);
#if WEFT_SM >= 90
    if (peers_ > 1) ptx::cluster_wait();  // the others may still be reading this block
#endif
  }

  // Replaces the first `lines` with their sums over the cluster. No other block reads them.
  template <class Staged>
  WEFT_DEVICE void sum_over_cluster(const Staged& staged, int lines) const {
    constexpr int length = decltype(size<1>(staged))::value;
    // A small tile has few lines for each block, so it gets its loads in flight from more peers at once.
    constexpr bool small = tile_m * tile_n <= 32 * threads;
    constexpr int together = small ? 8 : 2;
    const Slabs<threads, run, small ? 8 * threads / length : decltype(size<0>(staged))::value, length> slabs = {
        {lines, length}, thread_};
    WEFT_NO_UNROLL
    for (int slab = 0; slab < slabs.count(); ++slab) {
      const Tensor own = slabs.share(staged, slab);
      const auto wanted = slabs.predicate(slab);
      Tensor sums = make_fragment_like(own);
      clear(sums);
      WEFT_NO_UNROLL
      for (int peer = 0; peer < peers_; peer += together) {
        decltype(sums) terms[together];
        WEFT_UNROLL
        for (int i = 0; i < together; ++i) {
          clear(terms[i]);
          copy_if(RemoteLoad<Sum>{{}, peer + i}, [&](int j) { return peer + i < peers_ && wanted(j); }, own, terms[i]);
        }
        WEFT_UNROLL
        for (int i = 0; i < together; ++i) axpby(Sum{1}, terms[i], Sum{1}, sums);
      }
      copy_if(VectorCopy<Sum>{}, wanted, sums, own);
    }
  }

  const Writer writer_;
  Storage& storage_;
  const int peers_;
  const int thread_;
  bool started_ = false;
};

}  // namespace weft

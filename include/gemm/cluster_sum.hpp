// Adding up the sums that the blocks of a cluster have staged in their shared memories, in a fixed order.
#pragma once

#include "../atoms/barrier.hpp"
#include "../atoms/remote.hpp"
#include "../tensor/tensor.hpp"

namespace weft {

// The 16-byte runs of a staged (line, place) tile, numbered along its lines.
template <AnyTensor Staged>
struct StagedRuns {
  static constexpr int run = 16 / sizeof(ElementOf<Staged>);
  static constexpr int per_line = decltype(size<1>(Staged{}))::value / run;
  Staged staged;

  WEFT_DEVICE auto operator()(unsigned index) const {
    const auto start =
        staged.data() + staged.layout()(static_cast<int>(index / per_line), static_cast<int>(index % per_line) * run);
    return make_tensor(start, Layout<Int<run>>{});
  }
};

namespace detail {

// A thread has the loads of Runs runs from up to Peers blocks in flight at once.
template <int Threads, int Runs, int Peers, class Staged>
WEFT_DEVICE void sum_runs(const StagedRuns<Staged>& runs, int first, int end, int peers, int rank) {
  using Sum = ElementOf<Staged>;
  WEFT_NO_UNROLL
  for (int start = first; start < end; start += Runs * Threads) {
    Tensor terms = make_tensor<Sum>(Shape<Int<StagedRuns<Staged>::run>, Int<Runs>, Int<Peers>>{});
    clear(terms);
    for_each_index(Int<Runs * Peers>{}, [&](int i) WEFT_INLINE {
      const int index = start + i % Runs * Threads, peer = i / Runs;
      if (index >= end || peer >= peers) return;
      // The network between SMs is slow, and the order of two terms makes no difference.
      if (Peers == 2 && peer == 1) return copy(VectorCopy<Sum>{}, runs(index), terms(_, i % Runs, peer));
      copy(RemoteLoad<Sum>{{}, Peers == 2 ? 1 - rank : peer}, runs(index), terms(_, i % Runs, peer));
    });
    for_each_index(Int<Runs>{}, [&](int i) WEFT_INLINE {
      for_each_index(Int<Peers - 1>{},
                     [&](int peer) { axpby(Sum{1}, terms(_, i, peer + 1), Sum{1}, terms(_, i, _0{})); });
      if (start + i * Threads < end) copy(VectorCopy<Sum>{}, terms(_, i, _0{}), runs(start + i * Threads));
    });
  }
}

}  // namespace detail

// Replaces every Threads-th run in [first, end) with its sum over 2 to 8 peers. No other block may read those runs.
template <int Threads, class Staged>
WEFT_DEVICE void sum_over_cluster(const StagedRuns<Staged>& runs, int first, int end, int peers, int rank) {
  constexpr int each = ceil_div(static_size<typename Staged::Layout>, StagedRuns<Staged>::run * Threads);
  constexpr int together = each > 4 ? 8 : each > 2 ? 4 : 2;
  if (peers == 2) {
    detail::sum_runs<Threads, together / 2, 2>(runs, first, end, peers, rank);
  } else if (peers <= 4) {
    detail::sum_runs<Threads, ceil_div(together, 4), 4>(runs, first, end, peers, rank);
  } else {
    detail::sum_runs<Threads, 1, 8>(runs, first, end, peers, rank);
  }
}

// The same sums, a third of a microsecond sooner, for a tile so small that a block has room to receive its share from
// each peer. Blocks then send what they have, and wait only for that. Lines are dealt to blocks `share` at a time.
template <int Threads, int Lines, int Length>
struct SumInbox {
  static constexpr int most_runs = (Lines * Length + 7 * (Lines > Length ? Lines : Length)) / 4;
  alignas(16) float runs[4 * most_runs];
  Mbarrier arrived;

  // By all threads, well before sum().
  WEFT_DEVICE void open(int own_runs, int peers, int thread) {
    if (thread == 0) {
      arrived.init(1);
      ptx::mbarrier_fence_init();
      arrived.arrive_expecting(16 * own_runs * peers);
    }
    __syncwarp();
    ptx::cluster_arrive_relaxed();
  }

  // `reciprocal` is 2^16 / share, rounded up. The tile has been staged by all threads.
  template <class Runs>
  WEFT_DEVICE void sum(const Runs& staged, int lines, int share, int reciprocal, int first, int end, int peers,
                       int rank, int thread) {
    constexpr int per_line = Runs::per_line;
    const Tensor slots = make_tensor(make_smem_ptr(runs), Layout<Shape<_4, Int<most_runs>>>{});
    const int each = share * per_line;
    ptx::cluster_wait();
    for_each_index(Int<ceil_div(Lines * Length, 4 * Threads)>{}, [&](int i) {
      const unsigned index = thread + i * Threads;
      if (static_cast<int>(index / per_line) >= lines) return;
      const int owner = static_cast<int>(index / per_line) * reciprocal >> 16;
      alignas(16) uint32_t words[4];
      move_vector<4>(reinterpret_cast<const uint32_t*>(&staged(index)(0)), words);
      ptx::st_async(words,
                    ptx::mapa(ptx::shared_address(&slots(0, static_cast<int>(index) + (rank - owner) * each)), owner),
                    ptx::mapa(arrived.address(), owner));
    });
    ptx::named_barrier_sync(1, Threads);  // all have read the runs that the sums will replace
    arrived.wait(0);
    WEFT_NO_UNROLL
    for (int index = first; index < end; index += Threads) {
      Tensor terms = make_tensor<float>(Shape<_4, _8>{});
      clear(terms);
      for_each_index(_8{}, [&](int peer) {
        if (peer < peers) copy(VectorCopy<float>{}, slots(_, index + (peer - rank) * each), terms(_, peer));
      });
      for_each_index(Int<7>{}, [&](int peer) { axpby(1.0F, terms(_, peer + 1), 1.0F, terms(_, _0{})); });
      copy(VectorCopy<float>{}, terms(_, _0{}), staged(index));
    }
  }
};

}  // namespace weft

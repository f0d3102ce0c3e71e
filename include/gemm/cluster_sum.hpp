// Adding up the sums that the blocks of a cluster have staged in their shared memories, in a fixed order.
#pragma once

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

}  // namespace weft

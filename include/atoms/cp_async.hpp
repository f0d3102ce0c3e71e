// cp.async as a copy atom: global to shared memory, without passing through registers. From sm_80.
// The data is there after ptx::cp_async_commit, ptx::cp_async_wait and, for other threads, a barrier.
#pragma once

#include "copy.hpp"
#include "ptx/cp_async.hpp"

namespace weft {

template <class T, int N = 16 / sizeof(T)>
struct CpAsync : RunOfOneThread<T, N> {
  template <class From, class To>
  static WEFT_DEVICE void issue(From from, To to, Where where) {
    issue_padded(from, to, N, where);
  }

  template <class From, class To>
  static WEFT_DEVICE void issue_padded(From from, To to, int count, Where where) {
    static_assert(From::space == Space::global && To::space == Space::shared,
                  "weft: cp.async copies from make_gmem_ptr to make_smem_ptr");
    ptx::cp_async<N * sizeof(T)>(ptx::shared_address(vector_address<N>(to, where)), vector_address<N>(from, where),
                                 count * sizeof(T));
  }
};

}  // namespace weft

// A copy atom that reads the shared memory of another block of the cluster. From sm_90.
#pragma once

#include "copy.hpp"
#include "ptx/cluster.hpp"

namespace weft {

// The source names a place in this block's shared memory; the 16 bytes come from that place in block `rank`.
template <class T>
struct RemoteLoad : RunOfOneThread<T, 16 / sizeof(T)> {
  int rank;

  template <class From, class To>
  WEFT_DEVICE void issue(From from, To to, Where where) const {
    static_assert(From::space == Space::shared, "weft: a remote load needs a tensor made with make_smem_ptr");
    uint32_t words[4];
    ptx::ld_cluster(words, ptx::mapa(ptx::shared_address(vector_address<16 / sizeof(T)>(from, where)), rank));
    unpack_words(words, to.get());
  }
};

}  // namespace weft

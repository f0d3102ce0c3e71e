// What warp-specialised kernels have in common: a warpgroup's number, taking turns, and storing an accumulator.
// From sm_90, for blocks of one dimension.
#pragma once

#include "ldmatrix.hpp"
#include "tma.hpp"
#include "wgmma.hpp"

namespace weft {

// The shuffle shows the compiler that all of a warp agree, or it would serialise the wgmmas that depend on this.
WEFT_DEVICE int warpgroup_index() { return __shfl_sync(~0U, static_cast<int>(threadIdx.x / 128), 0); }
WEFT_DEVICE int thread_in_warpgroup() { return static_cast<int>(threadIdx.x % 128); }

// True in one thread of a warpgroup, which must all call it.
WEFT_DEVICE bool elect_in_warpgroup() {
  return __shfl_sync(~0U, thread_in_warpgroup() / 32, 0) == 0 && ptx::elect_one();
}

// Warpgroups 0 to Groups - 1 go through take() ... pass() in rotation, equally often. Uses named barriers 8 and up.
template <int Groups>
class Turns {
  static_assert(Groups >= 2 && Groups <= 7, "weft: 2 to 7 warpgroups can take turns");

 public:
  WEFT_DEVICE Turns() {
    if (group_ == Groups - 1) pass();
  }
  WEFT_DEVICE ~Turns() {
    if (group_ == 0) take();
  }
  Turns(const Turns&) = delete;
  Turns& operator=(const Turns&) = delete;

  WEFT_DEVICE void take() const { ptx::named_barrier_sync(8 + group_, 256); }
  WEFT_DEVICE void pass() const { ptx::named_barrier_arrive(group_ + 1 == Groups ? 8 : 9 + group_, 256); }

 private:
  const int group_ = warpgroup_index();
};

// Rounds a warpgroup's wgmma accumulator to 16 bits, into its own tile of shared memory, from which TMA stores it
// while the warpgroup goes on. A narrower tile takes it in pieces. Uses named barrier 1 + warpgroup_index().
template <class Tma, class Staging>
class TileWriter {
  using T = ElementOf<Staging>;
  static constexpr int height = decltype(size<0>(TensorLayout<Staging>{}))::value;
  static constexpr int width = decltype(size<1>(TensorLayout<Staging>{}))::value;

 public:
  WEFT_DEVICE TileWriter(const Tma& tma, const Staging& staging) : tma_(tma), staging_(staging) {}
  // The block must not exit while TMA still reads its memory.
  WEFT_DEVICE ~TileWriter() { ptx::bulk_wait_read<0>(); }
  TileWriter(const TileWriter&) = delete;
  TileWriter& operator=(const TileWriter&) = delete;

  // `destination` is a tile of tma.coordinates(). Nothing is written past the tensor's edge.
  template <AnyTensor Accumulator, AnyTensor Coords>
  WEFT_DEVICE void store(const Accumulator& accumulator, const Coords& destination) const {
    Tensor rounded = make_fragment_like<T>(accumulator);
    convert(accumulator, rounded);
    const Tensor pieces =
        local_tile(destination, Shape<Int<height>, Int<width>>{}, make_coord(_0{}, _));  // (M,N,piece)
    using Pieces = decltype(size<2>(pieces));
    static_assert(
        decltype(size<0>(destination))::value == height &&
            (Pieces::value == 1 ? decltype(size<2>(rounded))::value : decltype(size<1>(rounded))::value) == 1,
        "weft: the staging tile must be as high as the accumulator, and as wide as its wgmma unless that is 64");
    const Tensor values = logical_divide(coalesce(rounded), size(rounded) / Pieces{});  // (value, piece)
    const auto to_shared = make_tiled_copy_C(Stmatrix<T>{}, TiledMma<Wgmma<T, width>>{});
    const Tensor share = to_shared.get_slice(ptx::opaque(thread_in_warpgroup())).partition_D(staging_);
    for_each_index(Pieces{}, [&](int piece) WEFT_INLINE {
      ptx::bulk_wait_read<0>();
      sync();
      copy(to_shared, values(_, piece), share);
      ptx::fence_proxy_async();
      sync();
      if (!elect_in_warpgroup()) return;
      copy(tma_.store(), staging_, pieces(_, _, piece));
      ptx::bulk_commit();
    });
  }

 private:
  static WEFT_DEVICE void sync() { ptx::named_barrier_sync(1 + warpgroup_index(), 128); }

  const Tma& tma_;
  const Staging staging_;
};

}  // namespace weft

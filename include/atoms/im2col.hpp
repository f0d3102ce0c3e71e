// TMA's im2col mode as a copy: one thread gathers some channels of a run of pixels into a tile. From sm_90.
#pragma once

#include "ptx/im2col.hpp"
#include "tma.hpp"

namespace weft {

// Where a load starts, as (channel, w, h, d, image), and how far from each pixel of the walk it reads.
struct Im2colStart {
  int32_t at[5];
  int32_t offsets[3];
};

// TileT is a TmaTile of one box, in which each pixel has a line.
template <class TileT>
struct Im2colLoad {
  static_assert(TileT::line * TileT::lines * sizeof(ElementOf<typename TileT::Shared>) == TileT::bytes,
                "weft: an im2col load fills one box, of at most 256 pixels with 128 bytes each");
  const ptx::TensorMap& map;
  Mbarrier& barrier;  // receives TileT::bytes
  int rank;

  // `images` is (channel, w, h, d, image). A rank of 4 leaves out d, and allows more padding.
  template <AnyTensor G>
  static ptx::TensorMap encode(const G& images, const ptx::PixelWalk& walk, int rank, Where where = {}) {
    constexpr int bytes = sizeof(ElementOf<G>);
    ptx::TensorMapDescription description = {
        images.data().get(), bytes, rank, {}, {}, {TileT::line, TileT::lines, 1, 1, 1}};
    [&]<int... I>(detail::Indices<I...>) {
      const auto dimension = [&](int mode) { return mode == 4 && rank == 4 ? 3 : mode; };
      ((description.extents[dimension(I)] = size<I>(images),
        description.byte_strides[dimension(I)] = size<I>(images) == 1 ? 16 : int64_t{stride<I>(images)} * bytes),
       ...);
    }(detail::IndicesBelow<5>{});
    description.swizzle_bytes = TileT::W::bits == 0 ? 0 : 16 << TileT::W::bits;
    return ptx::encode_im2col_map(description, walk, where);
  }
};

template <class TileT, AnyTensor S>
WEFT_DEVICE void copy(const Im2colLoad<TileT>& load, const Im2colStart& source, const S& destination) {
  const uint32_t address = ptx::shared_address(destination.data().unswizzled());
  const auto& [at, offsets] = source;
  if (load.rank == 4) {
    ptx::tma_load_im2col(address, load.map, {at[0], at[1], at[2], at[4]}, {offsets[0], offsets[1]},
                         load.barrier.address());
  } else {
    ptx::tma_load_im2col(address, load.map, at, offsets, load.barrier.address());
  }
}

}  // namespace weft

// TMA as a copy: one thread moves a whole tile between global and shared memory. From sm_90.
//
//   auto tma = make_tma_copy(global, SharedTile{});                    // on the host; pass it as __grid_constant__
//   Tensor coords = local_tile(tma.coordinates(), tile_shape, block);  // tiled as the data would be
//   copy(tma.load(barrier), coords, shared);                           // past the edge arrive zeros
//   copy(tma.store(), shared, coords);                                 // past the edge nothing is written
#pragma once

#include "../tensor/number.hpp"
#include "../tensor/partition.hpp"
#include "barrier.hpp"
#include "ptx/bulk.hpp"
#include "ptx/tma.hpp"

WEFT_VALUE_BEGIN

// (contiguous mode, line, lines) of the largest box that TMA can write into a tile: dense lines, at most 256 of them.
// `units` is (elements in 16 bytes, elements in a line of the swizzle or 0 if there is none).
constexpr Tree tma_box(Context& c, const Tree& tile, const Tree& units) {
  if (tile.rank() != 2) c.fail(Fault::coordinate_rank, 2, tile.rank());
  const Tree modes[] = {coalesce(c, tile.mode(0)), coalesce(c, padded(tile, 2).mode(1))};
  const int contiguous = is(modes[0].leaves[0].stride, 1) ? 0 : 1;
  const Leaf& along = modes[contiguous].leaves[0];
  const Leaf& across = modes[1 - contiguous].leaves[0];
  const Num chunk = units.leaves[0].extent;
  const Num swizzled = units.leaves[1].extent;
  const Num line = is(along.stride, 1) ? along.extent : Num{1};
  c.require(c.divides(chunk, line), Fault::not_contiguous, chunk, line);
  c.require(c.either(c.equal(swizzled, {0}), c.equal(line, swizzled)), Fault::not_contiguous, swizzled, line);
  Num lines = same(across.stride, line) ? across.extent : Num{1};
  while (lines.factor > 256 && lines.factor % 2 == 0) lines.factor /= 2;
  Tree box = integer({contiguous});
  box.push(line, {1});
  box.push(lines, {1});
  // Each box must start on 128 bytes.
  const Tree shape = pair(integer(contiguous == 0 ? line : lines), integer(contiguous == 0 ? lines : line));
  const Num alignment = c.mul(chunk, {8});
  for (const Leaf& leaf : coalesce(c, zipped_divide(c, tile, mode_sizes(c, shape)).mode(1))) {
    c.require(c.divides(alignment, leaf.stride), Fault::not_aligned, alignment, leaf.stride);
  }
  return box.bracket_tuple();
}

// The extents of a flat tensor whose mode `contiguous` has stride 1 and whose others keep 16-byte alignment.
// The stride of a mode of extent 1 decides nothing. `needs` is (contiguous, elements in 16 bytes).
constexpr Tree check_tma_tensor(Context& c, const Tree& layout, const Tree& needs) {
  const Num chunk = needs.leaves[1].extent;
  for (int i = 0; i < layout.count; ++i) {
    const Leaf& leaf = layout.leaves[i];
    if (i == needs.leaves[0].extent.factor) {
      const Num unit = c.either(c.equal(leaf.stride, {1}), c.equal(leaf.extent, {1}));
      c.require(unit, Fault::tma_not_contiguous, {i}, leaf.stride);
    } else if (leaf.stride.symbol == 0 && surely_not(c.divides(chunk, leaf.stride)) && !is(leaf.extent, 1)) {
      c.fail(Fault::not_aligned, chunk.factor, leaf.stride.factor);
    }
  }
  return needs;
}

WEFT_VALUE_END

namespace weft {

// Each of `blocks` blocks of a cluster fetches one share of a tile, and all of them receive it.
struct Multicast {
  int blocks = 1;
  int rank = 0;

  // Where this block's share of a box starts. Shares are whole groups of 8 lines, so a rough reciprocal is exact; a
  // division would hold up every load.
  [[nodiscard]] WEFT_DEVICE int first_of(int lines) const {
    constexpr uint64_t reciprocals = 0x2025'2B34'4056'8000;  // 256 / blocks, rounded up, for 8 down to 2
    return rank * (lines / 8 * static_cast<int>(reciprocals >> 8 * (blocks - 1) & 0xFF) >> 8) * 8;
  }
};

// TMA's view of a tile in shared memory. A kernel that picks its layouts at run time uses this with a bare TensorMap.
template <class T, class SharedTile>
struct TmaTile {
  using Shared = decltype(make_tensor(make_smem_ptr(static_cast<T*>(nullptr)), SharedTile{}));
  using W = typename decltype(Shared::engine)::Swizzle;
  static constexpr int chunk = 16 / sizeof(T);
  static_assert(W::bits == 0 || (W::bits <= 3 && 1 << W::base == chunk && W::shift == 3),
                "weft: TMA needs no swizzle or a LineSwizzle");
  using Box = decltype(detail::lifted<value::tma_box, detail::Form::tuple>(
      {}, TensorLayout<Shared>{}, Shape<Int<chunk>, Int<W::bits == 0 ? 0 : chunk << W::bits>>{}));
  static constexpr int contiguous = get<0>(Box{}) % 2, line = get<rank_of<Box> / 2>(Box{});
  static constexpr int lines = get<rank_of<Box> - 1>(Box{});
  static constexpr uint32_t bytes = static_size<SharedTile> * sizeof(T);

  // Modes 0 and 1 of `global` are tiled; up to three more pick a matrix. `shares` is the Multicast's `blocks`.
  template <AnyTensor G>
  // The return type is deduced so that nvcc instantiates this at once, and its errors name the user's line.
  static auto encode(const G& global, int shares = 1, Where where = {}, int l2_promotion_bytes = 128,
                     int box_lines = lines) {
    constexpr int rank = rank_of<G>;
    static_assert(rank >= 2 && rank <= 5 && decltype(depth(global.layout()))::value == 1,
                  "weft: TMA takes a flat tensor of 2 to 5 modes");
    detail::lifted<value::check_tma_tensor, detail::Form::tuple>(where, global.layout(),
                                                                 Shape<Int<contiguous>, Int<chunk>>{});
    if (shares < 1 || lines % shares != 0 || (shares > 1 && lines / shares % 8 != 0)) {
      refuse(where, "TMA cannot cut a box of %lld lines into %lld shares of whole groups of 8", lines, shares);
    }
    ptx::TensorMapDescription description = {global.data().get(), sizeof(T), rank};
    [&]<int... I>(detail::Indices<I...>) {
      ((description.extents[dimension(I)] = size<I>(global),
        description.byte_strides[dimension(I)] = size<I>(global) == 1 ? 16 : int64_t{stride<I>(global)} * sizeof(T),
        description.box[I] = 1),
       ...);
    }(detail::IndicesBelow<rank>{});
    description.box[0] = line;
    description.box[1] = box_lines / shares;
    description.swizzle_bytes = W::bits == 0 ? 0 : 16 << W::bits;
    description.rounds_to_tf32 = std::is_same_v<T, tf32>;
    description.l2_promotion_bytes = l2_promotion_bytes;
    return ptx::encode_tensor_map(description, where);
  }

  // visit(coordinate, shared address) for each box of the tile, starting `skipped` lines into it.
  template <class Coords, class S, class Visit>
  static WEFT_DEVICE void for_each_box(const Coords& coords, const S& shared, int skipped, Visit visit) {
    static_assert(decltype(shared.data())::space == Space::shared && std::is_same_v<ElementOf<S>, T> &&
                      std::is_same_v<typename decltype(shared.data())::Swizzle, W> &&
                      std::is_same_v<detail::LayoutOf<value::coalesce_by, TensorLayout<S>, Shape<_1, _1>>,
                                     detail::LayoutOf<value::coalesce_by, TensorLayout<Shared>, Shape<_1, _1>>>,
                  "weft: the tile in shared memory is not the one that this TMA copy was made for");
    using BoxShape = std::conditional_t<contiguous == 0, Shape<Int<line>, Int<lines>>, Shape<Int<lines>, Int<line>>>;
    using Inside = std::conditional_t<contiguous == 0, Coord<_0, int>, Coord<int, _0>>;
    Inside inside;
    static_cast<detail::Slot<1 - contiguous, int>&>(inside).value = skipped;
    const auto from = zipped_divide(coords, BoxShape{});
    const auto to = zipped_divide(shared.layout(), BoxShape{});
    WEFT_UNROLL
    for (int box = 0; box < static_size<SharedTile> / (line * lines); ++box) {
      const auto coord = from(inside, box);
      [&]<int... I>(detail::Indices<I...>) {
        const int32_t at[] = {static_cast<int32_t>(get<dimension(I)>(coord))...};
        visit(at, ptx::shared_address((shared.data() + to(inside, box)).unswizzled()));
      }(detail::IndicesBelow<rank_of<std::remove_const_t<decltype(coord)>>>{});
    }
  }

  // TMA numbers the contiguous mode 0.
  static WEFT_HOST_DEVICE constexpr int dimension(int mode) { return mode < 2 ? mode ^ contiguous : mode; }
};

template <class TileT>
struct TmaLoad {
  const ptx::TensorMap& map;
  Mbarrier& barrier;  // receives TileT::bytes
  Multicast multicast = {};
};

// Finish it with ptx::bulk_commit, then ptx::bulk_wait_read before the tile is reused or the block exits.
// Before it, the tile's writers run ptx::fence_proxy_async and a barrier.
template <class TileT>
struct TmaStore {
  const ptx::TensorMap& map;
};

// Brings a tile into L2 and reads nothing, so it may run before the previous kernel has finished.
template <class TileT>
struct TmaPrefetch {
  const ptx::TensorMap& map;
  Multicast multicast = {};
};

template <class TileT, AnyTensor Coords, AnyTensor S>
WEFT_DEVICE void copy(const TmaLoad<TileT>& load, const Coords& source, const S& destination) {
  const Multicast cast = load.multicast;
  if (cast.blocks > 1) {
    TileT::for_each_box(source, destination, cast.first_of(TileT::lines), [&](const auto& at, uint32_t address) {
      ptx::tma_load_multicast(address, load.map, at, load.barrier.address(), (1 << cast.blocks) - 1);
    });
  } else {
    TileT::for_each_box(source, destination, 0, [&](const auto& at, uint32_t address) {
      ptx::tma_load(address, load.map, at, load.barrier.address());
    });
  }
}

template <class TileT, AnyTensor Coords, AnyTensor S>
WEFT_DEVICE void copy(const TmaPrefetch<TileT>& prefetch, const Coords& source, const S& destination) {
  const Multicast cast = prefetch.multicast;
  TileT::for_each_box(source, destination, cast.blocks > 1 ? cast.first_of(TileT::lines) : 0,
                      [&](const auto& at, uint32_t) { ptx::tma_prefetch(prefetch.map, at); });
}

template <class TileT, AnyTensor S, AnyTensor Coords>
WEFT_DEVICE void copy(const TmaStore<TileT>& store, const S& source, const Coords& destination) {
  TileT::for_each_box(destination, source, 0,
                      [&](const auto& at, uint32_t address) { ptx::tma_store(address, store.map, at); });
}

template <class TileT, class GlobalShape>
struct TmaCopy {
  static constexpr uint32_t bytes = TileT::bytes;
  ptx::TensorMap map;
  GlobalShape shape;
  int shares;

  [[nodiscard]] WEFT_HOST_DEVICE auto coordinates() const { return make_identity_tensor(shape); }
  [[nodiscard]] WEFT_DEVICE TmaLoad<TileT> load(Mbarrier& barrier) const {
    return {map, barrier, {shares, shares > 1 ? static_cast<int>(ptx::cluster_rank()) : 0}};
  }
  [[nodiscard]] WEFT_DEVICE TmaStore<TileT> store() const {
    if (shares != 1) refuse({}, "a TMA copy made for multicast to %lld blocks cannot store", shares);
    if (const auto length = get<TileT::contiguous>(shape); length % TileT::chunk != 0) {
      refuse({}, "TMA stores units of %lld elements, and would write past the end of lines of %lld", TileT::chunk,
             length);
    }
    return {map};
  }
};

// With cluster_size > 1, every block of the cluster must load the same tile, and each fetches a share of it for all.
template <AnyTensor G, class SharedTile>
auto make_tma_copy(const G& global, SharedTile, int cluster_size = 1, Where where = {}) {
  using TileT = TmaTile<ElementOf<G>, SharedTile>;
  return TmaCopy<TileT, decltype(global.shape())>{TileT::encode(global, cluster_size, where), global.shape(),
                                                  cluster_size};
}

}  // namespace weft

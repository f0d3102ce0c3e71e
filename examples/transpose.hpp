// Copies between two tensors of 16-bit elements that have one shape, but are contiguous along different modes.
// A block reads a tile along the source's rows into shared memory, and writes it along the destination's columns.
#pragma once

#include <atoms/copy.hpp>
#include <atoms/grid.hpp>
#include <atoms/shared_layouts.hpp>
#include <tensor/tensor.hpp>

namespace weft::examples {

using TileShape = Shape<_64, _64>;
using PlainTile = Layout<TileShape, Stride<_64, _1>>;
// The threads that read one column are 8 rows apart. This XORs row / 8 into the number of a row's 16-byte chunk.
using SwizzledTile = decltype(composition(Swizzle<3, 3, 6>{}, PlainTile{}));

template <class T>
using AlongRows = decltype(make_coalesced_copy<256, 1>(VectorCopy<T, 8>{}, TileShape{}));
template <class T>
using AlongColumns = decltype(make_coalesced_copy<256, 0>(VectorCopy<T, 8>{}, TileShape{}));

template <class Staged, class From, class To>
__global__ void __launch_bounds__(256) transpose_tiles(From from, To to) {
  using T = ElementOf<To>;
  __shared__ SharedArray<T, Staged> shared;
  const auto bounds = make_shape(size<0>(to), size<1>(to));
  const Tensor places = block_tile(make_identity_tensor(bounds), TileShape{});

  const AlongRows<T> load;
  const auto loader = load.get_slice(threadIdx.x);
  copy_padded(load, loader.partition_S(block_tile(from, TileShape{})), loader.partition_D(shared.tensor()),
              loader.partition_S(places), bounds);
  __syncthreads();

  // A thread gathers 8 elements of a column one at a time, and stores them at once.
  const AlongColumns<T> store;
  const auto storer = store.get_slice(threadIdx.x);
  const auto gather = make_tiled_copy(VectorCopy<T, 1>{}, store);
  const Tensor columns = gather.get_slice(threadIdx.x).partition_S(shared.tensor());
  Tensor registers = make_fragment_like(columns);
  copy(gather, columns, registers);
  copy_clipped(store, registers, storer.partition_D(block_tile(to, TileShape{})), storer.partition_D(places), bounds);
}

// Both are (rows, columns) or (rows, columns, batch), of any size. The rows of `from` and the columns of `to` are
// contiguous, and start on 16 bytes.
template <class Staged = SwizzledTile, AnyTensor From, AnyTensor To>
void transpose(const From& from, const To& to) {
  if (from.shape() != to.shape()) throw Error("transpose: the two tensors differ in shape");
  launch(transpose_tiles<Staged, From, To>, {.grid = grid_for(to, TileShape{}), .block = 256}, from, to);
}

}  // namespace weft::examples

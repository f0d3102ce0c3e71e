// From a tensor and its tile to a grid of blocks.
#pragma once

#include "../tensor/cuda_status.hpp"
#include "../tensor/tensor_type.hpp"
#include "launch.hpp"

namespace weft {

namespace detail {

template <class D>
inline constexpr bool starts_dense = std::is_same_v<D, _1>;
template <class First, class... Rest>
inline constexpr bool starts_dense<Tuple<First, Rest...>> = starts_dense<First>;

template <class L>
struct ContiguousMode {
  static constexpr int value = starts_dense<typename L::Stride> ? 0 : 1;
  static_assert(starts_dense<decltype(stride<value>(L{}))>, "weft: neither of the first two modes has the stride _1");
};

}  // namespace detail

// How many tiles cover a tensor: (down, across, further modes...).
template <AnyTensor T, class Tiler>
WEFT_HOST_DEVICE constexpr auto tile_counts(const T& tensor, const Tiler& tiler, Where where = {}) {
  return shape<1>(zipped_divide(tensor.layout(), tiler, where));
}

// A block for each tile: x counts tiles down, y across, and z through a third mode if there is one.
template <AnyTensor T, class Tiler>
dim3 grid_for(const T& tensor, const Tiler& tiler, Where where = {}) {
  const auto counts = tile_counts(tensor, tiler, where);
  constexpr int modes = rank_of<std::remove_const_t<decltype(counts)>>;
  static_assert(modes == 2 || modes == 3, "weft: a grid covers a tensor of 2 or 3 modes; group the others");
  const int64_t x = size<0>(counts), y = size<1>(counts), z = modes == 3 ? int64_t{size<modes - 1>(counts)} : 1;
  if (x > INT32_MAX || y > UINT16_MAX || z > UINT16_MAX)
    refuse(where, "grid_for: %lld x %lld x %lld tiles pass CUDA's limit of 2^31 - 1 x 65535 x 65535", x, y, z);
  return {static_cast<unsigned>(x), static_cast<unsigned>(y), static_cast<unsigned>(z)};
}

// For a kernel that does not mind its edges: throws unless the tile divides the first two modes.
template <AnyTensor T, class TileShape>
void require_whole_tiles(const T& tensor, const TileShape& tile, Where where = {}) {
  if (size<0>(tensor) % size<0>(tile) == 0 && size<1>(tensor) % size<1>(tile) == 0) return;
  refuse(where, "this kernel takes whole tiles of %lld x %lld, but the tensor is %lld x %lld", size<0>(tile),
         size<1>(tile), size<0>(tensor), size<1>(tensor));
}

// Which of a tensor's first two modes starts with the static stride 1, for make_coalesced_copy.
template <AnyTensor T>
inline constexpr int contiguous_mode = detail::ContiguousMode<TensorLayout<T>>::value;

// This block's tile, in a grid from grid_for.
template <AnyTensor T, class Tiler>
WEFT_DEVICE auto block_tile(T&& tensor, const Tiler& tiler, Where where = {}) {
  const int x = static_cast<int>(blockIdx.x), y = static_cast<int>(blockIdx.y);
  if constexpr (rank_of<TensorLayout<T>> == 2) {
    return local_tile(tensor, tiler, make_coord(x, y), where);
  } else {
    return local_tile(tensor, tiler, make_coord(x, y, static_cast<int>(blockIdx.z)), where);
  }
}

// Of the current device: the blocks of a persistent kernel.
inline int multiprocessor_count(Where where = {}) {
  int device = 0;
  int count = 0;
  check_cuda(cudaGetDevice(&device), "find the GPU", where);
  check_cuda(cudaDeviceGetAttribute(&count, cudaDevAttrMultiProcessorCount, device), "query the GPU", where);
  return count;
}

}  // namespace weft

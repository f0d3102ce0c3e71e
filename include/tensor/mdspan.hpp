// Tensors from strided views in the style of <mdspan>: std::mdspan, cuda::std::mdspan or Kokkos::mdspan.
//
//   cuda::std::mdspan<float, cuda::std::extents<int, cuda::std::dynamic_extent, 8>> view(data, rows);
//   Tensor t = make_tensor(view);  // (rows,_8):(_8,_1), and t(i, j) is view(i, j)
#pragma once

#include <cstddef>

#include "tensor.hpp"

namespace weft {

template <class V>
concept MdspanLike = requires(const V& view) {
  typename V::extents_type;
  typename V::mapping_type;
  view.data_handle();
};

namespace detail {

inline constexpr auto dynamic_extent = static_cast<std::size_t>(-1);

template <class V, int I>
WEFT_HOST_DEVICE constexpr auto extent_of(const V& view) {
  if constexpr (V::static_extent(I) == dynamic_extent) {
    return static_cast<int64_t>(view.extent(I));
  } else {
    return Int<V::static_extent(I)>{};
  }
}

// A mapping with no gaps follows from its extents, so a stride is static if no dynamic extent changes it. Otherwise -1.
template <class V, int... I>
WEFT_HOST_DEVICE constexpr int64_t static_stride(int mode, Indices<I...>) {
  using Extents = typename V::extents_type;
  using Mapping = typename V::mapping_type;
  if constexpr (std::is_constructible_v<Mapping, Extents> && Mapping::is_always_exhaustive()) {
    const Extents two(V::static_extent(I) == dynamic_extent ? 2 : V::static_extent(I)...);
    const Extents three(V::static_extent(I) == dynamic_extent ? 3 : V::static_extent(I)...);
    if (Mapping(two).stride(mode) == Mapping(three).stride(mode)) return Mapping(two).stride(mode);
  }
  return -1;
}

template <class V, int I>
WEFT_HOST_DEVICE constexpr auto stride_of(const V& view) {
  if constexpr (constexpr int64_t stride = static_stride<V>(I, IndicesBelow<V::rank()>{}); stride >= 0) {
    return Int<stride>{};
  } else {
    return static_cast<int64_t>(view.stride(I));
  }
}

template <class V, int... I>
WEFT_HOST_DEVICE constexpr auto tensor_of(const V& view, Indices<I...>) {
  const auto first = view.empty() ? 0 : view.mapping()((I * 0)...);
  return make_tensor(view.data_handle() + first, make_shape(extent_of<V, I>(view)...),
                     make_stride(stride_of<V, I>(view)...));
}

}  // namespace detail

// A tensor over the same elements, with a mode for each of the view's. What the view knows statically stays static.
template <MdspanLike V>
WEFT_HOST_DEVICE constexpr auto make_tensor(const V& view) {
  static_assert(V::rank() > 0 && V::is_always_strided(), "weft: make_tensor needs a strided view of rank 1 or more");
  static_assert(std::is_same_v<typename V::data_handle_type, typename V::element_type*> &&
                    std::is_same_v<typename V::reference, typename V::element_type&>,
                "weft: make_tensor needs a view whose accessor reads plain elements through a pointer");
  return detail::tensor_of(view, detail::IndicesBelow<V::rank()>{});
}

}  // namespace weft

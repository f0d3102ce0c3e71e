// Swizzled shared-memory tiles that ldmatrix, cp.async, TMA and wgmma all reach without bank conflicts. Plain C++.
#pragma once

#include "../tensor/tensor_type.hpp"

namespace weft {

// Which mode of a (rows, K) operand is contiguous.
enum class Major : std::uint8_t { mn, k };

// The hardware's pattern: 16-byte chunks, permuted within lines of `Bytes` (16, 32, 64 or 128) by the line's number.
template <int ElementBytes, int Bytes>
using LineSwizzle = Swizzle<log2_of(Bytes / 16), log2_of(16 / ElementBytes), 3>;

namespace detail {

template <int ElementBytes, Major major, int Rows, int K, int... Stages>
WEFT_HOST_DEVICE constexpr auto shared_layout() {
  constexpr int contiguous = (major == Major::k ? K : Rows) * ElementBytes;
  static_assert(contiguous % 16 == 0, "weft: the contiguous side of a shared tile must be a multiple of 16 bytes");
  constexpr int bytes = contiguous % 128 == 0 ? 128 : contiguous & -contiguous;
  using Line = Int<bytes / ElementBytes>;
  using Target = Shape<Int<Rows>, Int<K>, Int<Stages>...>;
  using Block = std::conditional_t<major == Major::k, Layout<Shape<_8, Line>, Stride<Line, _1>>,
                                   Layout<Shape<Line, _8>, Stride<_1, Line>>>;
  // Blocks follow each other across the lines first, so that one TMA box fills a whole column of them.
  using Order = Coord<Int<major == Major::k ? 0 : 1>, Int<major == Major::k ? 1 : 0>, Int<Stages * 0 + 2>...>;
  using Tiled = LayoutOf<value::tile_to_shape_in_order, Block, Target, Order>;
  return SwizzledLayout<LineSwizzle<ElementBytes, bytes>, _0, LayoutOf<value::coalesce_by, Tiled, Target>>{};
}

}  // namespace detail

// (Rows, K) or (Rows, K, Stages), with the widest swizzle that fits. Its storage must be aligned to 1024 bytes.
template <class T, Major major, int Rows, int K, int... Stages>
using SharedLayout = decltype(detail::shared_layout<sizeof(T), major, Rows, K, Stages...>());

// Storage for a static layout, as a member of a kernel's shared memory or a __shared__ variable.
template <class T, class L>
struct SharedArray {
  using Layout = L;
  static constexpr int64_t elements = decltype(cosize(L{}))::value;
  // Swizzles work on the address, so a tile starts on a whole period of the widest.
  alignas(is_layout<L> ? 16 : 1024) T values[elements];

  WEFT_HOST_DEVICE auto tensor() { return make_tensor(make_smem_ptr(values), L{}); }
};

}  // namespace weft

// One product's accumulator as the next one's A operand, without leaving the registers.
#pragma once

#include "mma.hpp"

namespace weft {

// A fragment for gemm(next, ...) that holds `accumulator`, of `previous`, rounded to the type of A. Its N becomes K.
template <class Next, class Previous, int64_t Count, class L>
WEFT_DEVICE auto make_operand_A(const Next& next, const Previous& /*previous*/,
                                const Tensor<Registers<float, Count>, L>& accumulator) {
  using TileShape =
      Shape<decltype(size<1>(L{}) * typename Previous::TileM{}), decltype(size<2>(L{}) * typename Previous::TileN{})>;
  // Each maps (thread, value, repeat, repeat) to a place in the tile.
  using A = detail::LayoutOf<value::partition, Layout<TileShape>, typename Next::ThreadValuesA, typename Next::TileA>;
  using C =
      detail::LayoutOf<value::partition, Layout<TileShape>, typename Previous::ThreadValuesC, typename Previous::TileC>;
  static_assert(std::is_same_v<decltype(coalesce(get<0>(A{}))), decltype(coalesce(get<0>(C{})))>,
                "weft: the threads that hold this accumulator are not those that need it as A");
  const Tensor reordered =
      composition(accumulator, composition(left_inverse(select<1, 2, 3>(C{})), select<1, 2, 3>(A{})));
  Tensor ordered = make_tensor<float>(reordered.shape());
  copy(reordered, ordered);
  Tensor rounded = make_fragment_like<typename Next::ElementA>(ordered);
  convert(ordered, rounded);
  return decltype(next.make_fragment_A(TileShape{})){rounded.engine, {}};
}

}  // namespace weft

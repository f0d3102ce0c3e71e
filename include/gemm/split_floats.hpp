// From floats to the 16-bit parts whose sum they are.
#pragma once

#include "../tensor/algorithm.hpp"
#include "window.hpp"

namespace weft {

// Math::bf16x3 multiplies both operands by this, so that the parts of a subnormal float are exact too.
inline constexpr float bf16x3_scale = 0x1p16F;

// use(p, part p of each number times `scale`). Each part is what those before it left over, rounded to nearest.
template <class Part, int Parts, class Numbers, class Use>
WEFT_DEVICE void split_floats(const Numbers& numbers, float scale, Use use) {
  using Count = Int<static_size<typename Numbers::Layout>>;
  Tensor rest = make_tensor<float>(Count{});
  Tensor part = make_tensor<Part>(Count{});
  transform(numbers, rest, [&](float number) { return number * scale; });
  for_each_index(Int<Parts>{}, [&](int p) WEFT_INLINE {
    convert(rest, part);
    use(p, part);
    for_each_index(Count{}, [&](int i) { rest(i) -= widened_half<Part>(recast<uint32_t>(part)(i / 2), i % 2); });
  });
}

}  // namespace weft

// The error that each precision allows, for ReferenceGemm and expected_in(). See docs/types.md.
#pragma once

#include "../tensor/tolerance.hpp"
#include "math.hpp"

namespace weft {

constexpr Arithmetic arithmetic_of(Type input, Precision precision) {
  switch (math_for(input, precision)) {
    case Math::tf32: return arithmetic_of(Type::tf32);
    // Two f16 parts keep 22 bits of each factor, and the product of the small parts is left out. Far below the
    // largest number of its row or column, a part is a subnormal f16.
    case Math::f16x2: return {.product_error = 3 * 0x1p-22, .product_floor = 0x1p-37};
    case Math::fp8_fast: return {.run_roundoff = arithmetic_of(input).run_roundoff, .run = HUGE_VAL};
    default: return arithmetic_of(input);
  }
}

}  // namespace weft

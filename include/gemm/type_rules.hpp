// Which types, precisions, scalars and scales go together. Plain C++.
#pragma once

#include "../layout/integer.hpp"
#include "options.hpp"

namespace weft {

// The side of a block that shares one scale.
inline constexpr int scale_block = 128;

// The longest K over which sums of these types cannot overflow.
constexpr int exact_depth(Type a, Type b) {
  const auto largest = [](Type type) {
    return type == Type::u8 ? 255 : type == Type::s8 ? 128 : type == Type::u4 ? 15 : 8;
  };
  return is_integer(a) ? INT32_MAX / (largest(a) * largest(b)) : INT32_MAX;
}

// As the type of an operand, tf32 is f32 with a precision.
constexpr Type without_tf32(Type type) { return type == Type::tf32 ? Type::f32 : type; }

constexpr bool is_supported(Type a, Type b, Type d) {
  if (is_fp8(a)) return is_fp8(b) && (is_fp8(d) || d <= Type::f32);
  if (is_integer(a)) return is_integer(b) && bits_of(a) == bits_of(b) && a != Type::s32 && is_integer(d);
  return a == b && (d == a || (bits_of(a) == 16 && d == Type::f32));
}

constexpr bool is_supported(Type input, Precision precision) {
  return precision == Precision::standard || input == Type::f32 || input == Type::cf32 ||
         (precision == Precision::fast && is_fp8(input));
}

namespace detail {

using LongLong = long long;  // for printf

inline void check_types(Type a, Type b, Type c, Type d, Precision precision, bool any_output) {
  if (!is_supported(a, b, any_output ? a : d) || c != d) {
    throw Error(
        "unsupported types: A %s, B %s, C %s, D %s. C must have D's type, and A and B -> D must be one of: f16 -> f16 "
        "or "
        "f32; bf16 -> bf16 or f32; f32 or tf32 -> f32; f64 -> f64; cf32 -> cf32; cf64 -> cf64; any two of e4m3 and "
        "e5m2 -> "
        "bf16, f16, f32, e4m3 or e5m2; any two of s8 and u8, or of s4 and u4 -> s32, s8, u8, s4 or u4",
        name_of(a), name_of(b), name_of(c), name_of(d));
  }
  if (!is_supported(a, precision)) {
    throw Error("precision %s does not apply to %s: strict and tf32 are for f32 and cf32, and fast for those and fp8",
                name_of(precision), name_of(a));
  }
}

inline void check_scalar(const char* name, const Scalar& scalar, Type input) {
  if (scalar.exact.imag != 0 && !is_complex(input))
    throw Error("%s is complex, but A and B are %s", name, name_of(input));
  if (scalar.pointer != nullptr && scalar.pointed_type != scalar_type(input)) {
    throw Error("%s on the device is %s, but for %s operands it must be %s", name, name_of(scalar.pointed_type),
                name_of(input), name_of(scalar_type(input)));
  }
}

// `x` is A or B as (rows, k), and `scales` likewise. `side` is "m" or "n".
inline void check_scales(const char* name, const char* side, const AnyMatrix& scales, const AnyMatrix& x) {
  if (!is_fp8(x.type)) throw Error("%s is for e4m3 and e5m2 operands, not %s", name, name_of(x.type));
  if (scales.type != Type::f32 || scales.indirect) throw Error("%s must be a matrix, or a strided batch, of f32", name);
  const int64_t blocks = ceil_div(x.rows, scale_block), k_blocks = ceil_div(x.columns, scale_block);
  if (scales.rows != 1 && scales.rows != blocks && scales.rows != x.rows) {
    throw Error("%s has %lld scales along %s = %lld; it needs 1, one for every 128 (%lld), or one for each", name,
                LongLong{scales.rows}, side, LongLong{x.rows}, LongLong{blocks});
  }
  if (scales.columns != 1 && scales.columns != k_blocks) {
    throw Error("%s has %lld scales along k = %lld; it needs 1, or one for every 128 (%lld)", name,
                LongLong{scales.columns}, LongLong{x.columns}, LongLong{k_blocks});
  }
}

}  // namespace detail
}  // namespace weft

// Element types, and their names at run time.
#pragma once

#include <cuda_bf16.h>
#include <cuda_fp16.h>

#include <type_traits>

#include "../layout/config.hpp"

namespace weft {

using f16 = __half;
using bf16 = __nv_bfloat16;

// Rounds two floats to nearest, into two neighbours aligned to 4 bytes.
WEFT_HOST_DEVICE void round_pair(float first, float second, f16* pair) {
  *reinterpret_cast<__half2*>(pair) = __floats2half2_rn(first, second);
}
WEFT_HOST_DEVICE void round_pair(float first, float second, bf16* pair) {
  *reinterpret_cast<__nv_bfloat162*>(pair) = __floats2bfloat162_rn(first, second);
}

enum class Type : std::uint8_t { f16, bf16, f32 };

namespace detail {
template <class T>
struct TypeOf;
template <>
struct TypeOf<f16> : std::integral_constant<Type, Type::f16> {};
template <>
struct TypeOf<bf16> : std::integral_constant<Type, Type::bf16> {};
template <>
struct TypeOf<float> : std::integral_constant<Type, Type::f32> {};
}  // namespace detail

template <class T>
inline constexpr Type type_of = detail::TypeOf<std::remove_cv_t<T>>::value;

WEFT_HOST_DEVICE constexpr int bytes_of(Type type) { return type == Type::f32 ? 4 : 2; }

constexpr const char* name_of(Type type) {
  constexpr const char* names[] = {"f16", "bf16", "f32"};
  return names[static_cast<int>(type)];
}

}  // namespace weft

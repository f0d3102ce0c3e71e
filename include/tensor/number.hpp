// Element types, and their names at run time.
#pragma once

#include <cuda_bf16.h>
#include <cuda_fp16.h>

#include <type_traits>

#include "../layout/config.hpp"

// <cuda_fp8.h> defines these. It is slow to parse, so it is left to the files that hold such numbers.
struct __nv_fp8_e4m3;  // NOLINT(bugprone-reserved-identifier)
struct __nv_fp8_e5m2;  // NOLINT(bugprone-reserved-identifier)

namespace weft {

using f16 = __half;
using bf16 = __nv_bfloat16;
using e4m3 = __nv_fp8_e4m3;
using e5m2 = __nv_fp8_e5m2;
using s8 = std::int8_t;
using u8 = std::uint8_t;
using s32 = std::int32_t;

// A float of which tensor cores read only the first 10 bits of the fraction.
struct tf32 {
  float value;

  tf32() = default;
  WEFT_HOST_DEVICE constexpr explicit tf32(float value) : value(value) {}
  WEFT_HOST_DEVICE constexpr operator float() const { return value; }
};

// Two 4-bit integers in a byte, the first in the low half. Sizes and strides of a matrix count single integers.
template <bool Signed>
struct Nibbles {
  static constexpr int lowest = Signed ? -8 : 0, highest = lowest + 15;
  std::uint8_t bits;

  [[nodiscard]] WEFT_HOST_DEVICE constexpr int get(int half) const {
    return ((bits >> 4 * half & 15) ^ -lowest) + lowest;
  }
  WEFT_HOST_DEVICE constexpr void set(int half, int value) {
    bits = static_cast<std::uint8_t>((bits & 0xF0 >> 4 * half) | (value & 15) << 4 * half);
  }
};
using s4 = Nibbles<true>;
using u4 = Nibbles<false>;

// Laid out as cuComplex and std::complex are.
template <class T>
struct alignas(2 * sizeof(T)) Complex {
  using Part = T;
  T real, imag;

  Complex() = default;
  WEFT_HOST_DEVICE constexpr Complex(T real, T imag = 0) : real(real), imag(imag) {}
  bool operator==(const Complex&) const = default;
  WEFT_HOST_DEVICE friend constexpr Complex operator+(Complex x, Complex y) {
    return {x.real + y.real, x.imag + y.imag};
  }
  WEFT_HOST_DEVICE friend constexpr Complex operator*(Complex x, Complex y) {
    return {x.real * y.real - x.imag * y.imag, x.real * y.imag + x.imag * y.real};
  }
  WEFT_HOST_DEVICE constexpr Complex& operator+=(Complex other) { return *this = *this + other; }
};
using cf32 = Complex<float>;
using cf64 = Complex<double>;

// Rounds two floats to nearest, into two neighbours aligned to 4 bytes.
WEFT_HOST_DEVICE void round_pair(float first, float second, f16* pair) {
  *reinterpret_cast<__half2*>(pair) = __floats2half2_rn(first, second);
}
WEFT_HOST_DEVICE void round_pair(float first, float second, bf16* pair) {
  *reinterpret_cast<__nv_bfloat162*>(pair) = __floats2bfloat162_rn(first, second);
}

enum class Type : std::uint8_t { f16, bf16, f32, tf32, f64, cf32, cf64, e4m3, e5m2, s8, u8, s4, u4, s32 };
inline constexpr int type_count = static_cast<int>(Type::s32) + 1;

namespace detail {

template <class... T>
struct TypeList {
  template <class U>
  static WEFT_HOST_DEVICE constexpr Type find() {
    static_assert((std::is_same_v<U, T> || ...), "weft: this is not one of the element types in tensor/number.hpp");
    int index = 0;
    (void)((std::is_same_v<U, T> || (++index, false)) || ...);
    return static_cast<Type>(index);
  }
  template <int Index, class First, class... Rest>
  static auto at(TypeList<First, Rest...>) {
    if constexpr (Index == 0) {
      return std::type_identity<First>{};
    } else {
      return at<Index - 1>(TypeList<Rest...>{});
    }
  }
  template <class Visit>
  static void visit(Type type, Visit visit) {
    int index = static_cast<int>(type);
    ((index-- == 0 ? visit(std::type_identity<T>{}) : void()), ...);
  }
};
using AllTypes = TypeList<f16, bf16, float, tf32, double, cf32, cf64, e4m3, e5m2, s8, u8, s4, u4, s32>;

}  // namespace detail

template <class T>
inline constexpr Type type_of = detail::AllTypes::find<std::remove_cv_t<T>>();

template <Type type>
using TypeNamed = typename decltype(detail::AllTypes::at<static_cast<int>(type)>(detail::AllTypes{}))::type;

// Calls visit(std::type_identity<T>{}) with the C++ type that `type` names.
template <class Visit>
void visit_type(Type type, Visit visit) {
  detail::AllTypes::visit(type, visit);
}

WEFT_HOST_DEVICE constexpr bool is_complex(Type type) { return type == Type::cf32 || type == Type::cf64; }
// The real numbers in one element.
WEFT_HOST_DEVICE constexpr int sides_of(Type type) { return is_complex(type) ? 2 : 1; }
WEFT_HOST_DEVICE constexpr bool is_fp8(Type type) { return type == Type::e4m3 || type == Type::e5m2; }
WEFT_HOST_DEVICE constexpr bool is_integer(Type type) { return type >= Type::s8; }

WEFT_HOST_DEVICE constexpr int bits_of(Type type) {
  constexpr std::uint8_t bits[] = {16, 16, 32, 32, 64, 64, 128, 8, 8, 8, 8, 4, 4, 32};
  return bits[static_cast<int>(type)];
}

// The bytes that `count` elements reach into.
WEFT_HOST_DEVICE constexpr int64_t bytes_of(Type type, int64_t count) { return (count * bits_of(type) + 7) / 8; }
WEFT_HOST_DEVICE constexpr int bytes_of(Type type) { return (bits_of(type) + 7) / 8; }

constexpr const char* name_of(Type type) {
  constexpr const char* names[] = {"f16",  "bf16", "f32", "tf32", "f64", "cf32", "cf64",
                                   "e4m3", "e5m2", "s8",  "u8",   "s4",  "u4",   "s32"};
  return names[static_cast<int>(type)];
}

}  // namespace weft

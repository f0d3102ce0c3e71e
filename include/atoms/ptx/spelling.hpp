// Builds an opcode at compile time, for nvcc's "C" asm constraint, so that one template serves all shapes and types.
#pragma once

#include <utility>

#include "../../tensor/number.hpp"
#include "base.hpp"

namespace weft::ptx::detail {

struct Spelling {
  char text[96] = {};
  int length = 0;

  WEFT_HOST_DEVICE constexpr Spelling operator+(const char* word) const {
    Spelling longer = *this;
    while (*word != '\0') longer.text[longer.length++] = *word++;
    return longer;
  }

  WEFT_HOST_DEVICE constexpr Spelling operator+(int number) const {
    Spelling longer = number < 10 ? *this : *this + number / 10;
    longer.text[longer.length++] = static_cast<char>('0' + number % 10);
    return longer;
  }
};

// The constraint splices in a whole array, padding included, so `value` has the exact length.
template <const Spelling& S, class = std::make_integer_sequence<int, S.length>>
struct Text;
template <const Spelling& S, int... Index>
struct Text<S, std::integer_sequence<int, Index...>> {
  static constexpr char value[] = {S.text[Index]..., '\0'};
};

// An asm statement cannot have a variable number of operands. So it lists the most there can be, and this opens a PTX
// comment after the last that is used.
template <bool Open>
inline constexpr char comment_if[] = "";
template <>
inline constexpr char comment_if<true>[] = "/*";

// A type's suffix in an opcode.
template <class T>
WEFT_HOST_DEVICE constexpr const char* suffix() {
  constexpr const char* suffixes[] = {".f16",  ".bf16", ".f32", ".tf32", ".f64", "",    "",
                                      ".e4m3", ".e5m2", ".s8",  ".u8",   ".s4",  ".u4", ".s32"};
  return suffixes[static_cast<int>(type_of<T>)];
}

// Signed and unsigned integers mix, and so do the two kinds of fp8.
WEFT_HOST_DEVICE constexpr bool can_multiply(Type a, Type b) {
  return a == b ? a != Type::f32 && a != Type::s32 && !is_complex(a)
                : bits_of(a) == bits_of(b) && bits_of(a) <= 8 && is_fp8(a) == is_fp8(b);
}

}  // namespace weft::ptx::detail

namespace weft::ptx {

// What tensor cores add products of T in.
template <class T>
using SumOf = std::conditional_t<is_integer(type_of<T>), s32, std::conditional_t<std::is_same_v<T, double>, T, float>>;

}  // namespace weft::ptx

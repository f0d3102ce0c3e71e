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

// A type's suffix in an opcode.
template <class T>
WEFT_HOST_DEVICE constexpr const char* suffix() {
  constexpr const char* suffixes[] = {".f16", ".bf16", ".f32"};
  return suffixes[static_cast<int>(type_of<T>)];
}

}  // namespace weft::ptx::detail

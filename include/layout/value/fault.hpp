// Why an operation of the algebra has no answer. A fault is a value: a code and up to three numbers.
#pragma once

#include "../error.hpp"

// The value algebra writes a constant as {n}, leaving out the symbol. A default member initialiser would say so too,
// but makes the compiler construct every element of every array, which costs more than the algebra itself.
#define WEFT_VALUE_BEGIN         \
  _Pragma("GCC diagnostic push") \
      _Pragma("GCC diagnostic ignored \"-Wmissing-field-initializers\"") namespace weft::value {
#define WEFT_VALUE_END \
  }                    \
  _Pragma("GCC diagnostic pop")

namespace weft::value {

// Each has a line in faults.inc.
enum class Fault : std::uint8_t {
  none,
  overflow,
  not_congruent,
  negative_extent,
  empty_tile,
  tiler_rank,
  coordinate_rank,
  no_such_mode,
  repeated_mode,
  not_offsets,
  indivisible,
  carry,
  negative_stride,
  overlap,
  gapped,
  block_indivisible,
  no_left_inverse,
  no_right_inverse,
  upcast_stride,
  upcast_carry,
  no_unit_stride,
  bad_swizzle,
  swizzle_splits_word,
  too_large_to_decide,
  size_mismatch,
  not_contiguous,
  not_aligned,
  tile_indivisible,
  not_a_numbering,
  atom_indivisible,
  not_describable,
  tma_not_contiguous,
  not_one_stride,
};

struct Failure {
  Fault fault;
  int64_t a, b, c;
};

// A call, because compilers add lines to an error to spell out a failed `!=`.
WEFT_HOST_DEVICE constexpr bool differ(Fault a, Fault b) { return a != b; }

// Instantiating this is the compile error; the compiler prints a, b and c beside the message.
template <Fault fault, long long a, long long b, long long c>
WEFT_HOST_DEVICE constexpr auto refusal() {
#define WEFT_FAULT static_assert
#include "faults.inc"
#undef WEFT_FAULT
}

// The same message at run time, with the numbers filled in.
inline Error to_error(const Failure& failure) {
  const Fault fault = failure.fault;
  const char* text = "weft: no fault";
#define WEFT_FAULT(is_another, message) text = (is_another) ? text : (message)
#include "faults.inc"
#undef WEFT_FAULT
  const long long numbers[] = {failure.a, failure.b, failure.c};
  char message[256] = {};
  size_t length = 0;
  for (text += sizeof "weft:"; *text != 0; ++text) {
    if (*text == '{') {
      length += std::snprintf(message + length, sizeof message - length, "%lld", numbers[text[1] - 'a']);
      text += 2;
    } else {
      message[length++] = *text;
    }
  }
  return Error("%s", message);
}

}  // namespace weft::value

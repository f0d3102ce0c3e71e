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

// One list feeds both the compile-time and the run-time messages. {a}, {b} and {c} stand for the numbers.
#define WEFT_FAULTS(X)                                                                                                 \
  X(overflow, "{a} and {b} give a number past the limit of 2^63 - 1")                                                  \
  X(not_congruent, "shape and stride are not congruent: they differ in nesting, and have {a} and {b} integers")        \
  X(negative_extent, "extent {a} is negative")                                                                         \
  X(tiler_rank, "the tiler or profile has {a} modes, but the layout has only {b}")                                     \
  X(coordinate_rank, "the coordinate has rank {a}, but the mode that it indexes has rank {b}")                         \
  X(no_such_mode, "there is no mode {a} in a layout of rank {b}")                                                      \
  X(indivisible, "composition: {a} steps of {b} do not divide an extent of {c} evenly")                                \
  X(carry, "composition: modes together reach {a} in an extent of {b}, and carry into the next")                       \
  X(negative_stride, "stride {a} is negative, which this operation cannot take here")                                  \
  X(overlap, "the layout overlaps itself: stride {a} lies inside the span {b} of the smaller strides")                 \
  X(gapped, "divide: the tile leaves gaps and would lose elements: stride {a} is not a multiple of {b}")               \
  X(empty_tile, "a tile has extent {a}, and must have at least 1")                                                     \
  X(block_indivisible, "tile_to_shape: a block of {a} does not divide the target {b}")                                 \
  X(no_left_inverse, "left_inverse: stride {a} does not follow on from stride {b} with extent {c}")                    \
  X(upcast_stride, "upcast: stride {a} neither divides {b} nor is a multiple of it")                                   \
  X(upcast_carry, "upcast: modes together reach {a} inside a word of {b}, and carry into the next")                    \
  X(no_unit_stride, "downcast: no mode has stride 1, so elements cannot be split in {a}")                              \
  X(too_large_to_decide, "the quick rule does not apply, and {a} points are past the limit of {b} for an exact check") \
  X(size_mismatch, "the source has {a} elements and the destination has {b}")                                          \
  X(not_contiguous, "an access needs {a} contiguous elements, but the layout gives runs of {b}")                       \
  X(not_aligned, "an access of {a} elements is not aligned: the layout has stride {b}")                                \
  X(tile_indivisible, "mode {a} has extent {b}, which the tiled MMA's or tiled copy's extent {c} does not divide")

namespace weft::value {

enum class Fault : std::uint8_t {
  none,
#define WEFT_FAULT_NAME(name, text) name,
  WEFT_FAULTS(WEFT_FAULT_NAME)
#undef WEFT_FAULT_NAME
};

struct Failure {
  Fault fault;
  int64_t a, b, c;
};

inline Error to_error(const Failure& failure) {
#define WEFT_FAULT_TEXT(name, text) text,
  static constexpr const char* texts[] = {"no fault", WEFT_FAULTS(WEFT_FAULT_TEXT)};
#undef WEFT_FAULT_TEXT
  const long long numbers[] = {failure.a, failure.b, failure.c};
  char message[256] = {};
  size_t length = 0;
  for (const char* text = texts[static_cast<int>(failure.fault)]; *text != 0; ++text) {
    if (*text == '{') {
      length += std::snprintf(message + length, sizeof message - length, "%lld", numbers[text[1] - 'a']);
      text += 2;
    } else {
      message[length++] = *text;
    }
  }
  return Error("%s", message);
}

// Completing this type is the compile error; the compiler prints a, b and c beside the message.
template <Fault fault, long long a, long long b, long long c>
struct Refusal {
#define WEFT_FAULT_ASSERT(name, text) static_assert(fault != Fault::name, "weft: " text);
  WEFT_FAULTS(WEFT_FAULT_ASSERT)
#undef WEFT_FAULT_ASSERT
};

}  // namespace weft::value

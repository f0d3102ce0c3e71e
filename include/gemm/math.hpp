// The kinds of arithmetic that kernels do, and which of them a type and a precision call for. Plain C++.
#pragma once

#include "../tensor/number.hpp"

namespace weft {

// How exactly to multiply. See docs/types.md.
enum class Precision : std::uint8_t {
  standard,  // as accurate as the type
  strict,    // f32, cf32: by FMA alone
  fast,      // f32, cf32: two scaled f16 pieces. fp8: sums are left in the tensor cores
  tf32,      // f32, cf32: inputs are cut to 10 bits of fraction
};

constexpr const char* name_of(Precision precision) {
  constexpr const char* names[] = {"standard", "strict", "fast", "tf32"};
  return names[static_cast<int>(precision)];
}

enum class Math : std::uint8_t { half, fp8, fp8_fast, int8, int4, tf32, bf16x3, f16x2, fma, f64 };

constexpr const char* name_of(Math math) {
  constexpr const char* names[] = {"half", "fp8", "fp8fast", "int8", "int4", "tf32", "bf16x3", "f16x2", "fma", "f64"};
  return names[static_cast<int>(math)];
}

// Of one number as the multiplying instruction reads it.
WEFT_HOST_DEVICE constexpr int bits_of(Math math) {
  constexpr int bits[] = {16, 8, 8, 8, 4, 32, 16, 16, 32, 64};
  return bits[static_cast<int>(math)];
}

// A float is split into this many 16-bit parts, the largest first. In memory the parts take turns along K, each with
// a run of `part_run` numbers: one instruction's depth. So a split operand loads as any other matrix does.
WEFT_HOST_DEVICE constexpr int parts_of(Math math) { return math == Math::bf16x3 ? 3 : math == Math::f16x2 ? 2 : 1; }
inline constexpr int part_run = 16;

// Tensor cores truncate as they add. These kinds move each k-tile's sums out of them, and add those by FMA.
WEFT_HOST_DEVICE constexpr bool is_promoted(Math math) { return math == Math::fp8 || parts_of(math) > 1; }

// Whether kernels load operands in which K is not contiguous. For the others, those are first transposed.
WEFT_HOST_DEVICE constexpr bool takes_either_major(Math math) {
  return math == Math::half || math == Math::fma || math == Math::f64;
}

constexpr bool has_wgmma(Math math) { return math != Math::int4 && math != Math::fma && math != Math::f64; }

// For a valid pair of type and precision, on a GPU that has the instruction.
constexpr Math math_for(Type input, Precision precision) {
  if (is_integer(input)) return bits_of(input) == 4 ? Math::int4 : Math::int8;
  if (is_fp8(input)) return precision == Precision::fast ? Math::fp8_fast : Math::fp8;
  if (bits_of(input) == 16) return Math::half;
  if (input == Type::f64 || input == Type::cf64) return Math::f64;
  constexpr Math of_floats[] = {Math::bf16x3, Math::fma, Math::f16x2, Math::tf32};
  return input == Type::tf32 ? Math::tf32 : of_floats[static_cast<int>(precision)];
}

// The type that products are added in.
WEFT_HOST_DEVICE constexpr Type sum_type(Math math) {
  return math == Math::int8 || math == Math::int4 ? Type::s32 : math == Math::f64 ? Type::f64 : Type::f32;
}

}  // namespace weft

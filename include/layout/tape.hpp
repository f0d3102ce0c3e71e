// Runs a recorded tape as straight-line code. Each piece is keyed on its step alone, so that operations share it.
// `symbols` holds the value of each symbol, and 1 for the constants' symbol 0.
#pragma once

#include "program.hpp"

namespace weft::detail {

// A kernel splits indices unsigned, since signed division by a power of two costs four more instructions. It also
// leaves to the host the checks that would tax every kernel: for negative extents, and for overflow of 64 bits.
#ifdef __CUDA_ARCH__
inline constexpr bool in_kernel = true;
template <class T>
using Dividend = std::make_unsigned_t<T>;
using Word = unsigned;
#else
inline constexpr bool in_kernel = false;
template <class T>
using Dividend = T;
using Word = int64_t;
#endif

WEFT_HOST_DEVICE void refuse_layout([[maybe_unused]] Where where, [[maybe_unused]] const value::Failure& failure) {
#ifdef __CUDA_ARCH__
  __trap();
#else
  throw value::to_error(failure).at(where);
#endif
}

template <value::Op op, class T>
WEFT_HOST_DEVICE constexpr T add_or_multiply([[maybe_unused]] Where where, T x, T y) {
#ifndef __CUDA_ARCH__
  if (T result = 0; sizeof(T) == 8 && !__builtin_is_constant_evaluated()) {
    if (op == value::Op::add ? __builtin_add_overflow(x, y, &result) : __builtin_mul_overflow(x, y, &result)) {
      refuse_layout(where, {value::Fault::overflow, x, y, 0});
    }
  }
#endif
  return op == value::Op::add ? x + y : x * y;
}

template <class T, value::Num number>
WEFT_HOST_DEVICE constexpr T read([[maybe_unused]] Where where, [[maybe_unused]] const int64_t* symbols) {
  if constexpr (number.symbol == 0) {
    return static_cast<T>(number.factor);
  } else if constexpr (number.factor == 1) {
    return static_cast<T>(symbols[number.symbol]);
  } else {
    return add_or_multiply<value::Op::mul>(where, static_cast<T>(number.factor),
                                           static_cast<T>(symbols[number.symbol]));
  }
}

template <value::Step step>
WEFT_HOST_DEVICE constexpr int64_t run_step(Where where, const int64_t* symbols) {
  using value::Op;
  constexpr Op op = step.op;
  // A comparison's result is narrow whatever its operands are.
  using T = std::conditional_t<step.narrow && op != Op::less && op != Op::equal && op != Op::require, int, int64_t>;
  using Operand = std::conditional_t<step.word, Word, T>;
  const auto x = read<Operand, step.x>(where, symbols);
  const auto y = read<Operand, step.y>(where, symbols);
  if constexpr (op == Op::div || op == Op::mod || op == Op::ceil_div) {
    // An index into an extent of 0 is never used, so a kernel need not look.
    if (!(in_kernel && step.indexes) && y == 0) return 0;
  }
  if constexpr (op == Op::add || op == Op::mul) return add_or_multiply<op>(where, x, y);
  using U = Dividend<Operand>;
  if constexpr (op == Op::div) return static_cast<T>(U(x) / U(y));
  if constexpr (op == Op::mod) return static_cast<T>(U(x) % U(y));
  if constexpr (op == Op::ceil_div) return ceil_div(x, y);
  if constexpr (op == Op::less) return x < y;
  if constexpr (op == Op::equal) return x == y;
  if constexpr (op == Op::both) return x & y;
  if constexpr (op == Op::either) return x | y;
  if constexpr (op == Op::select) return symbols[step.w.symbol] != 0 ? x : y;
  if constexpr (op == Op::require) {
    if (!(in_kernel && step.fault == value::Fault::negative_extent) && symbols[step.w.symbol] == 0) {
      refuse_layout(where, {step.fault, x, y, read<T, step.z>(where, symbols)});
    }
    return 0;
  }
}

template <Digit... digits>
struct Digits {
  static WEFT_HOST_DEVICE constexpr int sum(const int64_t* symbols) {
    using U = Dividend<int>;
    return (... +
            (digits.factor * static_cast<int>(digits.extent == 0 ? U(symbols[digits.symbol]) / digits.place
                                                                 : U(symbols[digits.symbol]) / digits.place %
                                                                       (digits.extent == 0 ? 1 : digits.extent))));
  }
};

}  // namespace weft::detail

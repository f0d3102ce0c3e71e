// The forms of mma.sync and wgmma whose A is 2:4 sparse. B is 64 bytes deep, and A has the 32 that are kept.
//
// `metadata` has a nibble for each group of four along K, with the lower kept position in its low two bits and the
// higher in the others. 16-bit types read it from two threads of every four, which the Selector, 0 or 1, picks.
#pragma once

#include "wgmma.hpp"

namespace weft::ptx {

inline constexpr int first_with_sparse_mma = 80;

namespace detail {

template <class T, int Selector>
WEFT_HOST_DEVICE constexpr void check_sparse_form() {
  static_assert(type_of<T> == Type::f16 || type_of<T> == Type::bf16 || type_of<T> == Type::s8,
                "the sparse forms take f16, bf16 or s8");
  static_assert(Selector >= 0 && Selector < sizeof(T), "the selector is 0, or for 16-bit types 0 or 1");
}

template <class T>
inline constexpr Spelling sparse_mma_opcode =
    Spelling{} + "mma.sp::ordered_metadata.sync.aligned.m16n8k" + int{64 / sizeof(T)} + ".row.col" +
    suffix<SumOf<T>>() + suffix<T>() + suffix<T>() + suffix<SumOf<T>>();

}  // namespace detail

// NOLINTBEGIN(bugprone-macro-parentheses)
// clang-format off
#define WEFT_SPARSE_MMA(sum) \
  asm volatile("%14 {%0,%1,%2,%3}, {%4,%5,%6,%7}, {%8,%9,%10,%11}, {%0,%1,%2,%3}, %12, %13;" \
               : sum(acc[0]), sum(acc[1]), sum(acc[2]), sum(acc[3]) \
               : "r"(a[0]), "r"(a[1]), "r"(a[2]), "r"(a[3]), "r"(b[0]), "r"(b[1]), "r"(b[2]), "r"(b[3]), \
                 "r"(metadata), "n"(Selector), "C"(detail::Text<detail::sparse_mma_opcode<T>>::value))
// clang-format on
// NOLINTEND(bugprone-macro-parentheses)

// acc += A * B, on 16 x 8 sums. Each operand is four registers.
template <class T, int Selector>
WEFT_DEVICE void sparse_mma(SumOf<T>* acc, const uint32_t* a, const uint32_t* b, uint32_t metadata) {
  detail::check_sparse_form<T, Selector>();
#ifdef WEFT_EMULATED
  emulator::mma({16, 64 / sizeof(T), type_of<T>, type_of<T>, first_with_sparse_mma}, acc, a, b, {metadata, Selector});
#else
  if constexpr (is_integer(type_of<T>)) {
    WEFT_SPARSE_MMA("+r");
  } else {
    WEFT_SPARSE_MMA("+f");
  }
#endif
}

#undef WEFT_SPARSE_MMA

// As wgmma, with A K-major in shared memory. The register of `metadata` is in use until the group has been waited for.
template <int N, class T, bool TransposedB, int Selector>
WEFT_DEVICE void sparse_wgmma(SumOf<T>* acc, uint64_t a_descriptor, uint64_t b_descriptor, uint32_t metadata,
                              bool accumulate) {
  detail::check_sparse_form<T, Selector>();
  detail::wgmma<N, T, T, false, false, TransposedB, Selector>(acc, nullptr, a_descriptor, b_descriptor, accumulate,
                                                              metadata);
}

}  // namespace weft::ptx

// mma.sync: a warp's tensor-core product, acc += A * B.
#pragma once

#include "spelling.hpp"

namespace weft::ptx {

// The first compute capability that has mMn8kK on a type, or 0 if none has.
WEFT_HOST_DEVICE constexpr int first_with_mma(int m, int k, Type type) {
  if (type == Type::f64) return m == 8 && k == 4 ? 80 : m == 16 && (k == 4 || k == 8 || k == 16) ? 90 : 0;
  const int bytes = k * bits_of(type) / 8;
  if (m == 8) return is_integer(type) && bytes == 16 ? 75 : 0;
  if (m != 16 || (bytes != 16 && bytes != 32)) return 0;
  return is_fp8(type) ? 89 : type == Type::f16 && bytes == 16 ? 75 : 80;
}

// A register of an operand.
template <class T>
using MmaWord = std::conditional_t<std::is_same_v<T, double>, double, uint32_t>;

namespace detail {
template <int M, int N, int K, class A, class B>
inline constexpr Spelling mma_opcode = Spelling{} + "mma.sync.aligned.m" + M + "n" + N + "k" + K + ".row.col" +
                                       suffix<SumOf<A>>() + suffix<A>() + suffix<B>() + suffix<SumOf<A>>();
}  // namespace detail

// NOLINTBEGIN(bugprone-macro-parentheses)
// clang-format off
#define WEFT_MMA(sum, word) \
  asm volatile("%16 {%0,%1%17,%2,%3/**/}, {%4%18,%5%19,%6,%7%20,%8,%9,%10,%11/**/}, {%12%21,%13%22,%14,%15/**/}, " \
               "{%0,%1%17,%2,%3/**/};" \
               : sum(acc[0]), sum(acc[1]), sum(*(M == 8 ? &spare : acc + 2)), sum(*(M == 8 ? &spare : acc + 3)) \
               : word(a[0]), word(a[1 % as]), word(a[2 % as]), word(a[3 % as]), word(a[4 % as]), word(a[5 % as]), \
                 word(a[6 % as]), word(a[7 % as]), word(b[0]), word(b[1 % bs]), word(b[2 % bs]), word(b[3 % bs]), \
                 "C"(detail::Text<detail::mma_opcode<M, N, K, A, B>>::value), "C"(detail::comment_if<M == 8>), \
                 "C"(detail::comment_if<as == 1>), "C"(detail::comment_if<as == 2>), "C"(detail::comment_if<as == 4>), \
                 "C"(detail::comment_if<bs == 1>), "C"(detail::comment_if<bs == 2>))
// clang-format on
// NOLINTEND(bugprone-macro-parentheses)

// `acc` has M * N / 32 values. `a` and `b` are the lane's share of each operand. K counts single 4-bit integers.
// Integer sums wrap.
template <int M, int N, int K, class A, class B = A>
WEFT_DEVICE void mma(SumOf<A>* acc, const MmaWord<A>* a, const MmaWord<A>* b) {
  static_assert(detail::can_multiply(type_of<A>, type_of<B>), "mma.sync does not multiply these types");
  constexpr int first = first_with_mma(M, K, type_of<A>);
  static_assert(N == 8 && first != 0, "mma.sync does not have this shape for this type");
#ifdef WEFT_EMULATED
  emulator::mma({M, K, type_of<A>, type_of<B>, first}, acc, a, b);
#else
  constexpr int bs = K * bits_of(type_of<A>) / (32 * sizeof(*b)), as = bs * M / 8;
  [[maybe_unused]] SumOf<A> spare = 0;
  if constexpr (std::is_same_v<A, double>) {
    WEFT_MMA("+d", "d");
  } else if constexpr (is_integer(type_of<A>)) {
    WEFT_MMA("+r", "r");
  } else {
    WEFT_MMA("+f", "r");
  }
#endif
}

#undef WEFT_MMA

}  // namespace weft::ptx

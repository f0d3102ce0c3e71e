// mma.sync: a warp's tensor-core product, acc += A * B. m16n8k8 on f16 is from sm_75, the rest from sm_80.
#pragma once

#include "spelling.hpp"

namespace weft::ptx {

namespace detail {
template <int M, int N, int K, class A, class B, class Acc>
inline constexpr Spelling mma_opcode = Spelling{} + "mma.sync.aligned.m" + M + "n" + N + "k" + K + ".row.col" +
                                       suffix<Acc>() + suffix<A>() + suffix<B>() + suffix<Acc>();
}  // namespace detail

// `acc` has M * N / 32 values. `a` and `b` are the lane's share of each operand, packed into 32-bit registers.
// The asm statement depends only on the register counts, so most new types need only their suffix.
template <int M, int N, int K, class A, class B = A, class Acc>
WEFT_DEVICE void mma(Acc* acc, const uint32_t* a, const uint32_t* b) {
  static_assert(
      M == 16 && N == 8 && (K == 8 || K == 16) && sizeof(A) == 2 && std::is_same_v<A, B> && std::is_same_v<Acc, float>,
      "mma.sync takes m16n8k8 or m16n8k16, on f16 or bf16, with float accumulators");
#ifdef WEFT_EMULATED
  emulator::mma({.k = K, .a = type_of<A>, .b = type_of<B>}, acc, a, b);
#else
  constexpr int a_registers = M * K * sizeof(A) / 128;
  if constexpr (a_registers == 2) {
    asm volatile("%7 {%0,%1,%2,%3}, {%4,%5}, {%6}, {%0,%1,%2,%3};"
                 : "+f"(acc[0]), "+f"(acc[1]), "+f"(acc[2]), "+f"(acc[3])
                 : "r"(a[0]), "r"(a[1]), "r"(b[0]), "C"(detail::Text<detail::mma_opcode<M, N, K, A, B, Acc>>::value));
  } else {
    asm volatile("%10 {%0,%1,%2,%3}, {%4,%5,%6,%7}, {%8,%9}, {%0,%1,%2,%3};"
                 : "+f"(acc[0]), "+f"(acc[1]), "+f"(acc[2]), "+f"(acc[3])
                 : "r"(a[0]), "r"(a[1]), "r"(a[2]), "r"(a[3]), "r"(b[0]), "r"(b[1]),
                   "C"(detail::Text<detail::mma_opcode<M, N, K, A, B, Acc>>::value));
  }
#endif
}

}  // namespace weft::ptx

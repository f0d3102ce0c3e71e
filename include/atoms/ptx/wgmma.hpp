// wgmma: a warpgroup's asynchronous tensor-core product of 64 x N x 32 bytes of K. Only where WEFT_HAS_WGMMA.
#pragma once

#include "spelling.hpp"

namespace weft::ptx {

namespace detail {

template <int N, class A, class B, bool Sparse>
inline constexpr Spelling wgmma_opcode =
    Spelling{} + (Sparse ? "wgmma.mma_async.sp" : "wgmma.mma_async") + ".sync.aligned.m64n" + N + "k" +
    int{(Sparse ? 64 : 32) / sizeof(A)} + suffix<SumOf<A>>() + suffix<A>() + suffix<B>();

// The signs of floating-point operands, and which 16-bit ones are transposed.
template <class A, bool InRegisters, bool TransposedA, bool TransposedB>
inline constexpr Spelling wgmma_options = Spelling{} + (is_integer(type_of<A>) ? "" : ", 1, 1") +
                                          (sizeof(A) != 2 || InRegisters ? ""
                                           : TransposedA                 ? ", 1"
                                                                         : ", 0") +
                                          (sizeof(A) != 2 ? ""
                                           : TransposedB  ? ", 1"
                                                          : ", 0");

// The statement lists all 128 accumulators and both forms of A. Spare accumulators are bound to a variable that ptxas
// drops.
// NOLINTBEGIN(bugprone-macro-parentheses)
// clang-format off
#define WEFT_ACCUMULATOR_LIST \
  "%0,%1,%2,%3%128,%4,%5,%6,%7%129,%8,%9,%10,%11%130,%12,%13,%14,%15%131" \
  ",%16,%17,%18,%19%132,%20,%21,%22,%23%133,%24,%25,%26,%27%134,%28,%29,%30,%31%135" \
  ",%32,%33,%34,%35%136,%36,%37,%38,%39%137,%40,%41,%42,%43%138,%44,%45,%46,%47%139" \
  ",%48,%49,%50,%51%140,%52,%53,%54,%55%141,%56,%57,%58,%59%142,%60,%61,%62,%63%143" \
  ",%64,%65,%66,%67%144,%68,%69,%70,%71%145,%72,%73,%74,%75%146,%76,%77,%78,%79%147" \
  ",%80,%81,%82,%83%148,%84,%85,%86,%87%149,%88,%89,%90,%91%150,%92,%93,%94,%95%151" \
  ",%96,%97,%98,%99%152,%100,%101,%102,%103%153,%104,%105,%106,%107%154,%108,%109,%110,%111%155" \
  ",%112,%113,%114,%115%156,%116,%117,%118,%119%157,%120,%121,%122,%123%158,%124,%125,%126,%127" "/**/"
#define WEFT_TIMES_4(f, i, step) f(i), f(i + step), f(i + 2 * step), f(i + 3 * step)
#define WEFT_ACC_1(i) WEFT_REGISTER(*((i) < N / 2 ? acc + (i) : &spare))
#define WEFT_ACC_4(i) WEFT_ACC_1(i), WEFT_ACC_1(i + 1), WEFT_ACC_1(i + 2), WEFT_ACC_1(i + 3)
#define WEFT_ACC_16(i) WEFT_ACC_4(i), WEFT_ACC_4(i + 4), WEFT_ACC_4(i + 8), WEFT_ACC_4(i + 12)
#define WEFT_ACCUMULATORS WEFT_TIMES_4(WEFT_ACC_16, 0, 16), WEFT_TIMES_4(WEFT_ACC_16, 64, 16)
#define WEFT_CUT_1(n) "C"(comment_if<N == (n)>)
#define WEFT_CUT_4(n) WEFT_CUT_1(n), WEFT_CUT_1(n + 8), WEFT_CUT_1(n + 16), WEFT_CUT_1(n + 24)
#define WEFT_CUTS WEFT_TIMES_4(WEFT_CUT_4, 8, 32), WEFT_CUT_4(136), WEFT_CUT_4(168), WEFT_CUT_4(200), \
  WEFT_CUT_1(232), WEFT_CUT_1(240), WEFT_CUT_1(248)
#define WEFT_WGMMA \
  asm volatile("{ .reg .pred p; setp.ne.b32 p, %160, 0; %159 {" WEFT_ACCUMULATOR_LIST \
               "}, %161 %162 /**/ %163 {%164,%165,%166,%167} /**/, %168%170, %171, %172/**/, p%169; }" \
               : WEFT_ACCUMULATORS : WEFT_CUTS, \
               "C"(Text<wgmma_opcode<N, A, B, sparse>>::value), "r"(int{accumulate}), "C"(comment_if<InRegisters>), \
               "l"(a_descriptor), "C"(comment_if<!InRegisters>), "r"(InRegisters ? a[0] : 0), \
               "r"(InRegisters ? a[1] : 0), "r"(InRegisters ? a[2] : 0), "r"(InRegisters ? a[3] : 0), \
               "l"(b_descriptor), "C"(Text<wgmma_options<A, InRegisters, TransposedA, TransposedB>>::value), \
               "C"(comment_if<!sparse>), "r"(metadata), "n"(Selector))
// clang-format on
// NOLINTEND(bugprone-macro-parentheses)

// With a Selector, it is the sparse form.
template <int N, class A, class B, bool InRegisters, bool TransposedA, bool TransposedB, int Selector = -1>
WEFT_DEVICE void wgmma(SumOf<A>* acc, const uint32_t* a, uint64_t a_descriptor, uint64_t b_descriptor, bool accumulate,
                       uint32_t metadata = 0) {
  constexpr bool integer = is_integer(type_of<A>), sparse = Selector >= 0;
  static_assert(N >= 8 && N <= 256 && N % 8 == 0, "wgmma's N is a multiple of 8 from 8 to 256");
  static_assert(!integer || N <= 32 || N % 16 == 0, "on integers, wgmma's N above 32 is a multiple of 16");
  static_assert(can_multiply(type_of<A>, type_of<B>) && bits_of(type_of<A>) >= 8 && sizeof(A) <= 4,
                "wgmma takes two f16, two bf16, two tf32, two fp8 or two 8-bit integer operands");
  static_assert(sizeof(A) == 2 || !(TransposedA || TransposedB), "wgmma needs K-major operands unless they are 16-bit");
#ifdef WEFT_EMULATED
  const emulator::Wgmma form = {N,           type_of<A>,   type_of<B>,   TransposedA,
                                TransposedB, a_descriptor, b_descriptor, accumulate};
  sparse ? emulator::wgmma(form, acc, a, {metadata, Selector}) : emulator::wgmma(form, acc, a);
#else
  [[maybe_unused]] SumOf<A> spare = 0;
  if constexpr (integer) {
#define WEFT_REGISTER "+r"
    WEFT_WGMMA;
#undef WEFT_REGISTER
  } else {
#define WEFT_REGISTER "+f"
    WEFT_WGMMA;
#undef WEFT_REGISTER
  }
#endif
}

#undef WEFT_ACCUMULATOR_LIST
#undef WEFT_TIMES_4
#undef WEFT_ACC_1
#undef WEFT_ACC_4
#undef WEFT_ACC_16
#undef WEFT_ACCUMULATORS
#undef WEFT_CUT_1
#undef WEFT_CUT_4
#undef WEFT_CUTS
#undef WEFT_WGMMA

}  // namespace detail

// acc = A * B, plus acc if `accumulate`. `acc` is the fragment's own N / 2 values, not a copy: they are written until
// the group has been waited for. An operand is "transposed" when it is M- or N-major. Integer sums wrap.
template <int N, class A, class B, bool TransposedA, bool TransposedB>
WEFT_DEVICE void wgmma(SumOf<A>* acc, uint64_t a_descriptor, uint64_t b_descriptor, bool accumulate) {
  detail::wgmma<N, A, B, false, TransposedA, TransposedB>(acc, nullptr, a_descriptor, b_descriptor, accumulate);
}

// The same, with A in four registers.
template <int N, class A, class B, bool TransposedB>
WEFT_DEVICE void wgmma(SumOf<A>* acc, const uint32_t* a, uint64_t b_descriptor, bool accumulate) {
  detail::wgmma<N, A, B, true, false, TransposedB>(acc, a, 0, b_descriptor, accumulate);
}

// Goes before the first wgmma, and after any ordinary access to its registers.
WEFT_DEVICE void wgmma_fence() { WEFT_INSTRUCTION(wgmma_fence(), "wgmma.fence.sync.aligned;" :: : "memory"); }

WEFT_DEVICE void wgmma_commit() { WEFT_INSTRUCTION(wgmma_commit(), "wgmma.commit_group.sync.aligned;" :: : "memory"); }

// Returns when at most the newest `Pending` groups are in flight.
template <int Pending>
WEFT_DEVICE void wgmma_wait() {
  WEFT_INSTRUCTION(wgmma_wait(Pending), "wgmma.wait_group.sync.aligned %0;" ::"n"(Pending) : "memory");
}

// The compiler does not know that the wait defines the accumulators. Pin each before the fence and after the wait.
WEFT_DEVICE void pin([[maybe_unused]] float& value) { WEFT_INSTRUCTION(no_effect(), "" : "+f"(value)::"memory"); }
WEFT_DEVICE void pin([[maybe_unused]] s32& value) { WEFT_INSTRUCTION(no_effect(), "" : "+r"(value)::"memory"); }
WEFT_DEVICE void pin([[maybe_unused]] uint32_t& value) { WEFT_INSTRUCTION(no_effect(), "" : "+r"(value)::"memory"); }

// Gives a register some value, at no cost. The compiler would spend an instruction on zeroing one that has none.
WEFT_DEVICE void define([[maybe_unused]] float& value) { WEFT_INSTRUCTION(no_effect(), "" : "=f"(value)); }
WEFT_DEVICE void define([[maybe_unused]] s32& value) { WEFT_INSTRUCTION(no_effect(), "" : "=r"(value)); }

}  // namespace weft::ptx

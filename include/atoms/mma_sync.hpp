// mma.sync as an MMA atom: a warp multiplies 16 x K by 8 x K from registers. f16 and integers are from sm_75, fp8 from
// sm_89, and the rest from sm_80.
#pragma once

#include "mma.hpp"
#include "ptx/mma.hpp"

namespace weft {

// K counts elements, so pairs of 4-bit integers. TB may be the other fp8, or the integer of the other signedness.
template <class T, int K = 32 / sizeof(T), class TB = T>
struct MmaSync {
 private:
  using Word = ptx::MmaWord<T>;
  static constexpr int packed = sizeof(Word) / sizeof(T);
  static constexpr int steps = K / (4 * packed);  // registers of B
  static constexpr int numbers = K * 8 * sizeof(T) / bits_of(type_of<T>);

  // A GPU without the whole shape has a piece of it: one register of B deep, and 8 rows high unless it is f16.
  static constexpr int piece_m = sizeof(T) == 2 ? 16 : 8;
  static constexpr int first_with_whole = ptx::first_with_mma(16, numbers, type_of<T>);
  static constexpr int first_with_piece = ptx::first_with_mma(piece_m, numbers / steps, type_of<T>);

 public:
  using ElementA = T;
  using ElementB = TB;
  using ElementC = ptx::SumOf<T>;
  static constexpr int m = 16, n = 8, k = K, threads = 32;
  static constexpr int first_sm = first_with_piece != 0 ? first_with_piece : first_with_whole;
  using A = fragment::MmaA<K, packed>;
  using B = fragment::MmaB<K, packed>;
  using C = fragment::MmaC;

  template <class PA, class PB, class PC>
  static WEFT_DEVICE void issue(PA a, PB b, PC c) {
    if constexpr (std::is_same_v<T, double>) {
      multiply(a.get(), b.get(), c.get());
    } else {
      Word a_words[2 * steps];
      Word b_words[steps];
      pack_words(a.get(), a_words);
      pack_words(b.get(), b_words);
      multiply(a_words, b_words, c.get());
    }
  }

 private:
  // The low half of each byte, as a whole one.
  template <class Pair>
  static WEFT_DEVICE uint32_t widened(uint32_t word) {
    return (word & 0x0F0F0F0F) + (Pair::lowest < 0 ? (word & 0x08080808) * 0x1E : 0);
  }

  static WEFT_DEVICE void multiply(const Word* a, const Word* b, ElementC* c) {
    if constexpr (WEFT_SM >= 90 && numbers > K) {
      // From sm_90 the 4-bit form is a slow library routine. Both operands are reordered alike along K.
      WEFT_UNROLL
      for (int shift = 0; shift < 8; shift += 4) {
        Word a_bytes[2 * steps];
        Word b_bytes[steps];
        for_each_index(Int<2 * steps>{}, [&](int i) { a_bytes[i] = widened<T>(a[i] >> shift); });
        for_each_index(Int<steps>{}, [&](int i) { b_bytes[i] = widened<TB>(b[i] >> shift); });
        ptx::mma<16, 8, K, s8>(c, a_bytes, b_bytes);
      }
    } else if constexpr (WEFT_SM >= first_with_whole || first_with_piece == 0) {
      ptx::mma<16, 8, numbers, T, TB>(c, a, b);
    } else {
      WEFT_UNROLL
      for (int i = 0; i < 2 * steps; i += piece_m / 8) {
        ptx::mma<piece_m, 8, numbers / steps, T, TB>(c + i % 2 * 2, a + i, b + i / 2);
      }
    }
  }
};

}  // namespace weft

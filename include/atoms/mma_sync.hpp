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
  static WEFT_DEVICE void multiply(const Word* a, const Word* b, ElementC* c) {
    if constexpr (WEFT_SM >= first_with_whole || first_with_piece == 0) {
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

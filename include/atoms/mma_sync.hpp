// mma.sync as an MMA atom: a warp multiplies 16 x K by 8 x K from registers. f16 with K = 8 is from sm_75, the rest
// from sm_80.
#pragma once

#include "mma.hpp"
#include "ptx/mma.hpp"

namespace weft {

template <class T, int K = 32 / sizeof(T)>
struct MmaSync {
  using ElementA = T;
  using ElementB = T;
  using ElementC = float;
  static constexpr int m = 16, n = 8, k = K, threads = 32;
  using A = fragment::MmaA<K, 4 / sizeof(T)>;
  using B = fragment::MmaB<K, 4 / sizeof(T)>;
  using C = fragment::MmaC;

  template <class PA, class PB, class PC>
  static WEFT_DEVICE void issue(PA a, PB b, PC c) {
    uint32_t a_words[K * sizeof(T) / 8];
    uint32_t b_words[K * sizeof(T) / 16];
    pack_words(a.get(), a_words);
    pack_words(b.get(), b_words);
    if constexpr (WEFT_SM == 75 && K == 16) {  // Turing has only the half, whose fragments are the halves of these
      ptx::mma<16, 8, 8, T>(c.get(), a_words, b_words);
      ptx::mma<16, 8, 8, T>(c.get(), a_words + 2, b_words + 1);
    } else {
      ptx::mma<16, 8, K, T>(c.get(), a_words, b_words);
    }
  }
};

}  // namespace weft

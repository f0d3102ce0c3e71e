// ldmatrix (from sm_75) and stmatrix (from sm_90): a warp moves 1, 2 or 4 matrices of 8 x 8 16-bit values.
// Lanes 8j to 8j + 7 give the addresses of the 16-byte rows of matrix j, and register j holds that matrix.
#pragma once

#include "base.hpp"

namespace weft::ptx {

namespace detail {
template <bool Transposed>
inline constexpr char trans_suffix[] = "";
template <>
inline constexpr char trans_suffix<true>[] = ".trans";
}  // namespace detail

template <int Count, bool Transposed = false>
WEFT_DEVICE void ldmatrix(uint32_t (&r)[Count], uint32_t row) {
  static_assert(Count == 1 || Count == 2 || Count == 4, "ldmatrix loads 1, 2 or 4 matrices");
#ifdef WEFT_EMULATED
  emulator::ldmatrix(r, Count, Transposed, row);
#else
  if constexpr (Count == 1) {
    asm volatile("ldmatrix.sync.aligned.m8n8.x1%2.shared.b16 {%0}, [%1];"
                 : "=r"(r[0])
                 : "r"(row), "C"(detail::trans_suffix<Transposed>)
                 : "memory");
  } else if constexpr (Count == 2) {
    asm volatile("ldmatrix.sync.aligned.m8n8.x2%3.shared.b16 {%0,%1}, [%2];"
                 : "=r"(r[0]), "=r"(r[1])
                 : "r"(row), "C"(detail::trans_suffix<Transposed>)
                 : "memory");
  } else {
    asm volatile("ldmatrix.sync.aligned.m8n8.x4%5.shared.b16 {%0,%1,%2,%3}, [%4];"
                 : "=r"(r[0]), "=r"(r[1]), "=r"(r[2]), "=r"(r[3])
                 : "r"(row), "C"(detail::trans_suffix<Transposed>)
                 : "memory");
  }
#endif
}

template <int Count, bool Transposed = false>
WEFT_DEVICE void stmatrix(const uint32_t (&r)[Count], uint32_t row) {
  static_assert(Count == 1 || Count == 2 || Count == 4, "stmatrix stores 1, 2 or 4 matrices");
#ifdef WEFT_EMULATED
  emulator::stmatrix(r, Count, Transposed, row);
#else
  if constexpr (Count == 1) {
    asm volatile("stmatrix.sync.aligned.m8n8.x1%0.shared.b16 [%1], {%2};" ::"C"(detail::trans_suffix<Transposed>),
                 "r"(row), "r"(r[0])
                 : "memory");
  } else if constexpr (Count == 2) {
    asm volatile("stmatrix.sync.aligned.m8n8.x2%0.shared.b16 [%1], {%2,%3};" ::"C"(detail::trans_suffix<Transposed>),
                 "r"(row), "r"(r[0]), "r"(r[1])
                 : "memory");
  } else {
    asm volatile(
        "stmatrix.sync.aligned.m8n8.x4%0.shared.b16 [%1], {%2,%3,%4,%5};" ::"C"(detail::trans_suffix<Transposed>),
        "r"(row), "r"(r[0]), "r"(r[1]), "r"(r[2]), "r"(r[3])
        : "memory");
  }
#endif
}

}  // namespace weft::ptx

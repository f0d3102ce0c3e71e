// ldmatrix (from sm_75) and stmatrix (from sm_90) as copy atoms: a warp moves Count matrices of 8 rows of 16 bytes
// between shared memory and the registers of an MMA. Transposed serves tiles that are contiguous the other way.
#pragma once

#include "copy.hpp"
#include "ptx/ldmatrix.hpp"

namespace weft {

namespace detail {

template <class T, int Count, bool Transposed>
struct MatrixCopy {
  static_assert(sizeof(T) == 2 || (!Transposed && sizeof(T) <= 4), "weft: only 16-bit elements can be transposed");
  using Element = T;
  static constexpr int threads = 32, values = Count * 4 / sizeof(T);
  using InRegisters = fragment::Own<32, values>;
  using InShared =
      std::conditional_t<Transposed, fragment::TransposedMatrixRows<Count>, fragment::MatrixRows<Count, 4 / sizeof(T)>>;

  template <class P>
  static WEFT_DEVICE uint32_t row_address(P row, Where where) {
    static_assert(P::space == Space::shared, "weft: ldmatrix and stmatrix need a tensor made with make_smem_ptr");
    return ptx::shared_address(vector_address<16 / sizeof(T)>(row, where));
  }
};

}  // namespace detail

template <class T, int Count = 4, bool Transposed = false>
struct Ldmatrix : detail::MatrixCopy<T, Count, Transposed> {
  using Source = typename Ldmatrix::InShared;
  using Destination = typename Ldmatrix::InRegisters;

  template <class From, class To>
  static WEFT_DEVICE void issue(From from, To to, Where where) {
    uint32_t words[Count];
    ptx::ldmatrix<Count, Transposed>(words, Ldmatrix::row_address(from, where));
    unpack_words(words, to.get());
  }
};

template <class T, int Count = 4, bool Transposed = false>
struct Stmatrix : detail::MatrixCopy<T, Count, Transposed> {
  using Source = typename Stmatrix::InRegisters;
  using Destination = typename Stmatrix::InShared;

  template <class From, class To>
  static WEFT_DEVICE void issue(From from, To to, Where where) {
    uint32_t words[Count];
    pack_words(from.get(), words);
    ptx::stmatrix<Count, Transposed>(words, Stmatrix::row_address(to, where));
  }
};

}  // namespace weft

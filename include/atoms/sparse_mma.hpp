// mma.sync and wgmma as MMA atoms whose A is 2:4 sparse, for f16, bf16 and s8. Of each four numbers along K, A holds
// only two, so it is `kept` columns deep where B is k. Metadata, laid out as E, says which two (see ptx/sparse.hpp).
#pragma once

#include "ptx/sparse.hpp"
#include "wgmma.hpp"

namespace weft {

// From sm_80.
template <class T>
struct SparseMmaSync {
  using ElementA = T;
  using ElementB = T;
  using ElementC = ptx::SumOf<T>;
  static constexpr int m = 16, n = 8, k = 64 / sizeof(T), kept = k / 2, threads = 32;
  static constexpr int first_sm = ptx::first_with_sparse_mma;
  using A = fragment::MmaA<kept, 4 / sizeof(T)>;
  using B = fragment::MmaB<k, 4 / sizeof(T)>;
  using C = fragment::MmaC;
  using E = fragment::Metadata<4 / sizeof(T), 1>;

  template <int Selector, class PA, class PB, class PC>
  static WEFT_DEVICE void issue(PA a, uint32_t metadata, PB b, PC c, bool accumulate) {
    uint32_t a_words[4];
    uint32_t b_words[4];
    pack_words(a.get(), a_words);
    pack_words(b.get(), b_words);
    if (!accumulate) for_each_index(_4{}, [&](int i) { c.get()[i] = 0; });
    ptx::sparse_mma<T, Selector>(c.get(), a_words, b_words, metadata);
  }
};

// sm_90a only. Both operands are in shared memory, and A is K-major.
template <class T, int N>
struct SparseWgmma {
  using ElementA = T;
  using ElementB = T;
  using ElementC = ptx::SumOf<T>;
  static constexpr int m = 64, n = N, k = 64 / sizeof(T), kept = k / 2, threads = 128;
  using A = fragment::WgmmaShared<64, kept>;
  using B = fragment::WgmmaShared<N, k>;
  using C = fragment::WgmmaC<N>;
  using E = fragment::Metadata<4 / sizeof(T), 4>;

  template <int Selector, class PA, class PB, class PC>
  static WEFT_DEVICE void issue(PA a, uint32_t metadata, PB b, PC c, bool accumulate) {
    static_assert(!PA::transposed, "weft: a sparse A must be K-major");
    ptx::sparse_wgmma<N, T, PB::transposed, Selector>(c.get(), *a, *b, metadata, accumulate);
  }
};

// c += a * b on one thread's shares, one instruction deep: a (V,M), its words of metadata (M), b (V,N) and c (V,M,N).
// With 16-bit types a word serves two instructions, whose selectors are 0 and 1.
template <class Atom, class Arrangement, AnyTensor A, AnyTensor E, AnyTensor B, AnyTensor C>
WEFT_DEVICE void sparse_gemm(TiledMma<Atom, Arrangement>, const A& a, const E& metadata, int selector, const B& b,
                             C&& c, bool overwrite = false, Where where = {}) {
  const auto counts = detail::lifted<value::mma_repeats, detail::Form::tuple>(where, a.shape(), b.shape(), c.shape());
  static_assert(decltype(get<2>(counts))::value == 1, "weft: sparse_gemm takes one instruction's depth at a time");
  const auto a_starts = detail::mma_starts<typename Atom::A>(a, where);
  const auto b_starts = detail::mma_starts<typename Atom::B>(b, where);
  const auto c_starts = detail::mma_starts<typename Atom::C>(c, where);
  const auto issue_all = [&]<class Selector>(Selector) WEFT_INLINE {
    for_each_index(get<0>(counts), [&](int m) WEFT_INLINE {
      for_each_index(get<1>(counts), [&](int n) WEFT_INLINE {
        Atom::template issue<Selector::value>(a.data() + a_starts(m, 0), metadata(m), b.data() + b_starts(n, 0),
                                              c.data() + c_starts(m, n), !overwrite);
      });
    });
  };
  if constexpr (sizeof(typename Atom::ElementA) == 2) {
    if (selector == 1) return issue_all(_1{});
  }
  issue_all(_0{});
}

}  // namespace weft

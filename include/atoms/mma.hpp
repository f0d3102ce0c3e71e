// Tiled MMAs, and the MMA atom that needs no tensor cores.
//
// An MMA atom is one struct: its element types, its extents m, n and k, the number of `threads` that issue it, the
// layouts A, B and C (see fragments.hpp), and issue(a, b, c) on the start of one thread's values of each.
#pragma once

#include "copy.hpp"

WEFT_VALUE_BEGIN

// The (m, n, k) repeats of a thread's share of A (V,M,K), B (V,N,K) and C (V,M,N). K may be left out of A and B.
constexpr Tree mma_repeats(Context& c, const Tree& a, const Tree& b, const Tree& accumulator) {
  const Tree shares[] = {mode_sizes(c, padded(a, 3)), mode_sizes(c, padded(b, 3)),
                         mode_sizes(c, padded(accumulator, 3))};
  for (const Tree& share : shares) {
    if (share.count > 3) c.fail(Fault::coordinate_rank, 3, share.count);
  }
  Tree repeats;
  const auto agree = [&](const Leaf& x, const Leaf& y) {
    c.require(c.equal(x.extent, y.extent), Fault::size_mismatch, x.extent, y.extent);
    repeats.push(x.extent, {1});
  };
  agree(shares[0].leaves[1], shares[2].leaves[1]);
  agree(shares[1].leaves[1], shares[2].leaves[2]);
  agree(shares[0].leaves[2], shares[1].leaves[2]);
  return repeats.bracket_tuple();
}

// From (repeat, repeat) to the start of one instruction's values, which must be `run` in a row if in registers.
constexpr Tree mma_starts(Context& c, const Tree& share, const Tree& run) {
  if (!is(run.leaves[0].extent, 0)) {
    c.require(c.equal(size(c, share.mode(0)), size(c, run)), Fault::size_mismatch, size(c, share.mode(0)),
              size(c, run));
    run_starts(c, share.mode(0), run);
  }
  return padded(share, 3).modes(1).bracket();
}

WEFT_VALUE_END

namespace weft {

// One thread's M x N outer product by ordinary FMAs. Blocks of 4 let it load its operands as vectors.
template <class T, int M = 1, int N = 1, class Sum = T>
struct Fma {
  using ElementA = T;
  using ElementB = T;
  using ElementC = Sum;
  static constexpr int m = M, n = N, k = 1, threads = 1;
  using A = fragment::Own<1, M>;
  using B = fragment::Own<1, N>;
  using C = fragment::FmaC<M, N>;

  template <class PA, class PB, class PC>
  static WEFT_HOST_DEVICE void issue(PA a, PB b, PC c) {
    WEFT_UNROLL
    for (int i = 0; i < M * N; ++i) *(c + i) += static_cast<Sum>(*(a + i / N)) * static_cast<Sum>(*(b + i % N));
  }
};

// The depth of an atom's A. A sparse one has fewer columns than its k.
template <class Atom>
inline constexpr int depth_of_a = Atom::k;
template <class Atom>
  requires(Atom::kept > 0)
inline constexpr int depth_of_a<Atom> = Atom::kept;

// Copies of an atom side by side. Arrangement maps the place (m, n) of each copy to its number.
template <class Atom, class Arrangement = Layout<Shape<_1, _1>>>
struct TiledMma : Atom {
  using AtomShape = Shape<Int<Atom::m>, Int<Atom::n>, Int<Atom::k>>;
  static constexpr int thread_count = Atom::threads * static_size<Arrangement>;
  using TileM = decltype(Int<Atom::m>{} * size<0>(Arrangement{}));
  using TileN = Int<Atom::m * Atom::n * static_size<Arrangement> / TileM::value>;
  using TileA = Shape<TileM, Int<depth_of_a<Atom>>>;
  using TileB = Shape<TileN, Int<Atom::k>>;
  using TileC = Shape<TileM, TileN>;
  using ThreadValuesA = decltype(detail::lifted<value::mma_tv_a>(
      {}, typename Atom::A{}, Shape<Int<Atom::m>, Int<Atom::n>, Int<depth_of_a<Atom>>>{}, Arrangement{}));
  using ThreadValuesB = decltype(detail::lifted<value::mma_tv_b>({}, typename Atom::B{}, AtomShape{}, Arrangement{}));
  using ThreadValuesC = decltype(detail::lifted<value::mma_tv_c>({}, typename Atom::C{}, AtomShape{}, Arrangement{}));

  struct Slice {
    int thread;

    // (values, M, K, further modes...) of an (M, K, ...) tensor
    template <AnyTensor T>
    [[nodiscard]] WEFT_HOST_DEVICE auto partition_A(T&& tensor, Where where = {}) const {
      return partition<ThreadValuesA, TileA>(tensor, thread, where);
    }
    // (values, N, K, further modes...) of an (N, K, ...) tensor
    template <AnyTensor T>
    [[nodiscard]] WEFT_HOST_DEVICE auto partition_B(T&& tensor, Where where = {}) const {
      return partition<ThreadValuesB, TileB>(tensor, thread, where);
    }
    // (values, M, N, further modes...) of an (M, N, ...) tensor
    template <AnyTensor T>
    [[nodiscard]] WEFT_HOST_DEVICE auto partition_C(T&& tensor, Where where = {}) const {
      return partition<ThreadValuesC, TileC>(tensor, thread, where);
    }
  };

  [[nodiscard]] static WEFT_HOST_DEVICE constexpr Slice get_slice(int thread) { return {thread}; }

  // Uninitialised registers for a thread's share of a tile of a static shape.
  template <class S>
  [[nodiscard]] static WEFT_HOST_DEVICE auto make_fragment_A(S) {
    return registers<typename Atom::ElementA, ThreadValuesA, TileA, S>();
  }
  template <class S>
  [[nodiscard]] static WEFT_HOST_DEVICE auto make_fragment_B(S) {
    return registers<typename Atom::ElementB, ThreadValuesB, TileB, S>();
  }
  template <class S>
  [[nodiscard]] static WEFT_HOST_DEVICE auto make_fragment_C(S) {
    return registers<typename Atom::ElementC, ThreadValuesC, TileC, S>();
  }

  // The same for C, as zeros.
  template <class S>
  [[nodiscard]] static WEFT_HOST_DEVICE auto make_accumulator(S shape) {
    auto accumulator = make_fragment_C(shape);
    clear(accumulator);
    return accumulator;
  }

 private:
  template <class T, class Tv, class TileShape, class S>
  static WEFT_HOST_DEVICE auto registers() {
    return make_tensor<T>(detail::lifted<value::thread_values>({}, Layout<S>{}, Tv{}, TileShape{}).shape());
  }
};

template <class Atom, class Arrangement = Layout<Shape<_1, _1>>>
WEFT_HOST_DEVICE constexpr TiledMma<Atom, Arrangement> make_tiled_mma(Atom, Arrangement = {}) {
  return {};
}

namespace detail {

template <class Atom, class Tv, class TileShape>
WEFT_HOST_DEVICE constexpr auto copy_for_mma() {
  constexpr int held = run_length<Tv>;
  using Stack = Int<(Atom::values + held - 1) / held>;
  using Rows = Int<static_size<decltype(get<0>(TileShape{}))> * Stack::value>;
  return TiledCopy<Atom, LayoutOf<value::stacked_tv, Tv, TileShape, Stack>,
                   Shape<Rows, decltype(get<1>(TileShape{}))>>{};
}

// An operand in shared memory is known to the instruction by a descriptor, not by a run of registers.
template <class Tv, class T>
WEFT_HOST_DEVICE constexpr auto mma_starts(const T& share, Where where) {
  constexpr bool described = requires { share.data().descriptor(); };
  return lifted<value::mma_starts>(where, share.layout(), Int<described ? 0 : run_length<Tv>>{});
}

}  // namespace detail

// Copies whose register side is a fragment of the MMA. They keep its order, so the fragment needs no retiling.
template <CopyAtom Atom, class Mma>
WEFT_HOST_DEVICE constexpr auto make_tiled_copy_A(Atom, Mma) {
  return detail::copy_for_mma<Atom, typename Mma::ThreadValuesA, typename Mma::TileA>();
}
template <CopyAtom Atom, class Mma>
WEFT_HOST_DEVICE constexpr auto make_tiled_copy_B(Atom, Mma) {
  return detail::copy_for_mma<Atom, typename Mma::ThreadValuesB, typename Mma::TileB>();
}
template <CopyAtom Atom, class Mma>
WEFT_HOST_DEVICE constexpr auto make_tiled_copy_C(Atom, Mma) {
  return detail::copy_for_mma<Atom, typename Mma::ThreadValuesC, typename Mma::TileC>();
}

// c += a * b on one thread's shares: a (V,M,K), b (V,N,K), c (V,M,N). K may be left out.
// With wgmma, `overwrite` makes it c = a * b at no cost.
template <class Atom, class Arrangement, AnyTensor A, AnyTensor B, AnyTensor C>
WEFT_DEVICE void gemm(TiledMma<Atom, Arrangement>, const A& a, const B& b, C&& c, bool overwrite = false,
                      Where where = {}) {
  static_assert(std::is_same_v<ElementOf<A>, typename Atom::ElementA> &&
                    std::is_same_v<ElementOf<B>, typename Atom::ElementB> &&
                    std::is_same_v<ElementOf<C>, typename Atom::ElementC>,
                "weft: the operands and the MMA atom differ in element type");
  const auto [m_count, n_count, k_count] =
      detail::lifted<value::mma_repeats, detail::Form::tuple>(where, a.shape(), b.shape(), c.shape());
  const auto a_starts = detail::mma_starts<typename Atom::A>(a, where);
  const auto b_starts = detail::mma_starts<typename Atom::B>(b, where);
  const auto c_starts = detail::mma_starts<typename Atom::C>(c, where);
  constexpr bool can_overwrite = requires { Atom::issue(a.data(), b.data(), c.data(), true); };
  if constexpr (!can_overwrite) {
    if (overwrite) clear(c);
  }
  WEFT_UNROLL
  for (int k = 0; k < k_count; ++k) {
    WEFT_UNROLL
    for (int m = 0; m < m_count; ++m) {
      WEFT_UNROLL
      for (int step = 0; step < n_count; ++step) {
        const int n = m % 2 == 0 ? step : n_count - 1 - step;  // a serpentine lets the hardware reuse an operand
        if constexpr (can_overwrite) {
          Atom::issue(a.data() + a_starts(m, k), b.data() + b_starts(n, k), c.data() + c_starts(m, n),
                      k > 0 || !overwrite);
        } else {
          Atom::issue(a.data() + a_starts(m, k), b.data() + b_starts(n, k), c.data() + c_starts(m, n));
        }
      }
    }
  }
}

}  // namespace weft

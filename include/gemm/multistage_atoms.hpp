// What the multistage mainloop multiplies with for each kind of arithmetic, and how stages are laid out and read.
#pragma once

#include "../atoms/ldmatrix.hpp"
#include "../atoms/mma_sync.hpp"
#include "../atoms/shared_layouts.hpp"
#include "multistage_sizes.hpp"

namespace weft {

namespace detail {

// Tensor cores drop the low bits of a tf32, so half of what they drop is added first.
struct RoundingMmaSync : MmaSync<tf32> {
  template <class PA, class PB, class PC>
  static WEFT_DEVICE void issue(PA a, PB b, PC c) {
    const auto rounded = [](auto from, int i) {
      const float value = from.get()[i];
      return value == value ? __float_as_uint(value) + 0x1000 : ~0U;  // NOLINT(misc-redundant-expression): NaN
    };
    const uint32_t a_words[] = {rounded(a, 0), rounded(a, 1), rounded(a, 2), rounded(a, 3)};
    const uint32_t b_words[] = {rounded(b, 0), rounded(b, 1)};
    ptx::mma<m, n, k, tf32>(c.get(), a_words, b_words);
  }
};

}  // namespace detail

// Tensor cores, fed by ldmatrix from swizzled stages.
template <Config config, Math math = config.math>
struct MultistageAtoms {
  template <class T, class TB = T>
  using Mma = TiledMma<std::conditional_t<math == Math::tf32, detail::RoundingMmaSync, MmaSync<T, 32 / sizeof(T), TB>>,
                       Layout<Shape<Int<config.warps.m>, Int<config.warps.n>>>>;
  template <class T>
  static constexpr int first_sm = MmaSync<T>::first_sm;

  // Which mode is contiguous in a stage, given the one that is in global memory.
  static WEFT_HOST_DEVICE constexpr Major staged_major(Major major) { return major; }

  template <class T, Major major, int Rows, int K, int Stages>
  using Staged = SharedLayout<T, major, Rows, K, Stages>;

  // Four matrices at once if the warp has that many.
  template <class T, Major major, int Values>
  using Reader = Ldmatrix<T, Values * sizeof(T) % 16 == 0 ? 4 : 2, major == Major::mn>;
};

namespace detail {

// Padding spreads the banks as a swizzle would, and keeps every address a constant
// away from the thread's first.
template <Major major, int Rows, int K, int Stages>
using PaddedStages =
    Layout<Shape<Int<Rows>, Int<K>, Int<Stages>>,
           std::conditional_t<major == Major::k, Stride<Int<K + stage_padding>, _1, Int<(K + stage_padding) * Rows>>,
                              Stride<_1, Int<Rows + stage_padding>, Int<(Rows + stage_padding) * K>>>>;

// A warp is 4 x 8 threads, each with blocks of 4 x 4. Neighbouring lanes form squares: shared memory serves a load
// of 16 bytes in half the time when pairs of them ask for the same address.
template <Config config, class T>
using WarpTiledFma =
    TiledMma<Fma<T, 4, 4>, Layout<Shape<Shape<_2, _2, Int<config.warps.m>>, Shape<_2, _4, Int<config.warps.n>>>,
                                  Stride<Stride<_1, _16, _32>, Stride<_2, _4, Int<32 * config.warps.m>>>>>;

}  // namespace detail

// c (V,M,N) += a (V,M) * b (V,N). FMAs go along whole rows of a thread's sums, to and fro: each then shares a register
// with the one before, and the other two can come from different banks.
template <class Mma, AnyTensor A, AnyTensor B, AnyTensor C>
WEFT_DEVICE void multiply_fragments(Mma mma, const A& a, const B& b, C& c, bool overwrite = false) {
  if constexpr (Mma::threads == 1) {
    using Rows = Int<static_size<typename A::Layout>>;
    using Columns = Int<static_size<typename B::Layout>>;
    using Sums = Layout<Shape<_1, Shape<_4, Int<Rows::value / 4>>, Shape<_4, Int<Columns::value / 4>>>,
                        Stride<_0, Stride<_4, _16>, Stride<_1, Int<4 * Rows::value>>>>;
    gemm(TiledMma<Fma<ElementOf<C>>>{}, a.with(Layout<Shape<_1, Rows>>{}), b.with(Layout<Shape<_1, Columns>>{}),
         c.with(Sums{}), overwrite);
  } else {
    gemm(mma, a, b, c, overwrite);
  }
}

// FMAs need their operands side by side along m and n, so K-major ones are transposed on their way into a stage.
template <Config config>
struct MultistageAtoms<config, Math::fma> {
  template <class T, class TB = T>
  using Mma = detail::WarpTiledFma<config, T>;
  template <class T>
  static constexpr int first_sm = 75;

  static WEFT_HOST_DEVICE constexpr Major staged_major(Major /*major*/) { return Major::mn; }

  template <class T, Major major, int Rows, int K, int Stages>
  using Staged = detail::PaddedStages<major, Rows, K, Stages>;

  template <class T, Major major, int Values>
  using Reader = VectorCopy<T>;
};

// Tensor cores where there are any for doubles, fed by ordinary loads.
template <Config config>
struct MultistageAtoms<config, Math::f64> {
  template <class T, class TB = T>
  using Mma = std::conditional_t<WEFT_SM == 75, detail::WarpTiledFma<config, T>,
                                 TiledMma<MmaSync<T, 4>, Layout<Shape<Int<config.warps.m>, Int<config.warps.n>>>>>;
  template <class T>
  static constexpr int first_sm = 75;

  static WEFT_HOST_DEVICE constexpr Major staged_major(Major major) { return major; }

  template <class T, Major major, int Rows, int K, int Stages>
  using Staged = detail::PaddedStages<major, Rows, K, Stages>;

  template <class T, Major major, int Values>
  using Reader = VectorCopy<T, 1>;
};

}  // namespace weft

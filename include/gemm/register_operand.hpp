// Operand A of wgmma, taken through registers. So its floats may lie in either order, and be split on the way: it needs
// no pass before the product.
#pragma once

#include "../atoms/ldmatrix.hpp"
#include "../atoms/shared_layouts.hpp"
#include "../atoms/wgmma.hpp"
#include "config.hpp"
#include "split_floats.hpp"

namespace weft {

template <Config config, class Mma, class Stored>
struct RegisterOperand {
  static constexpr int tile_m = config.tile.m, tile_k = config.tile.k, parts = parts_of(config.math);
  static constexpr int steps = tile_k / Mma::k;
  static_assert(config.math == Math::tf32 || config.math == Math::bf16x3,
                "weft: Config::a_in_registers is for floats at Precision::standard or tf32");
  static_assert(parts > 1 || steps % 2 == 0, "weft: for tf32 in registers, tile.k must be a multiple of 16");

  // (V,M,K) of a k-tile
  decltype(make_fragment_like<Stored>(Mma::make_fragment_A(Shape<Int<tile_m>, Int<tile_k>>{}))) numbers;

  // Reads Count steps of a stage, over numbers that no wgmma still uses.
  template <int Count = steps, class Side>
  WEFT_DEVICE void fetch(Side, void* stages, int thread, int stage, int first = 0) {
    using Atom = std::conditional_t<Side::major == Major::mn, VectorCopy<Stored, 1>,
                                    std::conditional_t<parts == 1, Ldmatrix<Stored>, VectorCopy<Stored, 2>>>;
    const auto reader = make_tiled_copy_A(Atom{}, Mma{});
    const Tensor own = reader.get_slice(thread).partition_S(Side::staged(stages));
    for_each_index(Int<Count>{},
                   [&](int i) WEFT_INLINE { copy(reader, own(_, _, first + i, stage), numbers(_, _, first + i)); });
    __syncwarp();  // one lane releases the stage for all
  }

  // (V,M,K) of the numbers' parts, which take turns along K.
  [[nodiscard]] WEFT_DEVICE auto split() const {
    Tensor result = Mma::make_fragment_A(Shape<Int<tile_m>, Int<tile_k * parts>>{});
    for_each_index(Int<steps>{}, [&](int step) WEFT_INLINE {
      split_floats<typename Mma::ElementA, parts>(numbers(_, _, step), bf16x3_scale, [&](int p, const auto& part) {
        copy(recast<uint32_t>(part), recast<uint32_t>(result)(_, _, step * parts + p));
      });
    });
    keep(result);
    return result;
  }

  // Goes before the wgmmas that read the parts, and after the wait for them: the compiler takes their registers to be
  // free as soon as the instructions are issued.
  template <class Parts>
  static WEFT_DEVICE void keep(Parts& fragment) {
    const Tensor words = recast<uint32_t>(fragment);
    for_each_index(size(words), [&](int i) { ptx::pin(words(i)); });
  }
};

}  // namespace weft

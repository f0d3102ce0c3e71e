// Where the multistage mainloop's products go: into the accumulator or, if they are promoted, first into scratch sums.
#pragma once

#include "promotion.hpp"

namespace weft {

// (V,M,N) of the (row, column) in D of each of a thread's sums.
template <Config config, class Mma>
WEFT_DEVICE auto places_of_sums(const Work& work, int thread) {
  using Tile = Shape<Int<config.tile.m>, Int<config.tile.n>>;
  return Mma::get_slice(thread).partition_C(
      local_tile(make_identity_tensor(Shape<int, int>{}), Tile{}, make_coord(work.m, work.n)));
}

template <Config config, class Mma, class Accumulator, bool = is_promoted(config.math)>
struct MultistageSums {
  // Small tiles of FMAs have the registers to sum each k-tile apart, which has far less error than one long chain.
  static constexpr bool by_tiles = config.math == Math::fma && static_size<typename Accumulator::Layout> <= 32;
  Accumulator& accumulator;
  std::conditional_t<by_tiles, Accumulator, bool> of_tile;

  WEFT_DEVICE MultistageSums(Accumulator& accumulator, const Promotion<config.math>& /*promotion*/,
                             const Work& /*work*/, int /*thread*/)
      : accumulator(accumulator) {
    if constexpr (by_tiles) clear(of_tile);
  }

  // Takes each of a k-tile's Steps in turn. multiply(A's instruction, B's instruction, sums, overwrite).
  template <int Steps, class Multiply>
  WEFT_DEVICE void add(int step, Multiply multiply) {
    if constexpr (by_tiles) {
      multiply(step, step, of_tile, step == 0);
      if (step == Steps - 1) axpby(1.0F, of_tile, 1.0F, accumulator);
    } else {
      multiply(step, step, accumulator, false);
    }
  }
};

// A window of fp8 is a k-tile. One of split floats is a step, whose small products must all come before its large one.
template <Config config, class Mma, class Accumulator>
class MultistageSums<config, Mma, Accumulator, true> {
  static constexpr int parts = parts_of(config.math);
  static constexpr int rows = config.tile.m / Mma::TileM::value;
  static_assert(parts > 1 || scale_block % config.tile.k == 0, "weft: for fp8, tile.k must divide 128");

 public:
  WEFT_DEVICE MultistageSums(Accumulator& accumulator, const Promotion<config.math>& promotion, const Work& work,
                             int thread)
      : accumulator_(accumulator), promotion_(promotion), work_(work), thread_(thread), next_tile_(work.k_begin) {
    clear(scratch_);
  }

  template <int Steps, class Multiply>
  WEFT_DEVICE void add(int step, Multiply multiply) {
    const Tensor places = places_of_sums<config, Mma>(work_, thread_);
    if (step == 0) {
      k_block_ = next_tile_++ * config.tile.k / scale_block;
      for_each_index(Int<rows>{},
                     [&](int m) { weights_[m] = promotion_.weights(places(_, m, _), k_block_, work_.batch); });
    }
    for_each_product<config.math, parts>([&](int of_a, int of_b, bool first) WEFT_INLINE {
      multiply(step * parts + of_a, step * parts + of_b, scratch_, first && (parts > 1 || step == 0));
    });
    if (parts == 1 && step != Steps - 1) return;
    for_each_index(Int<rows>{}, [&](int m) WEFT_INLINE {
      promotion_.template add<config.tile.n>(weights_[m], places(_, m, _), k_block_, work_.batch, scratch_(_, m, _),
                                             accumulator_(_, m, _));
    });
  }

 private:
  Accumulator& accumulator_;
  Accumulator scratch_;
  const Promotion<config.math>& promotion_;
  const Work& work_;
  int thread_, next_tile_;
  int k_block_ = work_.k_begin * config.tile.k / scale_block;
  typename Promotion<config.math>::Weights weights_[rows];
};

}  // namespace weft

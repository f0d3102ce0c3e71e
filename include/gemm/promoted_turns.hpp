// What a promoted wgmma kernel does in the turns of promoted_stages.hpp. In each, a window of K goes into scratch
// registers, an instruction's width of the tile at a time, and from there into the accumulator.
#pragma once

#include "../atoms/ptx/control.hpp"
#include "register_operand.hpp"
#include "scale_stream.hpp"

namespace weft {

// Loop is a TmaMainloop, and F the format of its stages. Unless Streamed, each column has its own block scales.
template <Config config, class Loop, class F, bool Streamed, class Coords, class Accumulator>
class PromotedTurns {
  using Mma = typename Loop::Mma;
  using Types = typename decltype(Loop::Params::format)::Types;
  static constexpr Math math = config.math;
  static constexpr int width = Loop::width, rows = config.tile.m / Mma::TileM::value;
  static constexpr int window = config.tile.k < scale_block ? config.tile.k : scale_block;
  static constexpr int windows = config.tile.k / window, steps = Loop::tile_k / Mma::k / windows;
  static constexpr int in_window = rows * (config.tile.n / width);  // turns
  static_assert(scale_block % window == 0 && config.tile.k % window == 0,
                "weft: tile.k must divide 128, or be a multiple of it");

 public:
  static constexpr int count = windows * in_window;

  WEFT_DEVICE PromotedTurns(const typename Loop::Params& params, typename Loop::Storage& storage, const Work& work,
                            const Coords& coords, Accumulator& accumulator, int thread, int leader)
      : params_(params),
        storage_(storage),
        work_(work),
        coords_(coords),
        accumulator_(accumulator),
        thread_(thread),
        leader_(leader) {
    for_each_index(Int<Streamed ? rows : 0>{}, [&](int m) WEFT_INLINE {
      scales_[m].start(params.promotion, coords(_, m, _), work.batch, work.k_begin * windows);
    });
    clear(scratch_);
  }

  // Adding sums as they are reads fewer registers, which the tensor cores read too. Where those are the limit, that is
  // worth a loop of its own.
  [[nodiscard]] WEFT_DEVICE bool is_weighted() const {
    return math != Math::fp8 || !config.persistent || params_.promotion.in_blocks;
  }

  // use(the types of A and B)
  template <class Use>
  WEFT_DEVICE void with_type(Use use) const {
    Types::visit(params_.format.type, use);
  }

  WEFT_DEVICE void begin() {
    clear(accumulator_);
    // With scales to hand round, warpgroups that start each tile together are 5% faster. Those of a group may idle.
    if constexpr (math == Math::fp8 && config.persistent && Mma::thread_count > 128) {
      if (params_.promotion.in_blocks && work_.row_end == Work{}.row_end) ptx::named_barrier_sync(1, Mma::thread_count);
    }
  }

  // Once the stage has arrived.
  WEFT_DEVICE void read([[maybe_unused]] int stage) {
    if constexpr (config.a_in_registers) floats_.fetch(typename Loop::template SideA<F>{}, storage_.a, thread_, stage);
  }

  WEFT_DEVICE void start(int stage, int turn) {
    with_type([&](auto type) WEFT_INLINE { start(type, stage, turn); });
  }
  template <class T>
  WEFT_DEVICE void start(T /*type*/, int stage, int turn) {
    if constexpr (config.a_in_registers) {
      if (turn == 0) parts_ = floats_.split();
      issue<T>(parts_, stage, turn);
    } else {
      issue<T>(Loop::template a_descriptors<F>(storage_, leader_)(_, _, _, stage), stage, turn);
    }
  }

  // While the turn's wgmmas run.
  WEFT_DEVICE void get_ready(bool weighted, int k_tile, int turn) {
    const int index = k_tile * windows + turn / in_window;
    if (Streamed && weighted && turn % in_window < rows)
      scales_[turn % rows].advance(params_.promotion, index, index - work_.k_begin * windows);
  }

  WEFT_DEVICE void add([[maybe_unused]] bool weighted, [[maybe_unused]] int k_tile, int turn) {
    [[maybe_unused]] const int m = turn % rows, n = turn % in_window / rows;
    wgmma_wait<0>(scratch_);
    if constexpr (config.a_in_registers) Floats::keep(parts_);
    if constexpr (Loop::can_compensate) {
      add_window(scratch_, accumulator_, params_.compensates);
    } else if constexpr (Streamed) {
      weighted ? scales_[m].add(n, scratch_, accumulator_(_, m, n))
               : axpby(1.0F, scratch_, 1.0F, accumulator_(_, m, n));
    } else {
      const Promotion<math>& promotion = params_.promotion;
      const int k_block = (k_tile * windows + turn / in_window) / (scale_block / window);
      promotion.template add<width>(promotion.weights(coords_(_, m, n), k_block, work_.batch), coords_(_, m, n),
                                    k_block, work_.batch, scratch_, accumulator_(_, m, n));
    }
  }

 private:
  using Floats = std::conditional_t<config.a_in_registers, typename Loop::RegisterA, bool>;
  using Parts = decltype(Mma::make_fragment_A(Shape<Int<config.tile.m>, Int<Loop::tile_k>>{}));

  template <class T, class A>
  WEFT_DEVICE void issue(const A& a, int stage, int turn) {
    const Tensor b = Loop::template b_descriptors<F>(storage_, leader_)(_, turn % in_window / rows, _, stage);
    const int step = turn / in_window * steps;
    // Known only at run time for every Math: if the assembler saw that a window does not read the scratch registers, it
    // would give each its own, and run out.
    const bool carries = params_.compensates != 0;
    wgmma_begin();
    for_each_product<math, steps>([&](int a_step, int b_step, bool first) WEFT_INLINE {
      Loop::template MmaOf<typename T::Element, typename T::ElementB>::issue(
          a(_, turn % rows, step + a_step).data(), b(_, step + b_step).data(), scratch_.data(), !first || carries);
    });
    wgmma_commit();
  }

  const typename Loop::Params& params_;
  typename Loop::Storage& storage_;
  const Work& work_;
  const Coords& coords_;
  Accumulator& accumulator_;
  const int thread_, leader_;
  // A block with one tile has all its stages on their way at once, and the registers to load further ahead.
  ScaleStream<math, width, config.tile.n / width, config.persistent ? 1 : 4, scale_block / window> scales_[rows];
  decltype(make_tensor<float>(Int<width / 2>{})) scratch_;
  Floats floats_;
  std::conditional_t<config.a_in_registers, Parts, bool> parts_;
};

}  // namespace weft

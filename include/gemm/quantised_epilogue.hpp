// The epilogue of a persistent kernel whose accumulator is a tile of D transposed, as with packed weights. Each warp
// turns its own 16 columns round with stmatrix, and sends them by TMA.
#pragma once

#include "../atoms/mma.hpp"
#include "scheduler.hpp"
#include "staged_piece.hpp"
#include "stream_k.hpp"

namespace weft {

template <Config config, class Mma>
class TransposingEpilogue {
  static constexpr int width = 64, warps = Mma::thread_count / 32;
  using Bits = std::uint16_t;
  using Tma = TmaTile<Bits, SharedLayout<Bits, Major::mn, 16, width>>;

 public:
  static constexpr bool reuses_stages = false;

  struct Params {
    ptx::TensorMap map;
    StreamKWorkspace partials;
    Scalar alpha;
    int type;
  };
  using Types = OneOf<OfType<bf16>, OfType<f16>>;

  // problem.d is column-major, aligned, and has whole 16-byte units in a column. There is no C.
  static Params make_params(const Problem& p, const Dealing& dealing, void* workspace, Where where) {
    return {Tma::encode(Operand::of(p.d).batch<Bits, Major::mn>(p.m, p.n, p.batches), 1, where),
            dealing.stream_k ? StreamKWorkspace::in(workspace, dealing) : StreamKWorkspace{}, p.alpha,
            Types::index_of(p.d)};
  }

  struct Storage {
    SharedArray<Bits, SharedLayout<Bits, Major::mn, 16, width, 2>> buffers[warps];
  };

  WEFT_DEVICE TransposingEpilogue(const Params& params, Storage& storage, int thread)
      : params_(params), storage_(storage), alpha_(params.alpha.load()), warp_(__shfl_sync(~0U, thread / 32, 0)) {}

  template <class Accumulator>
  WEFT_DEVICE void store(const Work& work, Accumulator& accumulator) {
    if (work.helpers > 0) params_.partials.collect(accumulator, work.helpers, warps, warp_, fresh_lane());
    const int lane = fresh_lane();
    if (work.unfinished) return params_.partials.hand_on(accumulator, warps, warp_, lane);
    // With alpha = 0 the product counts for nothing, even if it is not a number.
    if (alpha_ != 1) transform(accumulator, accumulator, [&](float sum) { return alpha_ == 0 ? 0 : alpha_ * sum; });
    const Tensor tile =
        local_tile(make_identity_tensor(Shape<int, int, int>{}), Shape<Int<config.tile.m>, Int<config.tile.n>>{},
                   make_coord(work.m, work.n, work.batch));
    const auto turning = make_tiled_copy_C(Stmatrix<Bits, 4, true>{}, typename RowsCopy<Bits, 2>::SideBySide{});
    for_each_index(Int<config.tile.n / width>{}, [&](int piece) WEFT_INLINE {
      Tensor rounded = make_tensor<Bits>(Int<width / 2>{});
      Types::visit(params_.type, [&]<class T>(T) WEFT_INLINE {
        for_each_index(Int<width / 4>{}, [&](int pair) {
          const int first = piece * width / 2 + 2 * pair;
          round_pair(accumulator(first), accumulator(first + 1),
                     reinterpret_cast<typename T::Element*>(&rounded(2 * pair)));
        });
      });
      const Tensor staged = storage_.buffers[warp_].tensor()(_, _, piece % 2);
      await_shipments<1>();
      copy(turning, rounded, turning.get_slice(lane).partition_D(staged));
      publish_staged();
      if (ptx::elect_one())
        copy(TmaStore<Tma>{params_.map}, staged, local_tile(tile, Shape<_16, Int<width>>{}, make_coord(warp_, piece)));
      __syncwarp();
      ptx::bulk_commit();
    });
  }

  WEFT_DEVICE bool advance(const Work& /*work*/, bool /*all*/) { return false; }
  template <class Stages>
  WEFT_DEVICE void finish(Stages& /*stages*/) {
    ptx::bulk_wait_read<0>();
  }

 private:
  const Params& params_;
  Storage& storage_;
  const float alpha_;
  const int warp_;
};

}  // namespace weft

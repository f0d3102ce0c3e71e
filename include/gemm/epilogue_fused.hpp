// The epilogue of a persistent wgmma kernel with a fusion: when each piece is fetched, run and shipped.
#pragma once

#include "fusion_pieces.hpp"
#include "stream_k.hpp"

namespace weft {

template <Config config, class Mma, class Program>
class FusedWarpEpilogue {
  using Pieces = FusedPieces<config, Mma, Program>;
  using Tile = typename Pieces::Tile;
  static constexpr int pieces = Pieces::count, piece_values = Pieces::piece_values, patch_values = 16;
  static constexpr int warps = Mma::thread_count / 32, slots = Pieces::Storage::slots;

 public:
  static constexpr bool reuses_stages = false;
  using Storage = typename Pieces::Storage;

  struct Params {
    typename Pieces::Params pieces;
    StreamKWorkspace partials;
  };
  static Params make_params(const Problem& problem, const Dealing& dealing, void* workspace, Where where,
                            const FusedCall<Program>& call) {
    return {Pieces::make_params(call, problem.batches, where),
            dealing.stream_k ? StreamKWorkspace::in(workspace, dealing) : StreamKWorkspace{}};
  }

  WEFT_DEVICE FusedWarpEpilogue(const Params& params, Storage& storage, int thread)
      : params_(params), pieces_(params.pieces, storage, thread), alpha_(params.pieces.fusion.alpha.load()) {}

  // Before the tile multiplies: asks for the first inputs.
  WEFT_DEVICE void prepare(const Work& work) {
    if (work.unfinished) return;
    const Tile tile = Tile::of(work);
    pieces_.ask_for_vectors(tile, 0, vectors_[0]);
    if constexpr (pieces > 1) pieces_.ask_for_vectors(tile, 1, vectors_[1]);
    params_.pieces.fusion.with_pairing([&](auto pairing) WEFT_INLINE {
      pieces_.ask_for_matrices(pairing, tile, 0, slots);
      if constexpr (slots < pieces) pieces_.prefetch_matrices(pairing, tile, slots);
    });
  }

  template <class Accumulator>
  WEFT_DEVICE void store(const Work& work, Accumulator& accumulator) {
    if (work.helpers > 0) params_.partials.collect(accumulator, work.helpers, warps, pieces_.warp(), fresh_lane());
    if (work.unfinished) return params_.partials.hand_on(accumulator, warps, pieces_.warp(), fresh_lane());
    if (alpha_ == 0) clear(accumulator);  // it may not be a number
    // A branch costs a lone warp as much as forty instructions, and a long jump far more. So the program makes its
    // choices once, and the rest is unrolled.
    params_.pieces.fusion.specialised([&](const auto& program, auto pairing) WEFT_INLINE {
      for_each_index(Int<pieces>{},
                     [&](int piece) WEFT_INLINE { run(program, pairing, Tile::of(work), piece, accumulator); });
    });
  }

  template <class Stages>
  WEFT_DEVICE void finish(Stages& /*stages*/) {
    await_shipments<0>();
  }

 private:
  template <class Special, class Pairing, class Accumulator>
  WEFT_DEVICE void run(const Special& program, Pairing pairing, const Tile& tile, int piece,
                       const Accumulator& accumulator) {
    const bool starts_pair = piece % 2 == 0;
    const int next_pair = piece / 2 * 2 + 2;
    if (piece == 0 || (starts_pair && slots == 2)) Pieces::await_slots();

    auto& vectors = vectors_[piece % 2];
    vectors.template widen<Special>(params_.pieces.fusion);
    for_each_index(Int<piece_values / patch_values>{}, [&](int patch) WEFT_INLINE {
      Tensor sums = make_tensor<float>(Int<patch_values>{});
      for_each_index(size(sums), [&](int i) {
        sums(i) = alpha_ * static_cast<float>(accumulator(piece * piece_values + patch * patch_values + i));
      });
      pieces_.run(program, pairing, tile, piece, patch, vectors, sums);
    });

    // With four slots, a pair is asked for half way through the pair before it.
    if (slots == 4 && piece >= 2 && next_pair < pieces)
      starts_pair ? pieces_.template ask_for_matrices<Special>(pairing, tile, next_pair, 2) : Pieces::await_slots();
    if (!starts_pair || piece + 1 == pieces) {
      pieces_.ship_pair(pairing, tile, next_pair - 2);
      if (slots == 2 && next_pair < pieces) pieces_.template ask_for_matrices<Special>(pairing, tile, next_pair, 2);
    }
    if (piece + 2 < pieces) pieces_.template ask_for_vectors<Special>(tile, piece + 2, vectors);
  }

  const Params& params_;
  Pieces pieces_;
  const float alpha_;
  typename Pieces::Vectors vectors_[2] = {};  // of the next two pieces
};

}  // namespace weft

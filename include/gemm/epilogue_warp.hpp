// The epilogue of a persistent wgmma kernel. Each warp stores its own rows, a piece of 16 x 64 at a time, through its
// own corner of shared memory, so warps never wait for each other.
//
// In the common case (16-bit D, no C) store() only rounds the sums into spare registers. The pieces leave one by one
// in advance(), by stmatrix and TMA, while the tensor cores are already on the next tile.
#pragma once

#include "../atoms/ldmatrix.hpp"
#include "../atoms/mma_sync.hpp"
#include "../atoms/tma.hpp"
#include "output.hpp"
#include "ragged_store.hpp"
#include "stream_k.hpp"

namespace weft {

template <Config config, class Mma, class Types>
class WarpEpilogue {
  static constexpr int tile_m = config.tile.m, tile_n = config.tile.n, warps = Mma::thread_count / 32;
  static constexpr int width = tile_n % 64 == 0 ? 64 : tile_n & -tile_n;
  static_assert(width >= 16, "weft: a persistent kernel's tile.n must be a multiple of 16");
  using TileShape = Shape<Int<tile_m>, Int<tile_n>>;
  using PieceShape = Shape<_16, Int<width>>;
  static constexpr int values = tile_m * tile_n / Mma::thread_count, piece_values = width / 2;
  static constexpr int pieces = values / piece_values;

  // A warp's part of a wgmma accumulator is laid out as mma.sync's.
  using WarpMma = TiledMma<MmaSync<f16>>;
  using Bits = std::uint16_t;  // f16 or bf16, once rounded
  using RoundedPiece = SharedLayout<Bits, Major::k, 16, width>;
  using Tma = TmaTile<Bits, RoundedPiece>;
  static constexpr bool has_16_bit_type = sizeof(typename Types::Any::Element) == 2;

 public:
  static constexpr bool reuses_stages = false;

  struct Params {
    ptx::TensorMap map;
    Output output;
    StreamKWorkspace partials;
    bool sixteen_bits;
    bool has_map;
  };
  static Params make_params(const Problem& problem, const Dealing& dealing, void* workspace, Where where) {
    Params params = {{}, Output::of<Types>(problem), {}, bytes_of(problem.d.type) == 2, false};
    if (dealing.stream_k) params.partials = StreamKWorkspace::in(workspace, dealing);
    // TMA stores whole 16-byte units, which would spill over the end of a ragged row.
    params.has_map = params.sixteen_bits && is_aligned(problem.d) && problem.n % 8 == 0;
    if (params.has_map) {
      params.map =
          Tma::encode(params.output.d.template batch<Bits, Major::k>(problem.m, problem.n, problem.batches), 1, where);
    }
    return params;
  }

  union Staging {
    SharedArray<Bits, SharedLayout<Bits, Major::k, 16, width, 2>> rounded;
    typename RaggedStore<width>::Staging ragged;
    alignas(16) float sums[16 * width];
  };
  static_assert(sizeof(Staging) <= staging_bytes_per_warp);
  struct Storage {
    Staging staging[warps];
  };

  WEFT_DEVICE WarpEpilogue(const Params& params, Storage& storage, int thread)
      : params_(params),
        writer_(params.output),
        warp_(__shfl_sync(~0U, thread / 32, 0)),
        staging_(storage.staging[warp_]) {}

  template <class Accumulator>
  WEFT_DEVICE void store(const Work& work, Accumulator& accumulator) {
    const int lane = fresh_lane();
    tile_ = {work.m, work.n};
    batch_ = work.batch + work.piece * params_.output.piece_batches;
    if (work.helpers > 0) params_.partials.collect(accumulator, work.helpers, warps, warp_, lane);
    if (!work.unfinished && has_16_bit_type && params_.sixteen_bits && writer_.alpha != 0 && writer_.beta == 0) {
      if (writer_.alpha != 1) transform(accumulator, accumulator, [&](float sum) { return writer_.alpha * sum; });
      Types::visit(params_.output.type, [&](auto type) { hold<typename decltype(type)::Element>(accumulator); });
      next_piece_ = 0;
      return;
    }
    if (work.unfinished) {
      params_.partials.hand_on(accumulator, warps, warp_, lane);
    } else {
      write_now(accumulator, lane);
    }
    if constexpr (has_16_bit_type) clear(held_);  // shows the compiler that the lines above may use its registers
  }

  // Sends one more piece of the last tile, if any is left. Before the next store(), it must have been told `all`.
  WEFT_DEVICE void advance(bool all) {
    WEFT_NO_UNROLL
    for (bool more = has_16_bit_type; more && next_piece_ < pieces; more = all, ++next_piece_, buffer_ ^= 1) {
      const int lane = fresh_lane();
      Tensor rounded = make_tensor<Bits>(Int<piece_values>{});
      with_piece(held_, next_piece_, [&](const auto& piece) { copy(VectorCopy<Bits, 2>{}, piece, rounded); });
      if (!params_.has_map) {
        store_ragged(rounded, next_piece_, lane);
        continue;
      }
      const Tensor staged = staging_.rounded.tensor()(_, _, buffer_);
      if (lane == 0) ptx::bulk_wait_read<1>();
      __syncwarp();
      stage(rounded, staged, lane);
      if (lane == 0) ship(staged, next_piece_);
    }
  }

  // After the last tile the mainloop's stages are free, and take all its pieces at once, with no waiting between.
  template <class Stages>
  WEFT_DEVICE void finish(Stages& stages) {
    using AllPieces = SharedArray<Bits, SharedLayout<Bits, Major::k, 16, width, pieces>>;
    static_assert(sizeof(Stages) >= warps * sizeof(AllPieces),
                  "weft: the stages must be at least the size of a tile of D");
    const int lane = fresh_lane();
    if (has_16_bit_type && next_piece_ == 0 && params_.has_map) {
      const Tensor staged = reinterpret_cast<AllPieces*>(&stages)[warp_].tensor();
      ptx::named_barrier_sync(1, Mma::thread_count);
      stage(held_, staged, lane);
      WEFT_NO_UNROLL
      for (int piece = 0; piece < pieces && lane == 0; ++piece) ship(staged(_, _, piece), piece);
    } else if (!params_.has_map) {
      advance(true);
    }
    if (lane == 0) ptx::bulk_wait_read<0>();
  }

 private:
  // stmatrix takes two 16 x 8 accumulators that lie side by side.
  struct SideBySide {
    using TileC = Shape<_16, _16>;
    using ThreadValuesC = fragment::MmaA<16, 2>;
  };

  template <class Accumulator>
  WEFT_DEVICE void write_now(const Accumulator& accumulator, int lane) {
    const Tensor staged = make_tensor(make_smem_ptr(staging_.sums), StagedSums<16, width>{});
    WEFT_NO_UNROLL
    for (int piece = 0; piece < pieces; ++piece) {
      with_piece(accumulator, piece, [&](const auto& sums) {
        copy(VectorCopy<float, 2>{}, sums, WarpMma::get_slice(lane).partition_C(staged));
      });
      __syncwarp();
      writer_.template write<32>(staged, corner(piece), 0, 16, batch_, lane);
      __syncwarp();
    }
  }

  static WEFT_DEVICE int fresh_lane() { return ptx::opaque(static_cast<int>(threadIdx.x)) & 31; }

  template <class Rounded, class Staged>
  static WEFT_DEVICE void stage(const Rounded& rounded, const Staged& staged, int lane) {
    const auto tiled = make_tiled_copy_C(Stmatrix<Bits>{}, SideBySide{});
    copy(tiled, rounded, tiled.get_slice(lane).partition_D(staged));
    ptx::fence_proxy_async();
    __syncwarp();
  }

  // By one lane.
  template <class Staged>
  WEFT_DEVICE void ship(const Staged& staged, int piece) const {
    const auto [row, column] = corner(piece);
    const Tensor coords = shifted(make_identity_tensor(Shape<int, int, int>{}), make_coord(row, column, batch_));
    copy(TmaStore<Tma>{params_.map}, staged, local_tile(coords, PieceShape{}, Coord<_0, _0, _0>{}));
    ptx::bulk_commit();
  }

  template <class Rounded>
  WEFT_DEVICE void store_ragged(const Rounded& rounded, int piece, int lane) const {
    const Output& output = params_.output;
    const auto [row, column] = corner(piece);
    const int tile_start = get<1>(tile_) * tile_n;
    const int end = tile_start + tile_n < output.length ? tile_start + tile_n : output.length;
    if (row >= output.lines || column >= end) return;
    const Tensor d = output.d.template matrix<Bits, Major::k>(batch_, output.lines, output.length);
    RaggedStore<width>::store(staging_.ragged, rounded, shifted(d, make_coord(row, column)),
                              {output.lines - row, end - column}, column == tile_start, lane);
  }

  template <class T, class Accumulator>
  WEFT_DEVICE void hold(const Accumulator& accumulator) {
    if constexpr (sizeof(T) != 2) {
      __builtin_unreachable();
    } else {
      for_each_index(Int<values / 2>{}, [&](int i) {
        round_pair(accumulator(2 * i), accumulator(2 * i + 1), reinterpret_cast<T*>(&held_(2 * i)));
      });
    }
  }

  // Registers can only be named by constants, so each piece is a case of its own.
  template <class Fragment, class Use>
  static WEFT_DEVICE void with_piece(const Fragment& fragment, int piece, Use use) {
    const Tensor by_piece = fragment.with(Layout<Shape<Int<piece_values>, Int<pieces>>>{});
    [&]<int... I>(detail::Indices<I...>) {
      ((piece == I ? use(by_piece(_, int{I})) : void()), ...);
    }(detail::IndicesBelow<pieces>{});
  }

  // Where a piece starts in D: at the first of its values in the warp's first lane.
  [[nodiscard]] WEFT_DEVICE Coord<int, int> corner(int piece) const {
    const Tensor tile = local_tile(make_identity_tensor(Shape<int, int>{}), TileShape{}, tile_);
    return Mma::get_slice(warp_ * 32).partition_C(tile)(piece * piece_values);
  }

  const Params& params_;
  const OutputWriter<Types> writer_;
  const int warp_;
  Staging& staging_;
  Tensor<Registers<Bits, values>, Layout<Int<values>>> held_;
  Coord<int, int> tile_;
  int batch_ = 0;
  int next_piece_ = pieces;
  int buffer_ = 0;
};

}  // namespace weft

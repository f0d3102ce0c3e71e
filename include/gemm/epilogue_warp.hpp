// The epilogue of a persistent wgmma kernel. Each warp stores its own rows, a piece of 16 x 64 at a time, through its
// own corner of shared memory, so warps never wait for each other.
//
// In the common case (no C) store() only moves the results into spare registers. The pieces leave one by one in
// advance(), by TMA, while the tensor cores are already on the next tile. 32-bit results go in pieces half as wide,
// and the first half of them leaves at once.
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
  static constexpr int values = tile_m * tile_n / Mma::thread_count, piece_values = width / 2;
  static constexpr int pieces = values / piece_values;

  // A warp's part of a wgmma accumulator is laid out as mma.sync's.
  using WarpMma = TiledMma<MmaSync<f16>>;
  using Bits = std::uint16_t;  // f16 or bf16, once rounded
  using RoundedPiece = SharedLayout<Bits, Major::k, 16, width>;
  using Tma = TmaTile<Bits, RoundedPiece>;
  using WideTile = SharedLayout<uint32_t, Major::k, 16, width / 2>;
  using WideTma = TmaTile<uint32_t, WideTile>;
  using Sum = typename Mma::ElementC;
  static constexpr bool has_16_bit_type = Types::template has_size<2>, has_32_bit_type = Types::template has_size<4>;

  // A promoted mainloop has taken the spare registers of a large tile.
  static constexpr bool defers = !is_promoted(config.math) || values <= 64;
  static constexpr int held_words = values / 2, piece_words = piece_values / 2;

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
    const bool in_units = is_aligned(problem.d) && bytes_of(problem.d.type, problem.n) % 16 == 0;
    const auto encode = [&]<class T, class Tile>(TmaTile<T, Tile>) {
      if (!in_units || bytes_of(problem.d.type) != sizeof(T)) return;
      params.has_map = true;
      params.map = TmaTile<T, Tile>::encode(
          params.output.d.template batch<T, Major::k>(problem.m, problem.n, problem.batches * dealing.global_pieces), 1,
          where);
    };
    if constexpr (has_16_bit_type) encode(Tma{});
    if constexpr (has_32_bit_type) encode(WideTma{});
    return params;
  }

  union Staging {
    SharedArray<Bits, SharedLayout<Bits, Major::k, 16, width, 2>> rounded;
    SharedArray<uint32_t, SharedLayout<uint32_t, Major::k, 16, width / 2, 2>> wide;
    typename RaggedStore<width>::Staging ragged;
    alignas(16) Sum sums[16 * width];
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
    if (work.helpers > 0) params_.partials.collect(accumulator, work.helpers, warps, warp_, fresh_lane());
    const int lane = fresh_lane();
    tile_ = {work.m, work.n};
    batch_ = work.batch + work.piece * params_.output.piece_batches;
    // Integers are scaled in double, which is left to the general path.
    const bool plain =
        !work.unfinished && writer_.beta == 0 && (std::is_integral_v<Sum> ? writer_.alpha == 1 : writer_.alpha != 0);
    if (plain && (is_rounded() || is_wide())) {
      if constexpr (!std::is_integral_v<Sum>) {
        if (writer_.alpha != 1) transform(accumulator, accumulator, [&](float sum) { return writer_.alpha * sum; });
      }
      if (is_wide()) {
        hold_wide(accumulator, lane);
      } else {
        Types::visit(params_.output.type, [&](auto type) { hold<typename decltype(type)::Element>(accumulator); });
      }
      next_piece_ = 0;
      if constexpr (!defers) send(true);
      return;
    }
    if (work.unfinished) {
      params_.partials.hand_on(accumulator, warps, warp_, lane);
    } else {
      write_now(accumulator, lane);
    }
    clear(held_);  // shows the compiler that the lines above may use its registers
  }

  // Sends one more piece of the last tile, if any is left. Before the next store(), it must have been told `all`.
  WEFT_DEVICE void advance(bool all) {
    if constexpr (defers) send(all);
  }

  // After the last tile the mainloop's stages are free, and take all its pieces at once, with no waiting between.
  template <class Stages>
  WEFT_DEVICE void finish(Stages& stages) {
    using AllPieces = SharedArray<Bits, SharedLayout<Bits, Major::k, 16, width, pieces>>;
    static_assert(sizeof(Stages) >= warps * sizeof(AllPieces),
                  "weft: the stages must be at least the size of a tile of D");
    const int lane = fresh_lane();
    if (defers && is_rounded() && next_piece_ == 0 && params_.has_map) {
      const Tensor staged = reinterpret_cast<AllPieces*>(&stages)[warp_].tensor();
      ptx::named_barrier_sync(1, Mma::thread_count);
      stage(recast<Bits>(held_).with(Layout<Int<values>>{}), staged, lane);
      WEFT_NO_UNROLL
      for (int piece = 0; piece < pieces && lane == 0; ++piece)
        ship<Tma, width>(staged(_, _, piece), piece * piece_values);
    } else {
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

  [[nodiscard]] WEFT_DEVICE bool is_rounded() const { return has_16_bit_type && params_.sixteen_bits; }
  [[nodiscard]] WEFT_DEVICE bool is_wide() const { return has_32_bit_type && !is_rounded() && params_.has_map; }

  WEFT_DEVICE void send(bool all) {
    WEFT_NO_UNROLL
    for (bool more = true; more && next_piece_ < pieces; more = all, ++next_piece_) {
      const int lane = fresh_lane();
      Tensor words = make_tensor<uint32_t>(Int<piece_words>{});
      with_piece<piece_words>(held_, next_piece_, [&](const auto& piece) { copy(piece, words); });
      if constexpr (has_32_bit_type) {
        if (is_wide()) send_wide(words, held_words + next_piece_ * piece_words, lane);
      }
      if constexpr (has_16_bit_type) {
        if (is_rounded()) send_rounded(recast<Bits>(words), lane);
      }
    }
  }

  // The buffer of the last piece but one.
  WEFT_DEVICE int free_buffer(int lane) {
    if (lane == 0) ptx::bulk_wait_read<1>();
    __syncwarp();
    return buffer_ ^= 1;
  }

  template <class Rounded>
  WEFT_DEVICE void send_rounded(const Rounded& rounded, int lane) {
    if (!params_.has_map) return store_ragged(rounded, next_piece_, lane);
    const Tensor staged = staging_.rounded.tensor()(_, _, free_buffer(lane));
    stage(rounded, staged, lane);
    if (lane == 0) ship<Tma, width>(staged, next_piece_ * piece_values);
  }

  template <class Words>
  WEFT_DEVICE void send_wide(const Words& words, int first_value, int lane) {
    const Tensor staged = staging_.wide.tensor()(_, _, free_buffer(lane));
    copy(VectorCopy<uint32_t, 2>{}, words, WarpMma::get_slice(lane).partition_C(staged));
    publish();
    if (lane == 0) ship<WideTma, width / 2>(staged, first_value);
  }

  template <class Accumulator>
  WEFT_DEVICE void hold_wide(const Accumulator& accumulator, int lane) {
    if constexpr (has_32_bit_type) {
      const auto take = [&](auto& words, int first) {
        for_each_index(size(words), [&](int i) { words(i) = __builtin_bit_cast(uint32_t, accumulator(first + i)); });
      };
      for_each_index(Int<pieces>{}, [&](int piece) WEFT_INLINE {
        Tensor words = make_tensor<uint32_t>(Int<piece_words>{});
        take(words, piece * piece_words);
        send_wide(words, piece * piece_words, lane);
      });
      take(held_, held_words);
    }
  }

  template <class Accumulator>
  WEFT_DEVICE void write_now(const Accumulator& accumulator, int lane) {
    if (lane == 0) ptx::bulk_wait_read<0>();
    __syncwarp();
    const Tensor staged = make_tensor(make_smem_ptr(staging_.sums), StagedSums<16, width>{});
    WEFT_NO_UNROLL
    for (int piece = 0; piece < pieces; ++piece) {
      with_piece<piece_values>(accumulator, piece, [&](const auto& sums) {
        copy(VectorCopy<Sum, 2>{}, sums, WarpMma::get_slice(lane).partition_C(staged));
      });
      __syncwarp();
      writer_.template write<32>(staged, corner(piece * piece_values), 0, 16, batch_, lane);
      __syncwarp();
    }
  }

  static WEFT_DEVICE int fresh_lane() { return ptx::opaque(static_cast<int>(threadIdx.x)) & 31; }

  template <class Rounded, class Staged>
  static WEFT_DEVICE void stage(const Rounded& rounded, const Staged& staged, int lane) {
    const auto tiled = make_tiled_copy_C(Stmatrix<Bits>{}, SideBySide{});
    copy(tiled, rounded, tiled.get_slice(lane).partition_D(staged));
    publish();
  }

  static WEFT_DEVICE void publish() {
    ptx::fence_proxy_async();
    __syncwarp();
  }

  // By one lane.
  template <class Tile, int Width, class Staged>
  WEFT_DEVICE void ship(const Staged& staged, int first_value) const {
    const auto [row, column] = corner(first_value);
    const Tensor coords = shifted(make_identity_tensor(Shape<int, int, int>{}), make_coord(row, column, batch_));
    copy(TmaStore<Tile>{params_.map}, staged, local_tile(coords, Shape<_16, Int<Width>>{}, Coord<_0, _0, _0>{}));
    ptx::bulk_commit();
  }

  template <class Rounded>
  WEFT_DEVICE void store_ragged(const Rounded& rounded, int piece, int lane) const {
    const Output& output = params_.output;
    const auto [row, column] = corner(piece * piece_values);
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
      clear(held_);  // never reached; a path that left it alone would keep its registers busy
    } else {
      for_each_index(Int<held_words>{}, [&](int i) {
        round_pair(accumulator(2 * i), accumulator(2 * i + 1), reinterpret_cast<T*>(&held_(i)));
      });
    }
  }

  // Registers can only be named by constants, so each piece is a case of its own.
  template <int Length, class Fragment, class Use>
  static WEFT_DEVICE void with_piece(const Fragment& fragment, int piece, Use use) {
    constexpr int count = static_size<typename Fragment::Layout> / Length;
    const Tensor by_piece = fragment.with(Layout<Shape<Int<Length>, Int<count>>>{});
    [&]<int... I>(detail::Indices<I...>) {
      ((piece == I ? use(by_piece(_, int{I})) : void()), ...);
    }(detail::IndicesBelow<count>{});
  }

  // Where a piece starts in D: at the first of its values in the warp's first lane.
  [[nodiscard]] WEFT_DEVICE Coord<int, int> corner(int first_value) const {
    const Tensor tile = local_tile(make_identity_tensor(Shape<int, int>{}), TileShape{}, tile_);
    return Mma::get_slice(warp_ * 32).partition_C(tile)(first_value);
  }

  const Params& params_;
  const OutputWriter<Types> writer_;
  const int warp_;
  Staging& staging_;
  Tensor<Registers<uint32_t, held_words>, Layout<Int<held_words>>> held_;
  Coord<int, int> tile_;
  int batch_ = 0;
  int next_piece_ = pieces;
  int buffer_ = 0;
};

}  // namespace weft

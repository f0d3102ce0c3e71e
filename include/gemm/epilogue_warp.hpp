// The epilogue of a persistent wgmma kernel. Each warp stores its own rows, a piece of 16 x 64 at a time, through its
// own corner of shared memory, so warps never wait for each other.
//
// store() only moves the results into spare registers. The pieces leave one by one in advance(), by TMA, while the
// tensor cores are already on the next tile; then the same registers receive that tile's C. 32-bit results go in
// pieces half as wide, those without registers at once; with a C they take the general path, as other types do.
#pragma once

#include "output.hpp"
#include "ragged_store.hpp"
#include "staged_piece.hpp"
#include "stream_k.hpp"

namespace weft {

// A Scatter's store(staged piece, its corner, batch, output, lane) takes the place of TMA, if D's rows are not evenly
// spaced. D must then be one that TMA could write, alpha not 0, and beta 0. With `transposes`, a D that is not
// of 16 bits may be column-major.
template <Config config, class Mma, class Types, class Scatter = std::false_type,
          bool transposes = takes_transposed(config)>
class WarpEpilogue {
  static constexpr bool scatters = !std::is_same_v<Scatter, std::false_type>;
  static constexpr int tile_m = config.tile.m, tile_n = config.tile.n, warps = Mma::thread_count / 32;
  static constexpr int width = tile_n % 64 == 0 ? 64 : tile_n & -tile_n;
  static_assert(width >= 16, "weft: a persistent kernel's tile.n must be a multiple of 16");
  static constexpr int values = tile_m * tile_n / Mma::thread_count, piece_values = width / 2;
  static constexpr int pieces = values / piece_values;

  using Bits = std::uint16_t;  // f16 or bf16, once rounded
  using Rounded = StagedPiece<Bits, width>;
  using Wide = StagedPiece<uint32_t, width / 2>;
  using Turned = StagedPiece<uint32_t, width / 2, Major::mn>;
  using Sum = typename Mma::ElementC;
  static constexpr bool has_16_bit_type = Types::template has_size<2>, has_32_bit_type = Types::template has_size<4>;
  static constexpr bool takes_c = has_16_bit_type && std::is_same_v<Sum, float>;
  static constexpr bool always_holds = takes_c && !has_32_bit_type && !Types::template has_size<1> &&
                                       !Types::template has_size<8> && !Types::template has_size<16>;

  // Without them, the last pieces wait only until the next tile's first wgmmas have started.
  static constexpr bool defers = has_spare_registers(config);
  static constexpr int piece_words = piece_values / 2;
  // Integers leave 80 registers for a 32-bit D; other types hold half of it.
  static constexpr int held_pieces = std::is_integral_v<Sum> ? (values < 80    ? values
                                                                : values > 160 ? values / 2
                                                                               : 80) /
                                                                   piece_words
                                                             : pieces;
  static constexpr int held_words = held_pieces * piece_words;

 public:
  static constexpr bool reuses_stages = false;

  struct Params {
    ptx::TensorMap map;
    Output output;
    StreamKWorkspace partials;
    bool sixteen_bits;
    bool has_map;
    Scatter scatter = {};
  };
  static Params make_params(const Problem& problem, const Dealing& dealing, void* workspace, Where where) {
    const int bytes = bytes_of(problem.d.type), batches = problem.batches * dealing.global_pieces;
    Params params = {{}, Output::of<Types>(problem), {}, bytes == 2, false};
    if (dealing.stream_k) params.partials = StreamKWorkspace::in(workspace, dealing);
    if constexpr (has_16_bit_type)
      params.has_map |= bytes == 2 && Rounded::encode(params.map, problem.d, batches, where);
    if constexpr (has_32_bit_type) params.has_map |= bytes == 4 && Wide::encode(params.map, problem.d, batches, where);
    if constexpr (transposes) params.has_map |= bytes == 4 && Turned::encode(params.map, problem.d, batches, where);
    return params;
  }

  union Staging {
    SharedArray<Bits, SharedLayout<Bits, Major::k, 16, width, 2>> rounded;
    SharedArray<uint32_t, SharedLayout<uint32_t, Major::k, 16, width / 2, 2>> wide;
    SharedArray<uint32_t, SharedLayout<uint32_t, transposes ? Major::mn : Major::k, 16, width / 2, 2>> turned;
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
    const bool no_product = work.k_begin == work.k_end;
    if ((no_product || writer_.alpha == 0) && holds()) {
      turn_ = min(turn_, held_pieces);
      if (!work.unfinished) write_without_product(place_of(work));
      __syncwarp();
      return;
    }
    tile_ = place_of(work);
    if (awaits_c(work)) return hold_with_c(accumulator);
    if (work.helpers > 0) params_.partials.collect(accumulator, work.helpers, warps, warp_, fresh_lane());
    const int lane = fresh_lane();
    // Where there is a general path too, this one would cost the largest tile a spill.
    if constexpr (takes_c && (always_holds || !defers)) {
      if (is_rounded() && writer_.beta != 0 && !work.unfinished && (!defers || work.helpers > 0)) {
        clear(held_);
        WEFT_NO_UNROLL
        for (int turn = 0; turn < c_turns; ++turn) receive(tile_, turn);
        return hold_with_c(accumulator);
      }
    }
    if (holds() && !work.unfinished && (always_holds || writer_.beta == 0)) {
      if (is_wide()) return hold_wide(accumulator, lane);
      if constexpr (has_16_bit_type) {
        if (writer_.alpha != 1) transform(accumulator, accumulator, [&](Sum sum) { return writer_.alpha * sum; });
      }
      return hold<false>([&](auto /*type*/, int i) { return accumulator(i); });
    }
    if (work.unfinished) {
      params_.partials.hand_on(accumulator, warps, warp_, lane);
    } else if constexpr (!always_holds) {
      write_now(accumulator, no_product, lane);
    }
    turn_ = held_pieces;
    clear(held_);  // shows the compiler that the lines above may use its registers
  }

  // Moves one more piece, and says in how many k-tiles to move the next, or 0. Pieces are spread over the tile, as
  // loads would queue behind a burst of them. Before store(work), it must have been told `all`.
  WEFT_DEVICE int advance(const Work& work, bool all) {
    const int turns = awaits_c(work) ? pieces + c_turns : held_pieces;
    if constexpr (defers) {
      WEFT_NO_UNROLL
      for (bool more = true; more && turn_ < turns; more = all, ++turn_) {
        if (turn_ < held_pieces) {
          if (turn_ >= 0) send(turn_);
        } else if constexpr (takes_c) {
          receive(place_of(work), turn_ - pieces);
        }
      }
    } else {
      if constexpr (has_16_bit_type && pieces > 2) {
        if (turn_ == 2 && is_plain()) send_pairs<2, pieces>();
      }
      send_rest();
      clear(held_);  // shows the compiler that the mainloop may use its registers
    }
    if (!defers || turn_ >= turns) return 0;
    return awaits_c(work) ? 1 : max((work.k_end - work.k_begin) / (held_pieces + 1), 1);
  }

  // After the last tile the mainloop's stages are free, and take all its pieces at once, with no waiting between.
  template <class Stages>
  WEFT_DEVICE void finish(Stages& stages) {
    using AllPieces = SharedArray<Bits, SharedLayout<Bits, Major::k, 16, width, pieces>>;
    static_assert(sizeof(Stages) >= warps * sizeof(AllPieces),
                  "weft: the stages must be at least the size of a tile of D");
    const int lane = fresh_lane();
    if (defers && turn_ == 0 && is_plain()) {
      const Tensor staged = reinterpret_cast<AllPieces*>(&stages)[warp_].tensor();
      ptx::named_barrier_sync(1, Mma::thread_count);
      RowsCopy<Bits, 2>::put(recast<Bits>(held_).with(Layout<Int<values>>{}), staged, lane);
      publish_staged();
      if (ptx::elect_one()) {
        WEFT_NO_UNROLL
        for (int piece = 0; piece < pieces; ++piece)
          Rounded::ship(staged(_, _, piece), params_.map, corner(tile_, piece * piece_values), tile_.batch);
        ptx::bulk_commit();
      }
    } else {
      send_rest();
    }
    ptx::bulk_wait_read<0>();
  }

 private:
  static constexpr int c_turns = pieces + 2;  // a piece of C lands two turns after it was asked for
  static constexpr int no_end = Work{}.row_end;

  struct Place {
    Coord<int, int> corner;
    int batch = 0;
    int row_end = no_end;

    // Whether another group has some of these rows, which TMA would overwrite.
    [[nodiscard]] WEFT_DEVICE bool cuts(int row, int rows) const { return row_end != no_end && row_end - row < rows; }
  };

  [[nodiscard]] WEFT_DEVICE Place place_of(const Work& work) const {
    return {{work.row_shift + work.m * tile_m, work.n * tile_n},
            work.batch + work.piece * params_.output.piece_batches,
            work.row_end};
  }
  [[nodiscard]] WEFT_DEVICE Coord<int, int> corner(const Place& tile, int first_value) const {
    return corner_of_piece<Mma, tile_m, tile_n>(tile.corner, warp_, first_value);
  }
  [[nodiscard]] WEFT_DEVICE int row_end(const Place& tile) const { return min(tile.row_end, params_.output.lines); }
  template <class T>
  [[nodiscard]] WEFT_DEVICE Window<T> window(const Operand& x, bool crosses, const Place& tile,
                                             Coord<int, int> at) const {
    return {x, crosses, ptx::opaque(tile.batch), at, {row_end(tile), params_.output.length}};
  }

  [[nodiscard]] WEFT_DEVICE bool is_rounded() const {
    return always_holds || (has_16_bit_type && params_.sixteen_bits);
  }
  // Whether TMA can store all of the tile that is held, in 16 bits.
  [[nodiscard]] WEFT_DEVICE bool is_plain() const {
    return !scatters && is_rounded() && params_.has_map && !tile_.cuts(get<0>(tile_.corner), tile_m);
  }
  [[nodiscard]] WEFT_DEVICE bool is_wide() const { return has_32_bit_type && !is_rounded() && params_.has_map; }
  [[nodiscard]] WEFT_DEVICE bool is_turned() const { return transposes && params_.output.transposed; }
  // Whether C comes while the tile multiplies. Stream-K's sum needs the registers that it would be in.
  [[nodiscard]] WEFT_DEVICE bool awaits_c(const Work& work) const {
    return defers && takes_c && is_rounded() && writer_.beta != 0 && !work.unfinished && work.helpers == 0;
  }
  // Integers are scaled in double, which is left to the general path.
  [[nodiscard]] WEFT_DEVICE bool holds() const {
    if (takes_c && is_rounded()) return true;
    if (is_turned() && writer_.alpha == 0) return false;
    return (is_rounded() || is_wide()) && writer_.beta == 0 && (!std::is_integral_v<Sum> || writer_.alpha == 1);
  }

  WEFT_DEVICE void receive(const Place& tile, int turn) {
    const int lane = fresh_lane();
    const Tensor staged = staging_.rounded.tensor()(_, _, turn % 2);
    if (turn >= 2) {
      ptx::cp_async_wait<1>();
      __syncwarp();
      with_piece<piece_words>(held_, turn - 2, [&](const auto& piece) {
        Tensor landed = recast<Bits>(piece);
        RowsCopy<Bits, 2>::get(staged, landed, lane);
      });
    }
    turn == 0 ? await_shipments<0>() : __syncwarp();
    if (turn < pieces) {
      const Output& output = fresh(params_.output);
      Rounded::fetch(window<Bits>(output.c, output.c_crosses, tile, corner(tile, turn * piece_values)), staged, lane);
    }
    ptx::cp_async_commit();
  }

  WEFT_DEVICE void send_rest() {
    WEFT_NO_UNROLL
    for (turn_ = max(turn_, 0); turn_ < held_pieces; ++turn_) send(turn_);
  }

  // What send() does for a plain tile, in a third of the time: that counts where the tensor cores wait for it.
  template <int First, int End>
  WEFT_DEVICE void send_pairs() {
    constexpr int count = End - First < 2 ? 1 : 2;
    const int lane = fresh_lane();
    const Tensor staged = staging_.rounded.tensor();
    const Tensor rounded = recast<Bits>(held_).with(Layout<Shape<Int<piece_values>, Int<pieces>>>{});
    await_shipments<0>();
    for_each_index(Int<count>{}, [&](int i) { RowsCopy<Bits, 2>::put(rounded(_, First + i), staged(_, _, i), lane); });
    publish_staged();
    for_each_index(Int<count>{}, [&](int i) WEFT_INLINE {
      if (ptx::elect_one())
        Rounded::ship(staged(_, _, i), params_.map, corner(tile_, (First + i) * piece_values), tile_.batch);
      __syncwarp();
      ptx::bulk_commit();
    });
    buffer_ = count - 1;
    turn_ = First + count;
    if constexpr (First + count < End) send_pairs<First + count, End>();
  }

  WEFT_DEVICE void send(int piece) {
    const int lane = fresh_lane();
    Tensor words = make_tensor<uint32_t>(Int<piece_words>{});
    with_piece<piece_words>(held_, piece, [&](const auto& held) { copy(held, words); });
    if constexpr (has_32_bit_type) {
      if (is_wide()) send_wide(words, values - held_words + piece * piece_words, lane);
    }
    if constexpr (has_16_bit_type) {
      if (!is_rounded()) return;
      if (!params_.has_map) return store_ragged(recast<Bits>(words), piece, lane);
      send_staged<Rounded>(recast<Bits>(words), staging_.rounded, piece * piece_values, lane);
    }
  }

  template <class Words>
  WEFT_DEVICE void send_wide(const Words& words, int first_value, int lane) {
    if constexpr (transposes) {
      if (is_turned()) return send_staged<Turned>(words, staging_.turned, first_value, lane);
    }
    send_staged<Wide>(words, staging_.wide, first_value, lane);
  }

  template <class Piece, class Words, class Buffers>
  WEFT_DEVICE void send_staged(const Words& words, Buffers& buffers, int first_value, int lane) {
    using Word = ElementOf<Words>;
    await_shipments<1>();
    const Tensor staged = buffers.tensor()(_, _, buffer_ ^= 1);
    constexpr bool turned = std::is_same_v<Piece, Turned>;
    if constexpr (turned) {
      copy(words, share_of_rows<2>(staged, lane));
    } else {
      RowsCopy<Word, 2>::put(words, staged, lane);
    }
    if constexpr (scatters) {
      params_.scatter.store(staged, corner(tile_, first_value), tile_.batch, params_.output, lane);
    } else {
      ship<Piece>(staged, first_value, lane);
    }
  }

  template <class Piece, class Staged>
  WEFT_DEVICE void ship(const Staged& staged, int first_value, int lane) {
    constexpr bool turned = std::is_same_v<Piece, Turned>;
    publish_staged();
    const Coord<int, int> at = corner(tile_, first_value);
    const bool cut = !turned && tile_.cuts(get<0>(at), 16);
    if constexpr (!turned) {
      if (cut && get<0>(at) < tile_.row_end)
        Piece::store_rows(staged, window<ElementOf<Staged>>(fresh(params_.output.d), false, tile_, at), lane);
    }
    if (!cut && ptx::elect_one()) Piece::ship(staged, params_.map, at, tile_.batch);
    __syncwarp();
    ptx::bulk_commit();
  }

  template <class Accumulator>
  WEFT_DEVICE void hold_wide(const Accumulator& accumulator, int lane) {
    if constexpr (has_32_bit_type) {
      const auto take = [&](auto& words, int first) {
        for_each_index(size(words), [&](int i) {
          const Sum sum = accumulator(first + i);
          words(i) =
              __builtin_bit_cast(uint32_t, std::is_integral_v<Sum> ? sum : static_cast<Sum>(writer_.alpha) * sum);
        });
      };
      for_each_index(Int<2 * pieces - held_pieces>{}, [&](int piece) WEFT_INLINE {
        Tensor words = make_tensor<uint32_t>(Int<piece_words>{});
        take(words, piece * piece_words);
        send_wide(words, piece * piece_words, lane);
      });
      take(held_, values - held_words);
      turn_ = defers && held_words < values ? -1 : 0;  // a rest after those that left at once
    }
  }

  // Rounds result(type, i) for each of the lane's values.
  template <bool ReadsHeld, class Result>
  WEFT_DEVICE void hold(Result result) {
    Types::visit(params_.output.type, [&](auto type) WEFT_INLINE {
      using T = typename decltype(type)::Element;
      if constexpr (sizeof(T) != 2) {
        // Never reached, but it must agree with the others on whether the old contents are needed.
        if constexpr (!ReadsHeld) clear(held_);
      } else {
        for_each_index(Int<held_words>{}, [&](int i) {
          round_pair(result(type, 2 * i), result(type, 2 * i + 1), reinterpret_cast<T*>(&held_(i)));
        });
      }
    });
    start_sending();
  }

  template <class Accumulator>
  WEFT_DEVICE void hold_with_c(const Accumulator& accumulator) {
    if constexpr (takes_c) {
      hold<true>([&]<class Type>(Type, int i) {
        const float c = widened_half<typename Type::Element>(held_(i / 2), i % 2);
        return fmaf(writer_.beta, c, writer_.alpha * accumulator(i));
      });
    }
  }

  WEFT_DEVICE void start_sending() {
    turn_ = 0;
    if constexpr (!defers && has_16_bit_type) {
      if (is_plain()) send_pairs < 0, pieces<2 ? pieces : 2>();
    }
  }

  template <class Accumulator>
  WEFT_DEVICE void write_now(const Accumulator& accumulator, bool no_product, int lane) {
    await_shipments<0>();
    const Tensor staged = make_tensor(make_smem_ptr(staging_.sums), StagedSums<16, width>{});
    WEFT_NO_UNROLL
    for (int piece = 0; piece < pieces; ++piece) {
      if constexpr (transposes) {
        if (is_turned()) {
          write_turned(accumulator, piece, lane);
          continue;
        }
      }
      with_piece<piece_values>(accumulator, piece, [&](const auto& sums) {
        copy(VectorCopy<Sum, 2>{}, sums, share_of_rows<2>(staged, lane));
      });
      if (no_product) clear(share_of_rows<2>(staged, lane));
      __syncwarp();
      const Coord<int, int> at = corner(tile_, piece * piece_values);
      const int rows = tile_.cuts(get<0>(at), 16) ? tile_.row_end - get<0>(at) : 16;
      writer_.template write<32>(staged, at, 0, rows, tile_.batch, lane);
      __syncwarp();
    }
  }

  template <class Accumulator>
  WEFT_DEVICE void write_turned(const Accumulator& accumulator, int piece, int lane) {
    const Tensor staged = make_tensor(make_smem_ptr(staging_.sums), StagedSums<width, 16>{});
    with_piece<piece_values>(accumulator, piece,
                             [&](const auto& sums) { copy(sums, share_of_rows<2>(select<1, 0>(staged), lane)); });
    __syncwarp();
    const auto [row, column] = corner(tile_, piece * piece_values);
    writer_.template write<32>(staged, {column, row}, 0, width, tile_.batch, lane);
    __syncwarp();
  }

  // D = beta * C. With no K, advance() has not run, so the last tile's pieces must stay where they are.
  WEFT_DEVICE void write_without_product(const Place& tile) const {
    const Output& output = fresh(params_.output);
    Types::visit(output.type, [&](auto type) WEFT_INLINE {
      using T = typename decltype(type)::Element;
      if constexpr (sizeof(T) == 2 || sizeof(T) == 4) {
        const Window<T> c = window<T>(output.c, output.c_crosses, tile, tile.corner);
        const Window<T> d = window<T>(output.d, false, tile, tile.corner);
        WEFT_NO_UNROLL
        for (int value = 0; value < values; ++value) {
          const int index = value * Mma::thread_count + warp_ * 32 + fresh_lane();
          const Coord<int, int> at(index / tile_n, index % tile_n);
          if (d.holds(at)) d.tensor(at) = T(writer_.beta == 0 ? 0 : writer_.beta * static_cast<float>(c.tensor(at)));
        }
      }
    });
  }

  template <class Words>
  WEFT_DEVICE void store_ragged(const Words& rounded, int piece, int lane) const {
    const Output& output = params_.output;
    const auto [row, column] = corner(tile_, piece * piece_values);
    const int tile_start = get<1>(tile_.corner), end = min(tile_start + tile_n, output.length);
    if (row >= row_end(tile_) || column >= end) return;
    const Tensor d = output.d.template matrix<Bits, Major::k>(tile_.batch, output.lines, output.length);
    RaggedStore<width>::store(staging_.ragged, rounded, shifted(d, make_coord(row, column)),
                              {row_end(tile_) - row, end - column}, column == tile_start, lane);
  }

  const Params& params_;
  const OutputWriter<Types> writer_;
  const int warp_;
  Staging& staging_;
  Tensor<Registers<uint32_t, held_words>, Layout<Int<held_words>>> held_;
  Place tile_;
  int turn_ = held_pieces;  // first the pieces of the last tile leave, then those of C come
  int buffer_ = 0;
};

}  // namespace weft

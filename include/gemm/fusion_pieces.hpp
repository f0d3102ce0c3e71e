// What a warp of a persistent fused kernel can do with a piece of its rows, 16 by 64 or 32 sums. The piece's matrices
// pass through a slot of shared memory: inputs come by cp.async, and outputs leave by TMA.
#pragma once

#include "fusion_patch.hpp"
#include "staged_piece.hpp"

namespace weft {

// If one warpgroup multiplies a whole tile, the block has two such teams. One runs the program, from start to end,
// while the other has the tensor cores.
WEFT_HOST_DEVICE constexpr bool takes_turns(const Config& config) { return config.warps.m == 4; }
WEFT_HOST_DEVICE constexpr int fused_warps(const Config& config) { return takes_turns(config) ? 8 : config.warps.m; }

// Where each matrix lies in a slot, in bytes for each column of a piece. The first input that can, takes D's place.
template <class Ports>
struct SlotLayout;
template <class... Kinds>
struct SlotLayout<PortList<Kinds...>> {
  // With no port, the end.
  static WEFT_HOST_DEVICE constexpr int offset(int port = -1) {
    constexpr Role roles[] = {Kinds::role...};
    constexpr int sizes[] = {Kinds::bytes...}, count = sizeof...(Kinds);
    int guest = 0;
    while (guest < count && (roles[guest] != Role::matrix || sizes[guest] != sizes[0])) ++guest;
    int end = 0;
    for (int size = 4; size > 0; size /= 2) {  // the widest first, for their alignment
      for (int i = 0; i < count; ++i) {
        if (sizes[i] != size || i == guest || (roles[i] != Role::matrix && roles[i] != Role::write)) continue;
        if (i == (port == guest ? 0 : port)) return end;
        end += 16 * size;
      }
    }
    return end;
  }
};

template <Config config, class Program>
struct FusedStaging {
  static constexpr int column_bytes =
      SlotLayout<typename Program::Ports>::offset() / (Program::gating == Gating::always ? 2 : 1);
  static constexpr int width = config.tile.n % 64 == 0 && 2 * 64 * column_bytes <= staging_bytes_per_warp ? 64 : 32;
  static constexpr int slot_bytes = round_up(width * column_bytes, 1024);
  static constexpr int slots = takes_turns(config) && 2 * slot_bytes <= staging_bytes_per_warp ? 4 : 2;

  alignas(1024) unsigned char bytes[fused_warps(config)][slots][slot_bytes];
};

// The whole warp calls each function.
template <Config config, class Mma, class Program>
class FusedPieces {
  using Ports = typename Program::Ports;
  static constexpr int tile_m = config.tile.m, tile_n = config.tile.n;
  static_assert(tile_n % 32 == 0, "weft: a persistent fused kernel's tile.n must be a multiple of 32");

 public:
  using Storage = FusedStaging<config, Program>;
  static constexpr int width = Storage::width, piece_values = width / 2;
  static constexpr int count = tile_m * tile_n / Mma::thread_count / piece_values;
  using Vectors = SpreadVectors<Program, width>;

  struct Params {
    ptx::TensorMap maps[Ports::count_of(Role::write)];
    Fused<Program> fusion;
    bool has_map[Ports::count];
  };
  static Params make_params(const FusedCall<Program>& call, int batches, Where where) {
    Params params = {{}, call.fusion, {}};
    [&]<int... I>(detail::Indices<I...>) {
      (encode<I>(params, call.operands[I].matrix, batches, where), ...);
    }(detail::IndicesBelow<Ports::count>{});
    return params;
  }

  struct Tile {
    Coord<int, int> corner;
    int batch = 0;

    static WEFT_DEVICE Tile of(const Work& work) { return {{work.m * tile_m, work.n * tile_n}, work.batch}; }
  };

  WEFT_DEVICE FusedPieces(const Params& params, Storage& storage, int thread)
      : params_(params), storage_(storage), warp_(__shfl_sync(~0U, thread / 32, 0)) {}

  // Among those that multiply one tile.
  [[nodiscard]] WEFT_DEVICE int warp() const { return takes_turns(config) ? warp_ & 3 : warp_; }

  template <class Form = Program>
  WEFT_DEVICE void ask_for_vectors(const Tile& tile, int piece, Vectors& vectors) const {
    vectors.template load<Form>(fresh(params_.fusion), corner(tile, piece), ptx::opaque(tile.batch), fresh_lane());
    __syncwarp();
  }

  // Fills several slots at once: the GPU counts cp.async and TMA stores together, so a wait for one is for both.
  template <class Form = Program, int64_t Pairing>
  WEFT_DEVICE void ask_for_matrices(Int<Pairing> /*pairing*/, const Tile& tile, int first, int pieces) const {
    for_each_input<Form, Pairing>(tile, first, pieces, [&]<int I>(int piece, const auto& from) WEFT_INLINE {
      if (piece == first) await_shipments<0>();
      PieceOf<I, Pairing>::fetch(from, staged<I, Pairing>(slot(piece)), fresh_lane());
      ptx::cp_async_commit();
    });
  }

  // Only as far as L2.
  template <int64_t Pairing>
  WEFT_DEVICE void prefetch_matrices(Int<Pairing> /*pairing*/, const Tile& tile, int first) const {
    for_each_input<Program, Pairing>(tile, first, count, [&]<int I>(int /*piece*/, const auto& from) WEFT_INLINE {
      const auto [row, half] = idx2crd(fresh_lane(), Shape<_16, _2>{});
      const Coord<int, int> at(row, half * width / Pairing / 2);
      if (from.holds(at)) ptx::prefetch_to_l2(&from.tensor(at));
    });
  }

  // Until the slots hold what was asked for, and all that was shipped has left them.
  static WEFT_DEVICE void await_slots() {
    if constexpr (Ports::count_of(Role::matrix) > 0) ptx::cp_async_wait<0>();
    await_shipments<0>();
  }

  // The program, on the piece's index-th patch of as many values as `sums` has.
  template <class Special, int64_t Pairing, class Sums>
  WEFT_DEVICE void run(const Special& program, Int<Pairing> /*pairing*/, const Tile& tile, int piece, int index,
                       const Vectors& vectors, Sums& sums) {
    const Fused<Program>& fusion = params_.fusion;
    constexpr int patch_width = 2 * static_size<typename Sums::Layout>, pairing = Pairing;
    const Coord<int, int> at = corner(tile, piece);
    Patch<Program, pairing, patch_width / pairing, 2 / pairing, InSlot, Vectors> patch = {
        .fusion = fusion,
        .matrices = {slot(piece), index},
        .vectors = vectors,
        .skipped = index * patch_width,
        .totals = totals_,
        .corner = {get<0>(at), (get<1>(at) + index * patch_width) / pairing},
        .row_end = fusion.lines,
        .batch = tile.batch,
        .lane = fresh_lane()};
    program.apply(patch, sums);
    if constexpr (Ports::count_of(Role::reduce) > 0) {
      if ((index + 1) * patch_width == width && (piece + 1) % (tile_n / width) == 0)
        totals_.template flush<tile_n>(fusion, corner(tile, piece), fusion.lines, tile.batch, fresh_lane());
      __syncwarp();
    }
  }

  template <int64_t Pairing>
  WEFT_DEVICE void ship_pair(Int<Pairing> /*pairing*/, const Tile& tile, int first) const {
    publish_staged();
    Ports::template for_each<Role::write>([&]<class Port, class Kind>(Port, Kind) WEFT_INLINE {
      constexpr int I = Port::value;
      if (!params_.has_map[I]) {
        WEFT_NO_UNROLL
        for (int piece = first; piece < min(first + 2, count); ++piece)
          PieceOf<I, Pairing>::store(staged<I, Pairing>(slot(piece)), window<I>(tile, piece), fresh_lane());
      } else if (ptx::elect_one()) {
        for_each_index(_2{}, [&](int i) {
          if (first + i == count) return;
          const auto [row, column] = corner(tile, first + i);
          PieceOf<I, Pairing>::ship(staged<I, Pairing>(slot(first + i)), params_.maps[Ports::count_of(Role::write, I)],
                                    {row, column >> (Pairing - 1)}, tile.batch);
        });
      }
      __syncwarp();
    });
    ptx::bulk_commit();
  }

 private:
  template <int I>
  using WordOf = detail::Unsigned<Ports::template At<I>::bytes>;
  template <int I, int Pairing>
  using PieceOf = StagedPiece<WordOf<I>, width / Pairing>;

  template <int I>
  static void encode(Params& params, const AnyMatrix& x, int batches, Where where) {
    if constexpr (Ports::template At<I>::role == Role::write) {
      ptx::TensorMap& map = params.maps[Ports::count_of(Role::write, I)];
      if constexpr (Program::gating != Gating::always) {
        if (!params.fusion.gated) params.has_map[I] = PieceOf<I, 1>::encode(map, x, batches, where);
      }
      if constexpr (Program::gating != Gating::never) {
        if (params.fusion.gated) params.has_map[I] = PieceOf<I, 2>::encode(map, x, batches, where);
      }
    }
  }

  // visit<port>(piece, its window), for up to that many pieces.
  template <class Form, int Pairing, class Visit>
  WEFT_DEVICE void for_each_input(const Tile& tile, int first, int pieces, Visit visit) const {
    Ports::template for_each<Role::matrix, Form>([&]<class Port, class Kind>(Port, Kind) WEFT_INLINE {
      if (!params_.fusion.has(Port::value)) return;
      const auto rows = window<Port::value>(tile, 0);
      WEFT_NO_UNROLL
      for (int piece = first; piece < min(first + pieces, count); ++piece) {
        const auto [row, column] = corner_of_piece<Mma, tile_m, tile_n>({0, 0}, 0, piece * piece_values);
        visit.template operator()<Port::value>(piece, rows.from({row, column >> (Pairing - 1)}));
        __syncwarp();
      }
    });
  }

  // Among the sums.
  [[nodiscard]] WEFT_DEVICE Coord<int, int> corner(const Tile& tile, int piece) const {
    return corner_of_piece<Mma, tile_m, tile_n>(tile.corner, warp(), piece * piece_values);
  }
  [[nodiscard]] WEFT_DEVICE Coord<int, int> corner_in_d(const Tile& tile, int piece) const {
    const auto [row, column] = corner(tile, piece);
    return {row, column >> params_.fusion.halvings()};
  }

  template <int I>
  [[nodiscard]] WEFT_DEVICE Window<WordOf<I>> window(const Tile& tile, int piece) const {
    const Fused<Program>& fusion = fresh(params_.fusion);
    return {fusion.ports[I].operand,
            fusion.ports[I].crosses,
            ptx::opaque(tile.batch),
            corner_in_d(tile, piece),
            {fusion.lines, fusion.length >> fusion.halvings()}};
  }

  [[nodiscard]] WEFT_DEVICE unsigned char* slot(int piece) const {
    return storage_.bytes[warp_][piece & (Storage::slots - 1)];
  }
  template <int I, int Pairing>
  static WEFT_DEVICE auto staged(unsigned char* slot) {
    constexpr int offset = SlotLayout<Ports>::offset(I) * (width / Pairing);
    return make_tensor(make_smem_ptr(reinterpret_cast<WordOf<I>*>(slot + offset)),
                       typename PieceOf<I, Pairing>::Layout{});
  }

  // Between a patch and its part of the slot.
  struct InSlot {
    unsigned char* slot;
    int index;

    template <int I, class Patch>
    [[nodiscard]] WEFT_DEVICE auto part() const {
      return local_tile(staged<I, Patch::pairing>(slot), Shape<_16, Int<2 * Patch::values>>{}, make_coord(_0{}, index));
    }
    template <int I, class Patch, class Words>
    WEFT_DEVICE void load(const Patch& patch, Words& words) const {
      RowsCopy<ElementOf<Words>, 2 / Patch::pairing>::get(part<I, Patch>(), words, patch.lane);
      __syncwarp();  // D may take its place
    }
    template <int I, class Patch, class Words>
    WEFT_DEVICE void store(const Patch& patch, const Words& words) const {
      RowsCopy<ElementOf<Words>, 2 / Patch::pairing>::put(words, part<I, Patch>(), patch.lane);
    }
  };

  const Params& params_;
  Storage& storage_;
  const int warp_;
  RunningTotals<Program> totals_;
};

}  // namespace weft

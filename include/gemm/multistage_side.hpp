// One operand's way from global memory into the stages of the multistage mainloop. All threads take part.
#pragma once

#include "../atoms/cp_async.hpp"
#include "../atoms/ptx/control.hpp"
#include "multistage_atoms.hpp"

namespace weft {

// Without cp.async, or without the alignment that it needs, a stage waits in registers.
WEFT_HOST_DEVICE constexpr bool loads_asynchronously(const Config& config) {
  return WEFT_SM != 75 && (config.aligned || bits_of(config.math) >= 32);
}

// The same tensor, with its start held in registers. The compiler would work it out afresh in each pass of a loop.
template <bool Wanted = true, AnyTensor T>
WEFT_DEVICE auto held(const T& tensor) {
  auto start = tensor.data();
  if constexpr (Wanted) start.base = ptx::opaque < decltype(start)::space == Space::shared > (start.base);
  return make_tensor(start, tensor.layout());
}

// Global is (rows, k), and contiguous in mode M. Tiles are Rows x Depth elements.
template <Config config, class Global, Major M, int Rows, int Depth>
class MultistageSide {
  using T = ElementOf<Global>;
  using Atoms = MultistageAtoms<config>;
  static constexpr int threads = 32 * config.warps.m * config.warps.n;
  static constexpr bool asynchronous = loads_asynchronously(config);
  static constexpr int contiguous = M == Major::k ? 1 : 0;
  static constexpr bool transposes = Atoms::staged_major(M) != M;
  // Single elements mind no alignment and no edge. A warp takes neighbours, and so memory sees whole lines.
  static constexpr bool by_elements = !config.aligned && sizeof(T) == 2;
  static_assert(config.aligned || sizeof(T) > 1, "weft: 8-bit and 4-bit operands must be aligned");
  static constexpr int run = config.aligned && !transposes ? 16 / sizeof(T) : 1;
  using Atom = std::conditional_t<asynchronous, CpAsync<T, run>, VectorCopy<T, run>>;
  using Runs = Int<Rows * Depth / (threads * run)>;

 public:
  static constexpr Major staged_major = Atoms::staged_major(M);
  using TileShape = Shape<Int<Rows>, Int<Depth>>;

 private:
  // Only a few threads take neighbouring runs of a line, unless there are too few lines. A thread's further runs are
  // then mostly in the same line, and need no address of their own. More would meet in the banks when transposing.
  static constexpr int lines = M == Major::k ? Rows : Depth, length = Rows * Depth / lines;
  static constexpr int few = by_elements ? 32 : transposes && Depth % 16 == 0 ? 16 : 8;
  static constexpr int along = threads > few* lines ? threads / lines : few;
  static constexpr bool is_narrowed =
      (run > 1 || transposes || by_elements) && length % (along * run) == 0 && lines % (threads / along) == 0;
  using Width = Int<is_narrowed ? along * run : length>;
  using Patch = std::conditional_t<M == Major::k, Shape<Int<Rows>, Width>, Shape<Width, Int<Depth>>>;
  using Copy = decltype(make_coalesced_copy<threads, contiguous>(Atom{}, Patch{}));

 public:
  // The stage in flight, if it passes through registers.
  // Packing two elements into a register would wait for their loads.
  using Waiting = decltype(make_tensor<std::conditional_t<by_elements, uint32_t, T>>(Int<Runs::value * run>{}));

  WEFT_DEVICE MultistageSide(const Global& global, void* memory, int tile, int thread)
      : global_(global), memory_(static_cast<T*>(memory)), tile_(tile), thread_(thread) {}

  // (rows, k, stage)
  [[nodiscard]] WEFT_DEVICE auto staged() const {
    using Stages = typename Atoms::template Staged<T, staged_major, Rows, Depth, asynchronous ? config.stages : 2>;
    return make_tensor(make_smem_ptr(memory_), Stages{});
  }

  // The first k-tile that needs bounds checks.
  [[nodiscard]] WEFT_DEVICE int whole_end() const {
    return (tile_ + 1) * Rows <= size<0>(global_) ? size<1>(global_) / Depth : 0;
  }

  // fetch(stage) for one after another of the tiles before that.
  [[nodiscard]] WEFT_DEVICE auto whole_fetcher(int k_tile) const {
    const auto slice = Copy::get_slice(thread_);
    const Tensor all = source(slice);
    return [from = held(all(_, _, _, k_tile)), to = held(slice.partition_D(staged())), tiles = get<3>(all.layout()),
            k_tile](int stage, int piece, int pieces) mutable WEFT_INLINE {
      copy_if(Copy{}, [&](int i) { return i / run * pieces / Runs::value == piece; }, from, to(_, _, _, stage));
      if (piece != pieces - 1) return;
      const int at = decltype(depth(tiles))::value == 0 ? 0 : k_tile;  // most tiles are evenly spaced
      from = held(make_tensor(from.data() + (tiles(at + 1) - tiles(at)), from.layout()));
      ++k_tile;
    };
  }

  // Into a stage, or into a Waiting. Unless Hoisted, its addresses take no registers between calls.
  template <bool Hoisted, class To>
  WEFT_DEVICE void fetch(int k_tile, To& to) const {
    const auto slice = Copy::get_slice(Hoisted ? thread_ : ptx::opaque(thread_));
    const Tensor from = source(slice)(_, _, _, k_tile);
    const Shape<int, int> extent(size<0>(global_), size<1>(global_));
    const Tensor coords =
        slice.partition_S(local_tile(make_identity_tensor(extent), TileShape{}, make_coord(tile_, k_tile)));
    if constexpr (asynchronous) {
      const int cut = short_run_in_corner(k_tile);
      const auto bounds =
          make_shape(get<0>(extent) - (contiguous == 0 ? cut : 0), get<1>(extent) - (contiguous == 1 ? cut : 0));
      copy_padded(Copy{}, from, slice.partition_D(staged())(_, _, _, to), coords, bounds);
    } else if constexpr (by_elements) {
      for_each_index(size<2 - contiguous>(from), [&](int line) WEFT_INLINE {
        const auto at = [&](int place) {
          return contiguous == 1 ? make_coord(0, line, place) : make_coord(0, place, line);
        };
        const auto first = coords(at(0));
        const int room = get<1 - contiguous>(first) < get<1 - contiguous>(extent)
                             ? get<contiguous>(extent) - get<contiguous>(first)
                             : 0;
        const auto* const start = ptx::opaque<false>(reinterpret_cast<const std::uint16_t*>(&from(at(0))));
        for_each_index(size<1 + contiguous>(from), [&](int place) {
          const int offset = place * get<contiguous>(typename Copy::Tile{});
          to(make_layout(from.shape())(at(place))) = offset < room ? start[offset] : 0;
        });
      });
    } else {
      copy_padded(Copy{}, from, to, coords, extent);
    }
  }

  // An SM has room for only so many loads on their way, whatever their size. Small ones must therefore come from L2.
  WEFT_DEVICE void prefetch(int k_tile) const {
    constexpr int cache_line = 128 / sizeof(T);
    if constexpr (by_elements && Rows >= cache_line) {
      for_each_index(Int<ceil_div(Rows * Depth / cache_line, threads)>{}, [&](int i) {
        const auto [part, line] =
            idx2crd(ptx::opaque(thread_) + i * threads, Shape<Int<ceil_div(length, cache_line)>, Int<1 << 20>>{});
        const int place = part * cache_line;
        const auto at = make_coord(tile_ * Rows + (contiguous == 0 ? place : line),
                                   k_tile * Depth + (contiguous == 0 ? line : place));
        if (line < lines && elem_less(at, make_shape(size<0>(global_), size<1>(global_))))
          ptx::prefetch_to_l2(&global_(at));
      });
    }
  }

  // Adds the runs that fetch left out, once the rest has arrived.
  WEFT_DEVICE void complete_corner(int k_tile, int stage) const {
    const int count = short_run_in_corner(k_tile);
    if (count == 0) return;
    __syncthreads();
    const Tensor from = local_tile(global_, TileShape{}, make_coord(tile_, k_tile));
    const Shape<int, int> extent(size<0>(global_) - tile_ * Rows, size<1>(global_) - k_tile * Depth);
    WEFT_NO_UNROLL
    for (int i = ptx::opaque(thread_); i < get<1 - contiguous>(extent) * run; i += threads) {
      const int line = i / run, place = get<contiguous>(extent) - count + i % run;
      const auto at = contiguous == 0 ? make_coord(place, line) : make_coord(line, place);
      if (elem_less(at, extent)) staged()(_, _, stage)(at) = from(at);
    }
  }

  WEFT_DEVICE void land(const Waiting& waiting, int stage) const {
    const Tensor to = Copy::get_slice(thread_).partition_D(staged())(_, _, _, stage);
    if constexpr (by_elements) {
      for_each_index(Runs{},
                     [&](int i) { reinterpret_cast<std::uint16_t&>(to(i)) = static_cast<std::uint16_t>(waiting(i)); });
    } else {
      copy(Copy{}, waiting, to);
    }
  }

 private:
  [[nodiscard]] WEFT_DEVICE auto source(const typename Copy::Slice& slice) const {
    return slice.partition_S(local_tile(global_, TileShape{}, make_coord(tile_, _)));
  }

  // The matrix's very last run may be short, and end an allocation. cp.async would not read past it, but
  // compute-sanitizer reports that it does; so fetch leaves out the short runs of that one tile.
  [[nodiscard]] WEFT_DEVICE int short_run_in_corner(int k_tile) const {
    const bool corner = (tile_ + 1) * Rows >= size<0>(global_) && (k_tile + 1) * Depth >= size<1>(global_);
    return corner ? size<contiguous>(global_) & (run - 1) : 0;
  }

  Global global_;
  T* memory_;
  int tile_, thread_;
};

}  // namespace weft

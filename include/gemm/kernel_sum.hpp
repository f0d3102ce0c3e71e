// The second kernel of a split K: sums the pieces in order, and writes D. With no pieces it gives D = beta * C.
#pragma once

#include "../atoms/ptx/control.hpp"
#include "kernel.hpp"
#include "output.hpp"

namespace weft {

// With many pieces there are few outputs, so Groups groups of threads each sum every Groups-th piece.
template <class Types, int Groups, class Piece = float, class Writer = OutputWriter<Types>>
struct SumKernel {
  using Sum = typename Writer::Real;
  using Target = std::remove_cvref_t<decltype(Writer::output)>;
  static constexpr int group_threads = Groups == 1 ? 128 : 32, threads = Groups * group_threads,
                       blocks_per_sm = (sizeof(Piece) == 8 ? 512 : 1024) / threads;
  static constexpr bool is_compiled = true;
  static constexpr int tile_length = 64, tile_lines = group_threads * 4 / tile_length;
  using TileShape = Shape<Int<tile_lines>, Int<tile_length>>;

  struct Params {
    const Piece* pieces;  // with D's lines, padded to a multiple of 4
    Layout<Shape<int, int, int, int>, Stride<int64_t, _1, int64_t, int64_t>> layout;  // (line, place, batch, piece)
    Target output;
    Divisor tiles_along, tiles_across;
  };

  static void launch(const Problem& p, const AnyMatrix& pieces, int count, const LaunchContext& context) {
    launch_into(Output::of<Types>(p), p, pieces, count, context);
  }

  static void launch_into(const Target& output, const Problem& p, const AnyMatrix& pieces, int count,
                          const LaunchContext& context) {
    const int along = ceil_div(output.length, tile_length), across = ceil_div(output.lines, tile_lines);
    const Params params = {static_cast<const Piece*>(pieces.data),
                           {{output.lines, output.length, p.batches, count},
                            {pieces.ld, _1{}, pieces.batch_stride, pieces.batch_stride * p.batches}},
                           output,
                           along,
                           across};
    launch_threads<SumKernel>(int64_t{along} * across * p.batches * threads, params, context);
  }

  static WEFT_DEVICE void run(const Params& params) {
    __shared__ SharedArray<Sum, Layout<Shape<Int<tile_lines>, Int<tile_length>, Int<Groups>>,
                                       Stride<Int<tile_length>, _1, Int<tile_lines * tile_length>>>>
        storage;
    ptx::griddepcontrol_launch_dependents();
    const int thread = static_cast<int>(threadIdx.x % group_threads),
              group = static_cast<int>(threadIdx.x / group_threads);
    const auto [rest, along] = params.tiles_along.divide(static_cast<int>(blockIdx.x));
    const auto [batch, across] = params.tiles_across.divide(rest);
    const auto slice = make_coalesced_copy<group_threads, 1>(VectorCopy<float>{}, TileShape{}).get_slice(thread);
    const Tensor pieces = make_tensor(make_gmem_ptr(params.pieces), params.layout);
    const Tensor runs =
        slice.partition_S(local_tile(pieces, TileShape{}, make_coord(across, along, batch)))(_, 0, 0, _);  // (4, piece)
    const auto extent = select<0, 1>(pieces.shape());
    const auto at =
        slice.partition_S(local_tile(make_identity_tensor(extent), TileShape{}, make_coord(across, along)))(0);
    const int count = elem_less(at, extent) ? size<1>(runs) : 0;
    const Tensor staged = slice.partition_D(storage.tensor())(_, 0, 0, _);  // (4, group)
    ptx::griddepcontrol_wait();
    const Writer writer(params.output);

    Tensor sums = make_tensor<Sum>(_4{});
    clear(sums);
    constexpr int together = 32 / sizeof(Sum);  // pieces whose loads are in flight at once
    WEFT_NO_UNROLL
    for (int first = group; first < count; first += together * Groups) {
      Tensor terms = make_tensor<Piece>(Shape<_4, Int<together>>{});
      clear(terms);
      for_each_index(Int<together>{}, [&](int i) {
        if (first + i * Groups < count) copy(VectorCopy<Piece>{}, runs(_, first + i * Groups), terms(_, i));
      });
      for_each_index(Int<together>{}, [&](int i) { axpby(Sum{1}, terms(_, i), Sum{1}, sums); });
    }
    copy(VectorCopy<Sum>{}, sums, staged(_, group));
    __syncthreads();
    if (group > 0) return;
    if constexpr (Groups > 1) {
      for_each_index(Int<Groups - 1>{}, [&](int i) { axpby(Sum{1}, staged(_, i + 1), Sum{1}, sums); });
      copy(VectorCopy<Sum>{}, sums, staged(_, 0));
      __syncwarp();
    }
    writer.template write<group_threads>(storage.tensor()(_, _, _0{}), {across * tile_lines, along * tile_length}, 0,
                                         tile_lines, batch, thread);
  }
};

}  // namespace weft

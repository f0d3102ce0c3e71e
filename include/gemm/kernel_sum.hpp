// The second kernel of a split K: sums the pieces in order, and writes D. With no pieces it gives D = beta * C.
#pragma once

#include "../atoms/ptx/control.hpp"
#include "kernel.hpp"
#include "output.hpp"

namespace weft {

template <class Types>
struct SumKernel {
  static constexpr int threads = 128, blocks_per_sm = 1;
  static constexpr bool is_compiled = true;
  static constexpr int tile_lines = 8, tile_length = 64;
  using TileShape = Shape<Int<tile_lines>, Int<tile_length>>;

  struct Params {
    Operand pieces;  // piece p of batch b is matrix b + p * batches, with D's lines, padded to whole vectors
    int count;
    Output output;
    Shape<int, int, int> tiles;  // along a line, across lines, and batches
  };

  static void launch(const Problem& p, const AnyMatrix& pieces, int count, const LaunchContext& context) {
    const Output output = Output::of<Types>(p);
    const Params params = {Operand::of(pieces),
                           count,
                           output,
                           {ceil_div(output.length, tile_length), ceil_div(output.lines, tile_lines), p.batches}};
    launch_threads<SumKernel>(size(params.tiles) * threads, params, context);
  }

  static WEFT_DEVICE void run(const Params& params) {
    __shared__ SharedArray<float, Layout<TileShape, Stride<Int<tile_length>, _1>>> storage;
    const int thread = static_cast<int>(threadIdx.x);
    const auto [along, across, batch] = idx2crd(static_cast<int>(blockIdx.x), params.tiles);
    const Output& output = params.output;
    const auto slice = make_coalesced_copy<threads, 1>(VectorCopy<float>{}, TileShape{}).get_slice(thread);
    const auto share = [&, tile = make_coord(across, along)](const auto& matrix) {
      return slice.partition_S(local_tile(matrix, TileShape{}, tile));
    };
    const auto extent = make_shape(output.lines, output.length);
    const bool wanted = elem_less(share(make_identity_tensor(extent))(0), extent);
    ptx::griddepcontrol_wait();
    ptx::griddepcontrol_launch_dependents();
    const OutputWriter<Types> writer(output);

    Tensor sums = make_tensor<float>(_4{});
    clear(sums);
    constexpr int together = 8;  // pieces whose loads are in flight at once
    WEFT_NO_UNROLL
    for (int first = 0; first < params.count && wanted; first += together) {
      Tensor terms = make_tensor<float>(Shape<_4, Int<together>>{});
      clear(terms);
      for_each_index(Int<together>{}, [&, batch = batch](int i) {
        if (first + i >= params.count) return;
        const int matrix = batch + (first + i) * output.piece_batches;
        copy(VectorCopy<float>{},
             share(params.pieces.template matrix<const float, Major::k>(matrix, output.lines, output.length)),
             terms(_, i));
      });
      for_each_index(Int<together>{}, [&](int i) { axpby(1.0F, terms(_, i), 1.0F, sums); });
    }
    copy(VectorCopy<float>{}, sums, slice.partition_D(storage.tensor()));
    __syncthreads();
    writer.template write<threads>(storage.tensor(), {across * tile_lines, along * tile_length}, 0, tile_lines, batch,
                                   thread);
  }
};

}  // namespace weft

// A first kernel: cut a matrix into tiles for blocks, and a tile into shares for threads. An identity tensor, cut
// alike, tells each thread which of its elements lie past the edge.
#include <atoms/copy.hpp>
#include <atoms/grid.hpp>

#include "harness.hpp"

using namespace weft;
using namespace weft::examples;

namespace {

using TileShape = Shape<_16, _256>;

// Rows start on 16 bytes; the sizes may be anything.
template <class Matrix>
__global__ void copy_tiles(Matrix from, Matrix to) {
  const auto tiled = make_coalesced_copy<256, 1>(VectorCopy<float>{}, TileShape{});
  const auto mine = tiled.get_slice(threadIdx.x);
  const Tensor source = mine.partition_S(block_tile(from, TileShape{}));  // (4 in a row, repeats down, repeats across)
  const Tensor destination = mine.partition_D(block_tile(to, TileShape{}));
  const Tensor places = mine.partition_S(block_tile(make_identity_tensor(from.shape()), TileShape{}));

  // Through registers, so that all the loads are in flight before the first store.
  Tensor registers = make_fragment_like(source);
  copy_padded(tiled, source, registers, places, from.shape());
  copy_clipped(tiled, registers, destination, places, to.shape());
}

template <class Matrix>
void copy_matrix(const Matrix& from, const Matrix& to) {
  launch(copy_tiles<Matrix>, {.grid = grid_for(to, TileShape{}), .block = 256}, from, to);
}

void example() {
  const int rows = emulated ? 37 : 8191, columns = emulated ? 301 : 8189, pitch = round_up(columns, 4);
  const auto matrix = make_layout(make_shape(rows, columns), make_stride(pitch, _1{}));
  Buffer<float> from(rows * pitch), to(rows * pitch);
  from.fill_random(1);
  const auto run = [&] { copy_matrix(on_gpu(from, matrix), on_gpu(to, matrix)); };
  run();
  to.download();

  // The gap between the rows must stay as it was.
  const auto with_gaps = make_layout(make_shape(rows, pitch), LayoutRight{});
  verify("the copy", on_host(to, with_gaps),
         [&](int64_t row, int64_t column) { return exactly(column < columns ? from[matrix(row, column)] : 0); });
  report_bandwidth("a ragged copy", from, to, run);
}

}  // namespace

int main() { return run_example(example); }

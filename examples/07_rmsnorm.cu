// RMSNorm: y = x * gain / sqrt(mean(x^2) + epsilon), along each row. A block holds a row in its registers, so memory
// is read once. The reduction finds the shuffles and the shared memory that it needs from the copy's layout.
#include <atoms/copy.hpp>
#include <atoms/grid.hpp>
#include <atoms/rows.hpp>
#include <cmath>

#include "harness.hpp"

using namespace weft;
using namespace weft::examples;

namespace {

constexpr int per_thread = 32, widest = 16384;
constexpr float epsilon = 1e-6F;

template <int Width, class Matrix, class Gain>
__global__ void __launch_bounds__(Width / per_thread) normalise_rows(Matrix x, Gain gain, Matrix y) {
  using Row = Shape<_1, Int<Width>>;
  const auto tiled = make_coalesced_copy<Width / per_thread, 1>(VectorCopy<bf16>{}, Row{});
  const auto share = [&](auto tensor) { return tiled.get_slice(threadIdx.x).partition_S(block_tile(tensor, Row{})); };
  const Tensor places = share(make_identity_tensor(x.shape()));
  const auto load = [&](auto tensor) {
    Tensor registers = make_fragment_like(share(tensor));
    copy_padded(tiled, share(tensor), registers, places, x.shape());  // zeros add nothing to a sum
    return registers;
  };

  Tensor values = load(x);
  const Tensor squares = reduce_rows(tiled, values, 0.0F, Plus{}, [](float value) { return value * value; });
  const float scale = rsqrtf(squares(0) / size<1>(x) + epsilon);
  transform(values, load(gain), values, [&](float value, float factor) { return value * scale * factor; });
  copy_clipped(tiled, values, share(y), places, y.shape());
}

// Rows start on 16 bytes. Picks the narrowest kernel that holds one.
template <int Width = 1024, class Matrix, class Gain>
void rmsnorm(const Matrix& x, const Gain& gain, const Matrix& y) {
  if (size<1>(x) <= Width) {
    launch(normalise_rows<Width, Matrix, Gain>,
           {.grid = grid_for(x, Shape<_1, Int<Width>>{}), .block = Width / per_thread}, x, gain, y);
  } else if constexpr (Width < widest) {
    rmsnorm<2 * Width>(x, gain, y);
  } else {
    throw Error("rmsnorm: a row of %d is longer than the limit of %d", size<1>(x), widest);
  }
}

void verify_and_time(int columns, Buffer<bf16>& x, Buffer<bf16>& gain, Buffer<bf16>& y) {
  const int pitch = round_up(columns, 8), rows = static_cast<int>(x.size() / pitch);
  const auto matrix = make_layout(make_shape(rows, columns), make_stride(pitch, _1{}));
  const auto same_for_all_rows = make_layout(matrix.shape(), Stride<_0, _1>{});
  const auto run = [&] { rmsnorm(on_gpu(x, matrix), on_gpu(gain, same_for_all_rows), on_gpu(y, matrix)); };
  run();
  y.download();

  const Tensor in = on_host(x, matrix);
  int64_t known_row = -1;
  double scale = 0;
  verify("RMSNorm", on_host(y, matrix), [&](int64_t row, int64_t column) {
    if (row != known_row) {
      double sum = 0;
      for (int i = 0; i < columns; ++i) sum += std::pow(static_cast<float>(in(row, i)), 2);
      scale = 1 / std::sqrt(sum / columns + epsilon);
      known_row = row;
    }
    const double value = scale * static_cast<float>(in(row, column)) * static_cast<float>(gain[column]);
    return Expected{value, 0x1p-19 * std::fabs(value)};  // about 30 roundings in fp32
  });
  char name[64];
  std::snprintf(name, sizeof name, "RMSNorm of %d x %d", rows, columns);
  report_bandwidth(name, x, y, run);
}

void example() {
  Buffer<bf16> x(emulated ? 1 << 15 : 1 << 27), y(x.size()), gain(widest);
  x.fill_random(1);
  gain.fill_random(2);
  for (const int columns : {768, 1999, 4096, 5120, 16384}) verify_and_time(columns, x, gain, y);
}

}  // namespace

int main() { return run_example(example); }

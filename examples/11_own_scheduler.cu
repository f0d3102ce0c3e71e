// A tile scheduler of your own, in the stock Hopper kernel. A * A' is symmetric, so this one deals out only the tiles
// on and below the diagonal, and takes about half the time.
#include <gemm/gemm.hpp>
#include <tensor/reference.hpp>

#include "harness.hpp"

using namespace weft;
using namespace weft::examples;

constexpr int side = 128;
constexpr Config square_tiles = {.tile = {side, side, 64}, .cluster = 1};

// Each role in a block makes its own scheduler, and all must see the same tiles in the same order.
class LowerTriangle {  // NOLINT(misc-use-internal-linkage): nvcc would call it unused when built for other GPUs
 public:
  using Params = Schedule;

  WEFT_DEVICE explicit LowerTriangle(const Schedule& schedule) : schedule_(schedule) {}

  // The blocks count through the triangle row by row. Row m has m + 1 tiles.
  WEFT_DEVICE bool next(Work& work) {
    while (n_ > m_) n_ -= ++m_;
    work = {.m = m_, .n = n_, .k_end = static_cast<int>(schedule_.k_tiles.value)};
    n_ += schedule_.workers;
    return m_ < schedule_.columns;
  }

 private:
  const Schedule& schedule_;
  int m_ = 0;
  int n_ = static_cast<int>(blockIdx.x);
};

namespace {

void example() {
  if (compute_capability() != 90) throw Error("no usable GPU: this kernel needs sm_90");
  const int n = emulated ? 392 : 6000, k = emulated ? 72 : 4096;
  Buffer<bf16> a(n * k), d(n * n);
  a.fill_random(1);
  const auto left = row_major(a.device(), n, k);
  const auto right = column_major(a.device(), k, n);
  const auto triangle = [&] { gemm<square_tiles, LowerTriangle>(left, right, row_major(d.device(), n, n)); };
  triangle();
  d.download();

  const Tensor rows = on_host(a, make_layout(make_shape(n, k), LayoutRight{}));
  const ReferenceGemm product(rows, select<1, 0>(rows));
  const auto expected = [&](int64_t row, int64_t column) {
    return column / side <= row / side ? product(row, column) : exactly(0.0F);
  };
  verify("the triangle", on_host(d, make_layout(make_shape(n, n), LayoutRight{})), expected,
         emulated ? INT64_MAX : 1 << 16);
  report_rate("the lower triangle of A * A'", 1.0 * n * n * k, triangle);
}

}  // namespace

int main() { return run_example(example); }

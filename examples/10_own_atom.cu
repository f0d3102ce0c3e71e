// An atom of your own. This one adds |a - b| where an MMA adds a * b, so that the ladder's pipelined fp32 kernel,
// unchanged, computes the Manhattan distance from every row of A to every row of B.
#include "harness.hpp"
#include "ladder/rungs.hpp"
#include "ladder/staged.hpp"

using namespace weft;
using namespace weft::examples;

namespace {

struct Manhattan {
  using ElementA = float;
  using ElementB = float;
  using ElementC = float;
  static constexpr int m = 4, n = 4, k = 1, threads = 1;

  // From (thread, value) to a column-major index into the operand. C's values run along its rows.
  using A = Layout<Shape<_1, _4>>;
  using B = Layout<Shape<_1, _4>>;
  using C = Layout<Shape<_1, Shape<_4, _4>>, Stride<_0, Stride<_4, _1>>>;

  // Each argument points to the first of this thread's values.
  template <class PA, class PB, class PC>
  static WEFT_DEVICE void issue(PA a, PB b, PC c) {
    const Tensor x = make_tensor(a, _4{});
    const Tensor y = make_tensor(b, _4{});
    const Tensor sums = make_tensor(c, make_layout(Shape<_4, _4>{}, LayoutRight{}));
    for_each_index(_4{}, [&](int i) { for_each_index(_4{}, [&](int j) { sums(i, j) += fabsf(x(i) - y(j)); }); });
  }
};

struct Distances : ladder::Pipelined {
  static constexpr int blocks_per_sm = 1;  // the differences take more registers
  using Mma = TiledMma<Manhattan, Arrangement>;
};

void example() {
  const int m = emulated ? 128 : 4096, n = emulated ? 256 : 4096, k = emulated ? 64 : 2048;
  const auto a_layout = make_layout(make_shape(m, k), LayoutRight{});
  const auto b_layout = make_layout(make_shape(n, k), LayoutLeft{});
  const auto d_layout = make_layout(make_shape(m, n), LayoutRight{});
  Buffer<float> a(size(a_layout)), b(size(b_layout)), d(size(d_layout));
  a.fill_random(1);
  b.fill_random(2);
  const auto run = [&] {
    ladder::launch_staged<Distances>(on_gpu(a, a_layout), on_gpu(b, b_layout), on_gpu(d, d_layout));
  };
  if (compute_capability() < 80) throw Error("no usable GPU: cp.async needs sm_80 or later");
  run();
  d.download();

  const auto distance = [&](int64_t row, int64_t column) {
    DotProduct sum;
    for (int i = 0; i < k; ++i) sum.add(std::fabs(a[a_layout(row, i)] - b[b_layout(column, i)]), 1);
    return expected_in_fp32(sum);
  };
  verify("the distances", on_host(d, d_layout), distance, emulated ? INT64_MAX : 1 << 12);
  report_rate("Manhattan distances", 2.0 * m * n * k, run);
}

}  // namespace

int main() { return run_example(example); }

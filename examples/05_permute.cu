// Permutes a tensor of rank 4 with the kernel that transposes a matrix. A permutation is a copy between two layouts
// of one shape, so all that changes is which modes are called rows, columns and batch.
#include "harness.hpp"
#include "transpose.hpp"

using namespace weft;
using namespace weft::examples;

namespace {

void example() {
  const int a = emulated ? 72 : 240, b = emulated ? 3 : 30, c = emulated ? 2 : 36, d = emulated ? 80 : 320;
  // Both take (a,b,c,d). In memory the source is [a][b][c][d], and the result [c][d][b][a].
  const auto source = make_layout(make_shape(a, b, c, d), LayoutRight{});
  const auto result = select<3, 2, 0, 1>(make_layout(make_shape(c, d, b, a), LayoutRight{}));
  Buffer<f16> from(size(source)), to(size(result));
  from.fill_random(1);

  // (the result's contiguous mode, the source's, (the others))
  const auto as_matrices = [](auto layout) { return group_modes<2, 4>(select<0, 3, 1, 2>(layout)); };
  const auto run = [&] { transpose(on_gpu(from, as_matrices(source)), on_gpu(to, as_matrices(result))); };
  run();
  to.download();

  // The check spells the result's order out, and so does not depend on `result`.
  verify("the permutation", on_host(to, make_layout(make_shape(c * d, b * a), LayoutRight{})),
         [&](int64_t cd, int64_t ba) { return exactly(from[source(ba % a, ba / a, cd / d, cd % d)]); });
  report_bandwidth("abcd to cdba", from, to, run);
}

}  // namespace

int main() { return run_example(example); }

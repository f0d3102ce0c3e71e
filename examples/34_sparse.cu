// A linear layer with 2:4 sparse weights: prune and compress them once, then check the stored bytes, load and multiply.
// Links weft::gemm.
#include <algorithm>
#include <cstring>
#include <gemm/sparse.hpp>

#include "harness.hpp"

using namespace weft;
using namespace weft::examples;

int main() {
  return run_example([] {
    constexpr int outputs = emulated ? 128 : 4096, inputs = emulated ? 256 : 4096, tokens = emulated ? 10 : 4096;
    std::vector<f16> w(size_t{outputs} * inputs);
    for (size_t i = 0; i < w.size(); ++i) w[i] = static_cast<float>(random_uniform(1, i, -1, 1));

    // Of each four weights, keep the two largest.
    for (size_t i = 0; i < w.size(); i += 4) {
      f16* four[] = {&w[i], &w[i + 1], &w[i + 2], &w[i + 3]};
      std::ranges::sort(four, {}, [](const f16* weight) { return std::abs(float{*weight}); });
      *four[0] = *four[1] = 0.0F;
    }

    // These bytes are what a model file holds.
    const std::vector<std::byte> stored = compress(row_major(w.data(), outputs, inputs));
    std::printf("%.2f bits for each weight\n", 8.0 * static_cast<double>(stored.size()) / outputs / inputs);

    Buffer<std::byte> loaded(std::ssize(stored));
    std::memcpy(loaded.host(), stored.data(), stored.size());
    loaded.upload();
    const SparseMatrix weights = {check_compressed(stored), loaded.device()};

    // y = x W^T has the sparse matrix on the right, so it is computed as its transpose, W x^T.
    Buffer<f16> x(tokens * inputs), y(tokens * outputs);
    x.fill_random(2);
    const auto layer = [&] {
      gemm(weights, row_major(x.device(), tokens, inputs).transposed(),
           row_major(y.device(), tokens, outputs).transposed());
    };
    layer();
    y.download();

    verify(
        "y", on_host(y, make_layout(make_shape(tokens, outputs), make_stride(outputs, 1))),
        [&](int64_t token, int64_t output) {
          DotProduct dot;
          for (int64_t i = 0; i < inputs; ++i) dot.add(float{x[token * inputs + i]}, float{w[output * inputs + i]});
          return expected_in_fp32(dot);
        },
        1 << 12);
    report_rate("2:4 weights, counting the zeros", 2.0 * tokens * outputs * inputs, layer);
  });
}

// A linear layer with 4-bit weights: quantise and pack them once, then check the stored bytes, load and multiply.
// Links weft::gemm.
#include <cstring>
#include <gemm/quantised.hpp>

#include "harness.hpp"

using namespace weft;
using namespace weft::examples;

int main() {
  return run_example([] {
    constexpr int m = 16, k = emulated ? 256 : 4096, n = emulated ? 48 : 4096;
    std::vector<float> trained(size_t{k} * n);
    for (size_t i = 0; i < trained.size(); ++i) trained[i] = static_cast<float>(random_uniform(1, i, -1, 1));

    // These bytes are what a model file holds.
    const std::vector<std::byte> stored =
        pack_weights(quantise(row_major(trained.data(), k, n), {.bits = 4, .group_size = 128, .zero_points = true}));
    std::printf("%.2f bits for each weight\n", 8.0 * static_cast<double>(stored.size()) / k / n);

    Buffer<std::byte> loaded(std::ssize(stored));
    std::memcpy(loaded.host(), stored.data(), stored.size());
    loaded.upload();
    const PackedWeights weights = {check_weights(stored), loaded.device()};

    Buffer<f16> x(m * k), y(m * n);
    x.fill_random(2);
    const auto layer = [&] { gemm(row_major(x.device(), m, k), weights, row_major(y.device(), m, n)); };
    layer();
    y.download();

    const std::vector<float> expanded = dequantise(unpack_weights(stored));
    verify(
        "y", on_host(y, make_layout(make_shape(m, n), make_stride(n, 1))),
        [&](int64_t row, int64_t column) {
          DotProduct dot;
          for (int64_t i = 0; i < k; ++i) dot.add(float{x[row * k + i]}, expanded[i * n + column]);
          return expected_in_fp32(dot);
        },
        1 << 12);
    report_rate("int4 weights", 2.0 * m * n * k, layer);
  });
}

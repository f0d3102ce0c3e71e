// Correlated samples and their covariance. trmm multiplies noise by a triangular factor in place, and syrk forms one
// triangle of X * X' / samples. 11_own_scheduler.cu shows the idea behind them.
// Links weft::gemm.
#include <gemm/triangular.hpp>
#include <vector>

#include "harness.hpp"

using namespace weft;
using namespace weft::examples;

int main() {
  return run_example([] {
    constexpr int n = emulated ? 40 : 4096, samples = emulated ? 64 : 4096;
    Buffer<float> factor(n * n), x(n * samples), covariance(n * n);
    factor.fill_random(1);
    x.fill_random(2);
    const std::vector<float> noise(x.host(), x.host() + x.size());

    const auto data = row_major(x.device(), n, samples);
    trmm(Side::left, Triangle::lower, Diagonal::stored, row_major(factor.device(), n, n), data, data);
    const auto estimate = [&] {
      syrk(Triangle::lower, data, row_major(covariance.device(), n, n), {.alpha = 1.0 / samples});
    };
    estimate();
    x.download();
    covariance.download();

    const auto correlated = [&](int64_t row, int64_t column) {
      DotProduct dot;
      for (int64_t i = 0; i <= row; ++i) dot.add(factor[row * n + i], noise[i * samples + column]);
      return expected_in_fp32(dot);
    };
    const auto lower_triangle = [&](int64_t row, int64_t column) {
      DotProduct dot;
      for (int64_t i = 0; i < samples && column <= row; ++i) dot.add(x[row * samples + i], x[column * samples + i]);
      return expected_in_fp32(dot, 1.0 / samples);
    };
    verify("X", on_host(x, make_layout(make_shape(n, samples), LayoutRight{})), correlated, 1 << 12);
    verify("the covariance", on_host(covariance, make_layout(make_shape(n, n), LayoutRight{})), lower_triangle,
           1 << 12);
    report_rate("syrk", 1.0 * n * n * samples, estimate);
  });
}

// A mixture-of-experts layer: its forward pass and its weights' gradient, each in one launch. The groups' ends stay on
// the device, where a router would write them.
// Links weft::gemm.
#include <gemm/grouped.hpp>

#include "harness.hpp"

using namespace weft;
using namespace weft::examples;

int main() {
  return run_example([] {
    constexpr int experts = 5, tokens = emulated ? 150 : 8192, k = emulated ? 64 : 2048, n = emulated ? 32 : 4096;
    Buffer<bf16> x(tokens * k), w(experts * n * k), y(tokens * n);
    Buffer<float> gradient(experts * k * n);
    x.fill_random(1);
    w.fill_random(2);

    // The second expert gets no token.
    Buffer<std::int32_t> ends(experts);
    const int percentages[] = {13, 13, 61, 62, 100};
    for (int expert = 0; expert < experts; ++expert) ends[expert] = tokens * percentages[expert] / 100;
    ends.upload();

    const auto inputs = row_major(x.device(), tokens, k), outputs = row_major(y.device(), tokens, n);
    const auto forward = [&] {
      grouped_gemm(inputs, column_major(w.device(), k, n).batched(experts), outputs, ragged_m(ends.device(), experts));
    };
    // For the loss |y|^2 / 2, the gradient of y is y itself.
    const auto backward = [&] {
      grouped_gemm(inputs.transposed(), outputs, row_major(gradient.device(), k, n).batched(experts),
                   ragged_k(ends.device(), experts));
    };
    forward();
    backward();
    y.download();
    gradient.download();

    const Tensor host_x = on_host(x, make_layout(make_shape(tokens, k), make_stride(k, 1)));
    const Tensor host_y = on_host(y, make_layout(make_shape(tokens, n), make_stride(n, 1)));
    const Tensor host_w = on_host(w, make_layout(make_shape(k, n, experts)));
    const Tensor host_gradient = on_host(gradient, make_layout(make_shape(k, n, experts), make_stride(n, 1, k * n)));
    verify(
        "y", host_y,
        [&](int token, int column) {
          int expert = 0;
          while (ends[expert] <= token) ++expert;
          DotProduct dot;
          for (int i = 0; i < k; ++i) dot.add(float{host_x(token, i)}, float{host_w(i, column, expert)});
          return expected_in_fp32(dot);
        },
        1 << 13);
    for (int expert = 0; expert < experts; ++expert) {
      verify(
          "the gradient", host_gradient(_, _, expert),
          [&](int row, int column) {
            DotProduct dot;
            for (int token = expert == 0 ? 0 : ends[expert - 1]; token < ends[expert]; ++token)
              dot.add(float{host_x(token, row)}, float{host_y(token, column)});
            return expected_in_fp32(dot);
          },
          1 << 11);
    }
    report_rate("forward", 2.0 * tokens * n * k, forward);
    report_rate("weights' gradient", 2.0 * tokens * n * k, backward);
  });
}

// Work on a product before it is stored: a functor of one's own, a gated pair with fp8 output and its largest
// magnitude, and a precompiled form.
//
// Links weft::gemm.
#include <cuda_fp8.h>

#include <cmath>
#include <gemm/fusion.hpp>

#include "harness.hpp"

using namespace weft;
using namespace weft::examples;

namespace {

struct BiasRelu {
  WEFT_DEVICE float operator()(float x, float bias, float skip) const { return relu(x + bias) + skip; }
};

// The first result goes to D, and the second to the output that also() names.
struct ScaledSwiGlu {
  WEFT_DEVICE auto operator()(float gate, float up, float scale) const {
    const float y = silu(gate) * up;
    return Results{y * scale, y};
  }
};

void example() {
  const int m = emulated ? 130 : 8192, n = emulated ? 288 : 3072, k = emulated ? 72 : 768;
  Buffer<bf16> inputs(m * k), weights(n * k), bias(n), skip(m * n), result(m * n);
  uint64_t seed = 0;
  for (Buffer<bf16>* buffer : {&inputs, &weights, &bias, &skip}) buffer->fill_random(++seed);
  const auto a = row_major(inputs.device(), m, k), d = row_major(result.device(), m, n);
  const auto b = column_major(weights.device(), k, n);
  const double flops = 2.0 * m * n * k;
  const auto product = [&](int64_t row, int64_t column) {
    DotProduct dot;
    for (int i = 0; i < k; ++i)
      dot.add(static_cast<float>(inputs[row * k + i]), static_cast<float>(weights[column * k + i]));
    return expected_in_fp32(dot);
  };
  const auto rows_of = [&](int length) { return make_layout(make_shape(m, length), make_stride(length, _1{})); };
  const auto run = [&](const char* name, auto call) {
    call();
    result.download();
    verify(
        name, on_host(result, rows_of(n)),
        [&](int64_t row, int64_t column) {
          const auto [x, slack] = product(row, column);
          const double y =
              std::fmax(x + static_cast<float>(bias[column]), 0) + static_cast<float>(skip[row * n + column]);
          return Expected{y, slack + 1e-5};
        },
        1 << 14);
    report_rate(name, flops, call);
    result.fill(bf16{0.0F});
  };

  run("a functor", [&] { gemm(a, b, d, fuse(BiasRelu{}, per_column(bias.device()), row_major(skip.device(), m, n))); });
  run("the same, precompiled", [&] {
    fused_gemm(a, b, d,
               {.bias = per_column(bias.device()),
                .activation = Activation::relu,
                .residual = row_major(skip.device(), m, n)});
  });

  // B's columns are gate, up, gate, up... A reduction needs workspace; without one, each call allocates it.
  Buffer<e4m3> narrow(m * n / 2);
  Buffer<float> scale(1), largest(1), workspace(1 << 16);
  scale.fill(0.25F);
  const auto swiglu = [&] {
    gemm(a, b, row_major(narrow.device(), m, n / 2),
         fuse_pairs(ScaledSwiGlu{}, scalar(scale.device())).also(abs_max_per<Per::matrix>(largest.device())),
         {.workspace = {workspace.device(), workspace.bytes()}});
  };
  swiglu();
  narrow.download();
  largest.download();
  verify(
      "SwiGLU", on_host(narrow, rows_of(n / 2)),
      [&](int64_t row, int64_t column) {
        const Expected gate = product(row, 2 * column), up = product(row, 2 * column + 1);
        const double y = gate.value / (1 + std::exp(-gate.value)) * up.value;
        const double slack =
            2 * (gate.slack * std::fabs(up.value) + up.slack * std::fabs(gate.value)) + 1e-5 * std::fabs(y);
        if (std::fabs(y) > largest[0] + slack) throw Error("%g is more than the largest magnitude, %g", y, largest[0]);
        return Expected{y * scale[0], slack};
      },
      1 << 14);
  report_rate("SwiGLU to fp8", flops, swiglu);
  std::printf("its largest magnitude is %.2f\n", largest[0]);
}

}  // namespace

int main() { return run_example(example); }

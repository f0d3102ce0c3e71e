// A convolutional layer: bias and ReLU by a precompiled kernel, then a functor of one's own, then the two gradients.
// Links weft::gemm.
#include <gemm/conv_fusion.hpp>

#include "harness.hpp"

using namespace weft;
using namespace weft::examples;

namespace {

constexpr int n = emulated ? 2 : 128, side = emulated ? 6 : 28, c = emulated ? 8 : 128, k = emulated ? 16 : 128;
constexpr int pixels = n * side * side;

// A batch norm folded into a scale and a shift for each channel, then a leaky ReLU.
struct NormLeaky {
  WEFT_DEVICE float operator()(float sum, float scale, float shift) const {
    const float x = sum * scale + shift;
    return x > 0 ? x : 0.125F * x;
  }
};

// The pixel that lies a tap away, or -1 in the padding.
int64_t moved(int64_t pixel, int64_t tap) {
  const int64_t h = pixel / side % side + tap / 3 - 1, w = pixel % side + tap % 3 - 1;
  return h < 0 || h >= side || w < 0 || w >= side ? -1 : (pixel / side / side * side + h) * side + w;
}

float at(const Buffer<f16>& tensor, int width, int64_t row, int64_t column) {
  return row < 0 ? 0.0F : float{tensor[row * width + column]};
}

template <class T, class Function>
void check(const char* what, Buffer<T>& result, int rows, int columns, Function expected) {
  result.download();
  verify(what, on_host(result, make_layout(make_shape(rows, columns), make_stride(columns, 1))), expected, 1 << 9);
}

}  // namespace

int main() {
  return run_example([] {
    const Convolution conv = {.n = n, .input = {side, side}, .c = c, .k = k, .filter = {3, 3}, .padding = 1};
    Buffer<f16> x(pixels * c), w(k * 9 * c), y(pixels * k), dx(pixels * c);
    Buffer<float> scale(k), shift(k), dw(k * 9 * c);
    x.fill_random(1);
    w.fill_random(2);
    scale.fill_random(3);
    shift.fill_random(4);
    const auto inputs = conv.x(x.device()), filters = conv.w(w.device()), outputs = conv.y(y.device());

    const auto check_forward = [&](const char* what, bool scaled, double slope) {
      check(what, y, pixels, k, [&](int64_t pixel, int64_t filter) {
        DotProduct dot;
        for (int i = 0; i < 9 * c; ++i)
          dot.add(at(x, c, moved(pixel, i / c), i % c) * (scaled ? scale[filter] : 1), at(w, 9 * c, filter, i));
        dot.add(shift[filter], 1.0F);
        Expected expected = expected_in_fp32(dot);
        if (expected.value < 0) expected.value *= slope;
        return expected;
      });
    };

    const auto bias_relu = [&] {
      fused_conv(conv, inputs, filters, outputs, {.bias = per_column(shift.device()), .activation = Activation::relu});
    };
    bias_relu();
    check_forward("bias and ReLU", false, 0);

    const auto own = [&] {
      conv_forward(conv, inputs, filters, outputs,
                   fuse(NormLeaky{}, per_column(scale.device()), per_column(shift.device())));
    };
    own();
    check_forward("the functor", true, 0.125);

    // y stands in for its own gradient.
    const auto data = [&] { conv_backward_data(conv, outputs, filters, conv.x(dx.device())); };
    data();
    check("dx", dx, pixels, c, [&](int64_t pixel, int64_t channel) {
      DotProduct dot;
      for (int i = 0; i < 9 * k; ++i) dot.add(at(y, k, moved(pixel, 8 - i % 9), i / 9), at(w, c, i, channel));
      return expected_in_fp32(dot);
    });
    const auto weights = [&] { conv_backward_weights(conv, inputs, outputs, conv.w(dw.device())); };
    weights();
    check("dw", dw, k, 9 * c, [&](int64_t filter, int64_t i) {
      DotProduct dot;
      for (int pixel = 0; pixel < pixels; ++pixel)
        dot.add(at(y, k, pixel, filter), at(x, c, moved(pixel, i / c), i % c));
      return expected_in_fp32(dot);
    });

    constexpr double flops = 2.0 * pixels * k * 9 * c;
    report_rate("bias and ReLU", flops, bias_relu);
    report_rate("the functor", flops, own);
    report_rate("the data gradient", flops, data);
    report_rate("the weight gradient", flops, weights);
  });
}

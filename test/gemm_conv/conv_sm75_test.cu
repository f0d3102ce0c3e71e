// Without cp.async, the gather passes through registers.
#include <gtest/gtest.h>
#include <gemm/conv_fusion.hpp>
#include <support/device.hpp>

namespace weft::test {
namespace {

struct Negate {
  WEFT_DEVICE float operator()(float sum) const { return -sum; }
};

TEST(Families, Convolution) {
  constexpr int length = 40, taps = 3, k = 5;
  for (const int c : {3, 40}) {
    const Convolution conv = {1, {1, length}, c, k, {1, taps}, 1, {0, 1}};
    Buffer<f16> x = counting_buffer<f16>(int64_t{length} * c), w(int64_t{k} * taps * c);
    Buffer<float> y(int64_t{length} * k);
    for (int i = 0; i < w.size(); ++i) w[i] = f16(static_cast<float>(i % 7));
    w.upload();
    conv_forward<Config{.mainloop = Mainloop::multistage, .tile = {32, 32}}>(
        conv, conv.x(x.device()), conv.w(w.device()), conv.y(y.device()), fuse(Negate{}));
    std::vector<float> wanted(y.size());
    for (int i = 0; i < y.size(); ++i) {
      for (int j = 0; j < taps * c; ++j) {
        const int at = (i / k - 1) * c + j;
        if (at >= 0 && at < x.size()) wanted[i] -= float{x[at]} * float{w[i % k * taps * c + j]};
      }
    }
    EXPECT_EQ(downloaded(y), wanted);
  }
}

}  // namespace
}  // namespace weft::test

// Convolutions with a functor, from the headers.
#include <gemm/conv_fusion.hpp>
#include <support/device.hpp>
#include <support/errors.hpp>

#include "conv_case.hpp"

namespace weft::test {
namespace {

template <class T>
Matrix<T, Order::row> typed(const GuardedMatrix& x) {
  const AnyMatrix& view = x.view();
  return {view.data, view.rows, view.columns, view.ld};
}

struct Scale {
  WEFT_DEVICE float operator()(float sum, float scale) const { return sum * scale; }
};

TEST(ConvFunctor, RequantisesEachChannel) {
  if (capability() < 80) GTEST_SKIP() << "s8 needs sm_80";
  const Convolution conv = {2, {9, 7}, 19, 21, 3, 2, 1, {1, 2}};
  ConvRun run({.conv = conv, .input = Type::s8});
  Buffer<float> scales = counting_buffer<float>(conv.k);
  conv_forward<Config{.mainloop = Mainloop::multistage, .tile = {32, 32}}>(
      conv, typed<s8>(run.a), typed<s8>(run.b), typed<s8>(run.d), fuse(Scale{}, per_column(scales.device())));
  EXPECT_TRUE(run.verify([&](double sum, int64_t /*row*/, int64_t column) { return sum * scales[column]; }));
}

struct ReluGradient {
  WEFT_DEVICE auto operator()(float sum, float x) const { return Results{x > 0 ? sum : 0.0F, x > 0 ? sum : 0.0F}; }
};

TEST(ConvFunctor, MasksTheDataGradientAndSumsItsChannels) {
  if (capability() < 80) GTEST_SKIP() << "bf16 needs sm_80";
  for (const int k : {5, 16}) {
    const Convolution conv = {3, {9, 7}, 24, k, {3, 2}, 1, 1};
    ConvRun run({.conv = conv, .kind = ConvKind::backward_data});
    GuardedMatrix x(Type::bf16, conv.input_pixels(), conv.c);
    fill_small_integers(x, 5);
    x.upload();
    Buffer<float> sums(conv.c);
    const auto launch = [&] {
      conv_backward_data(conv, typed<bf16>(run.a), typed<bf16>(run.b), typed<bf16>(run.d),
                         fuse(ReluGradient{}, typed<bf16>(x)).also(sum_per<Per::column>(sums.device())));
    };
    launch();
    std::vector<float> wanted(conv.c);
    EXPECT_TRUE(run.verify([&](double sum, int64_t row, int64_t column) {
      if (x.get(row, column) <= 0) return 0.0;
      wanted[column] += static_cast<float>(sum);
      return sum;
    }));
    EXPECT_EQ(downloaded(sums), wanted);
  }
  const Convolution strided = {1, 4, 8, 8, 2, 2};
  const ConvRun run({.conv = strided, .kind = ConvKind::backward_data});
  Buffer<float> sums(8);
  const auto launch = [&] {
    conv_backward_data(strided, typed<bf16>(run.a), typed<bf16>(run.b), typed<bf16>(run.d),
                       fuse(ReluGradient{}, typed<bf16>(run.d)).also(sum_per<Per::column>(sums.device())));
  };
  EXPECT_THAT(launch, refused_with("every stride must be 1"));
}

}  // namespace
}  // namespace weft::test

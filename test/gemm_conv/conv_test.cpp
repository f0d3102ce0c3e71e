// The precompiled convolutions against a plain reference.
#include <cmath>
#include <random>
#include <support/device.hpp>
#include <support/errors.hpp>

#include "conv_case.hpp"

namespace weft::test {
namespace {

constexpr Convolution small = {.n = 2, .input = {6, 5}, .c = 8, .k = 16, .filter = 3, .padding = 1};

class ConvOfKind : public testing::TestWithParam<ConvKind> {
 protected:
  static ConvCase of(ConvCase test) {
    test.kind = GetParam();
    return test;
  }
};

TEST_P(ConvOfKind, EveryKernel) {
  const Convolution conv = {
      .n = emulated ? 3 : 24, .input = {10, 9}, .c = 64, .k = 72, .filter = {2, 3}, .padding = {0, 1}};
  EXPECT_TRUE(every_kernel_convolves(of({.conv = conv, .max_sms = emulated ? 2 : 6}), capability() == 90 ? 4 : 1));
  EXPECT_TRUE(every_kernel_convolves(of({.conv = small, .input = Type::f16, .alpha = 0.5, .beta = 2})));
}

TEST_P(ConvOfKind, StridesPaddingAndDilation) {
  const Convolution convs[] = {
      {2, {9, 8}, 8, 8, 3, 2, 1},
      {1, {7, 12}, 16, 8, {3, 2}, {2, 4}, {4, 0}, {3, 2}},
      {2, {6, 7}, 8, 8, 1, 2},                       // phases with no taps
      {1, {3, 4}, 8, 8, 2, {11, 9}, 5},              // beyond TMA's steps
      {1, {2, 300}, 8, 8, {1, 2}, 1, {0, 130}, 260}  // and its corners
  };
  for (const Convolution& conv : convs)
    EXPECT_TRUE(every_kernel_convolves(of({.conv = conv, .output = Type::f32, .beta = 1})));
}

// Each block has several tiles, and takes each phase.
TEST(Conv, PhasesOfAPersistentKernel) {
  for (const Spatial filter : {Spatial(3, 2), Spatial(1, 1)}) {
    const Convolution conv = {emulated ? 5 : 50, {21, 19}, 72, 8, filter, 2, {1, 0}};
    EXPECT_TRUE(every_kernel_convolves({.conv = conv, .kind = ConvKind::backward_data, .alpha = 2, .max_sms = 5},
                                       capability() == 90 ? 3 : 1));
  }
}

TEST_P(ConvOfKind, ThreeDimensions) {
  EXPECT_TRUE(every_kernel_convolves(of({.conv = {2, {4, 5, 3}, 8, 8, {3, 1, 2}, 1, {1, 0, 1}}})));
  EXPECT_TRUE(
      every_kernel_convolves(of({.conv = {1, {7, 4, 5}, 8, 8, 2, {2, 1, 3}, 1, {3, 2, 1}}, .output = Type::f32})));
}

TEST_P(ConvOfKind, AnyChannelsAndAlignment) {
  for (const bool workspace : {true, false}) {
    EXPECT_TRUE(
        every_kernel_convolves(of({.conv = {1, {9, 14}, 3, 10, {2, 7}, 2, 3}, .beta = 1, .workspace = workspace})));
    EXPECT_TRUE(convolves(of({.conv = {1, 5, 67, 1, 2}, .workspace = workspace})));
    EXPECT_TRUE(convolves(of({.conv = small, .images = {.padding = 3, .offset = 1}, .workspace = workspace})));
  }
  EXPECT_TRUE(every_kernel_convolves(of({.conv = {1, 6, 13, 5, 2}, .images = {.alignment = 8}})));
}

// With so many tiles for each block, it pays to copy the filter out to whole tiles.
TEST(Conv, AFilledFilter) {
  if (capability() != 90) GTEST_SKIP() << "only TMA is slow at edges";
  for (const ConvKind kind : {ConvKind::forward, ConvKind::backward_data}) {
    ConvRun run({.conv = {4, 16, 72, 72, {3, 1}}, .kind = kind, .kernel = "wgmma_128x160x64", .max_sms = 1});
    EXPECT_GT(run.plan().workspace_bytes, 0);
    run.launch();
    EXPECT_TRUE(run.verify());
  }
}

TEST_P(ConvOfKind, PointwiseIsAGemm) {
  EXPECT_TRUE(convolves(of({.conv = {2, {5, 7}, 24, 9}, .images = {.padding = 8}, .beta = -1})));
}

TEST_P(ConvOfKind, SplitK) {
  for (const int pieces : {2, 3})
    EXPECT_TRUE(every_kernel_convolves(of({.conv = {2, {9, 10}, 8, 8, {3, 1}, 1, 1}, .beta = 1, .split_k = pieces})));
}

TEST_P(ConvOfKind, EmptyTensorsAndAlphaZero) {
  for (const Convolution& conv : {Convolution{0, 4, 8, 8, 3}, {2, 4, 0, 8, 3}, {2, 4, 8, 0, 3}})
    EXPECT_TRUE(convolves(of({.conv = conv, .beta = 2})));
  EXPECT_TRUE(convolves(of({.conv = small, .alpha = 0, .beta = 2})));
}

Convolution random_convolution(std::mt19937& random) {
  const int scale = emulated ? 1 : 3;
  const auto draw = [&](int least, int most) { return least + static_cast<int>(random() % (most - least + 1)); };
  const bool deep = draw(0, 3) == 0;
  const auto spatial = [&](int least, int most, int most_if_deep) {
    const int limit = deep ? most_if_deep : most, d = draw(least, limit), h = draw(least, limit),
              w = draw(least, limit);
    return deep ? Spatial(d, h, w) : Spatial(h, w);
  };
  const auto steps = [&] { return draw(0, 1) == 0 ? 1 : spatial(1, 3, 3); };
  const auto channels = [&] {
    return draw(0, 1) == 0 ? 8 * draw(1, 2 * scale * scale) : draw(1, draw(1, 16 * scale * scale));
  };
  while (true) {
    const Convolution conv = {draw(1, 2 * scale),
                              spatial(1, 8 * scale, 3 * scale),
                              channels(),
                              channels(),
                              spatial(1, 2 + scale, 3),
                              steps(),
                              spatial(0, 3, 1),
                              steps()};
    const auto fits = [&](int i) { return conv.axis(i).reach() <= conv.axis(i).input + 2 * conv.axis(i).padding; };
    if (fits(0) && fits(1) && fits(2)) return conv;
  }
}

TEST_P(ConvOfKind, RandomGeometry) {
  std::mt19937 random(static_cast<int>(GetParam()));
  for (int i = 0; i < (emulated ? 12 : 150); ++i) {
    ConvCase test = of({.conv = random_convolution(random),
                        .input = i % 2 == 0 ? Type::f16 : Type::bf16,
                        .beta = i % 3 == 0 ? 1.0 : 0.0});
    if (i % 5 == 0) test.output = Type::f32;
    EXPECT_TRUE(emulated ? convolves(test) : every_kernel_convolves(test));
  }
}

INSTANTIATE_TEST_SUITE_P(Conv, ConvOfKind, testing::ValuesIn(conv_kinds),
                         [](const auto& kind) { return name_of(kind.param); });

TEST(Conv, Integers) {
  EXPECT_TRUE(
      every_kernel_convolves({.conv = {2, 9, 144, 24, 2, 1, 1}, .input = Type::s8, .output = Type::s32, .beta = 1}));
  for (const bool workspace : {true, false})
    EXPECT_TRUE(every_kernel_convolves(
        {.conv = {1, 12, 3, 5, 5, 2, 2}, .input = Type::s8, .alpha = 3, .workspace = workspace}));
}

TEST(Conv, ACWithOneRowIsABiasAndScalarsMayBeOnTheDevice) {
  for (const ConvKind kind : {ConvKind::forward, ConvKind::backward_data}) {
    ConvRun run({.conv = {2, 7, 8, 8, 3, 2}, .kind = kind});
    GuardedMatrix bias(Type::bf16, 1, 8);
    fill_small_integers(bias, 3);
    bias.upload();
    const Buffer<float> scalars = counting_buffer<float>(3);
    run.options.alpha = on_device(scalars.device() + 1);
    run.options.beta = on_device(scalars.device() + 2);
    run.options.c = {bias.view().data, Type::bf16, Order::row, run.d.view().rows, 8, 0};
    run.launch();
    EXPECT_TRUE(
        run.verify([&](double sum, int64_t /*row*/, int64_t column) { return 2 * sum + 3 * bias.get(0, column); }));
  }
}

// Neither the padding of channels, nor a phase's missing taps, may multiply it by zero.
TEST(Conv, ANanReachesOnlyTheResultsThatReadIt) {
  for (const ConvKind kind : {ConvKind::forward, ConvKind::backward_data}) {
    for (const int c : {3, 8}) {
      ConvRun run({.conv = {1, {5, 20}, c, c, {3, 7}, 2, {1, 3}}, .kind = kind});
      run.a.set(25, 1, NAN);
      run.upload();
      run.launch();
      EXPECT_TRUE(run.verify());
      EXPECT_GT(run.d.count_nan(), 0);
    }
  }
}

double activated(Activation activation, double x) {
  switch (activation) {
    case Activation::relu: return std::max(x, 0.0);
    case Activation::gelu: return x * std::erfc(-x / std::sqrt(2)) / 2;
    case Activation::gelu_tanh: return x * (1 + std::tanh(std::sqrt(2 / M_PI) * (x + 0.044715 * x * x * x))) / 2;
    case Activation::silu: return x / (1 + std::exp(-x));
    default: return x;
  }
}

testing::AssertionResult fuses(const ConvCase& test, Activation activation, Type bias_type, bool has_residual) {
  ConvRun run(test);
  GuardedMatrix bias(bias_type, 1, test.conv.k), residual(test.output, run.d.view().rows, test.conv.k);
  for (GuardedMatrix* x : {&bias, &residual}) {
    fill_small_integers(*x, 3);
    x->upload();
  }
  fused_conv(test.conv, run.a.view(), run.b.view(), run.d.view(),
             {{bias.view().data, bias_type}, has_residual ? residual.view() : AnyMatrix{}, activation}, run.options);
  const auto finish = [&](double sum, int64_t row, int64_t column) {
    return activated(activation, sum + bias.get(0, column) + (has_residual ? residual.get(row, column) : 0));
  };
  return run.verify(finish, activation > Activation::relu ? 0x1p-7 : 0);
}

TEST(Conv, FusesBiasResidualAndActivation) {
  for (const std::string_view name : conv_kernels()) {
    if (!name.starts_with("fused") || (name.find("wgmma") != name.npos && capability() != 90)) continue;
    const bool one_tile = name.find("one_tile") != name.npos;
    const char* const kernel = name.data();  // NOLINT(bugprone-suspicious-stringview-data-usage): from a C string.
    EXPECT_TRUE(fuses(
        {.conv = {6, 10, 8, 72, 2, 1, 1}, .kernel = kernel, .split_k = one_tile ? 2 : 0, .max_sms = one_tile ? 0 : 1},
        Activation::relu, Type::bf16, true));
    EXPECT_TRUE(fuses({.conv = {1, 9, 3, 5, 5, 2, 2}, .input = Type::f16, .kernel = kernel}, Activation::none,
                      Type::f32, false));
    EXPECT_TRUE(fuses({.conv = small, .alpha = 0, .kernel = kernel}, Activation::relu, Type::f32, true));
  }
  for (const Activation activation : {Activation::gelu, Activation::gelu_tanh, Activation::silu})
    EXPECT_TRUE(fuses({.conv = small, .alpha = 0.0625}, activation, Type::f32, true));
  for (const bool has_residual : {false, true})
    EXPECT_TRUE(fuses({.conv = {2, 5, 16, 8}}, Activation::relu, Type::bf16, has_residual));
}

TEST(Conv, ImpossibleGeometryIsRefusedByName) {
  const ConvRun run({small});
  const auto with = [&](auto Convolution::* parameter, std::remove_cvref_t<decltype(small.*parameter)> value) {
    Convolution conv = small;
    conv.*parameter = value;
    return [&, conv] { conv_forward(conv, run.a.view(), run.b.view(), run.d.view()); };
  };
  EXPECT_THAT(with(&Convolution::n, -1), refused_with("conv_forward: n = -1"));
  EXPECT_THAT(with(&Convolution::stride, {1, 0}), refused_with("stride.w = 0"));
  EXPECT_THAT(with(&Convolution::padding, {-1, 0}), refused_with("padding.h = -1"));
  EXPECT_THAT(with(&Convolution::dilation, 4), refused_with("dilation.w = 4", "spans 9", "input.w = 5"));
  EXPECT_THAT(with(&Convolution::filter, {3, 3, 3}), refused_with("filter has 3 numbers"));
  EXPECT_THAT(with(&Convolution::input, 1 << 16), refused_with("input's pixels", "limit"));
  EXPECT_THAT(with(&Convolution::c, 9), refused_with("x is 60 x 8", "60 x 9"));
  EXPECT_THAT(with(&Convolution::stride, 2), refused_with("y is 60 x 16", "18 x 16"));
  EXPECT_TRUE(run.d.device_matches_host());
}

TEST(Conv, BadOperandsAreRefusedByName) {
  const ConvRun run({small});
  const AnyMatrix x = run.a.view(), w = run.b.view(), y = run.d.view();
  const auto changed = [](AnyMatrix matrix, auto AnyMatrix::* field, auto value) {
    matrix.*field = value;
    return matrix;
  };
  const auto forward = [](AnyMatrix a, AnyMatrix b, AnyMatrix d, GemmOptions options = {}) {
    return [=] { conv_forward(small, a, b, d, options); };
  };
  const std::vector<float> host(1000);
  EXPECT_THAT(forward(changed(x, &AnyMatrix::data, nullptr), w, y), refused_with("x is a null pointer"));
  EXPECT_THAT(forward(x, changed(w, &AnyMatrix::data, host.data()), y), refused_with("w at", "host memory"));
  EXPECT_THAT(forward(x, changed(w, &AnyMatrix::ld, 80), y), refused_with("w must be dense"));
  EXPECT_THAT(forward(x, changed(w, &AnyMatrix::type, Type::f16), y), refused_with("x bf16, w f16, y bf16"));
  EXPECT_THAT(forward(changed(x, &AnyMatrix::data, y.data), w, y), refused_with("y overlaps x"));
  EXPECT_THAT(forward(x, w, changed(y, &AnyMatrix::read_only, true)),
              refused_with("y was made from a pointer to const"));
  EXPECT_THAT(forward(x, w, y, {.kernel = "fastest"}), refused_with("no kernel named fastest"));
  EXPECT_THAT(forward(x, w, y, {.split_k = 1000}), refused_with("split_k = 1000"));
  EXPECT_THAT([&] { fused_conv(small, x, w, y, {.bias = per_row(host.data())}); },
              refused_with("bias must be per_column"));
  const ConvRun integers({.conv = small, .kind = ConvKind::backward_data, .input = Type::s8});
  EXPECT_THAT([&] { integers.launch(); }, refused_with("conv_backward_data", "dy s8"));
  const ConvRun deep({.conv = {1, 2, 1 << 15, 1, 2}, .input = Type::s8});
  EXPECT_THAT([&] { deep.launch(); }, refused_with("131072", "exact"));
  EXPECT_TRUE(run.d.device_matches_host());
}

}  // namespace
}  // namespace weft::test

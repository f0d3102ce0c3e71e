// Integers and fp8: exact sums, rounding, saturation and scales.
#include <cmath>
#include <gemm/accuracy.hpp>
#include <support/device.hpp>

#include "harness.hpp"

namespace weft::test {
namespace {

// With A all `a` and B all `b`, every element of D must be `expected`, whichever family of kernels runs.
void expect_uniform_product(Case test, double a, double b, double expected) {
  std::vector<const char*> kernels = kernels_for({test.input, test.output, test.precision, test.input_b});
  kernels.push_back(nullptr);
  test.fit_alpha = false;
  for (const char* kernel : kernels) {
    test.kernel = kernel;
    Problem problem(test);
    problem.a.fill(a);
    problem.b.fill(b);
    problem.run();
    EXPECT_EQ(problem.d.count_other_than(expected), 0) << problem.d.get(0, 0) << " is not " << expected << '\n'
                                                       << test << '\n'
                                                       << problem.plan().description;
  }
}

TEST(Integers, AreExactBeyondTheReachOfAFloat) {
  expect_uniform_product({.m = 9, .n = 5, .k = 259, .input = Type::u8, .output = Type::s32}, 255, 255, 16841475);
}

TEST(Integers, AreExactWhereTheSumOutgrows32Bits) {
  const auto product = [](Type type, int64_t k, double value, double alpha, bool workspace) {
    Problem problem(
        {.m = 2, .n = 3, .k = k, .input = type, .output = Type::s32, .alpha = alpha, .workspace = workspace});
    problem.a.fill(value);
    problem.b.fill(value);
    problem.run();
    return problem.d.get(1, 2);
  };
  for (const bool workspace : {true, false}) {
    EXPECT_EQ(product(Type::u8, 33026, 255, 0.5, workspace), 1073757825);
    EXPECT_EQ(product(Type::u8, 33026, 255, 1, workspace), INT32_MAX);
  }
  EXPECT_EQ(product(Type::s8, 131072, -128, -1, true), INT32_MIN);
}

TEST(Integers, SaturateToTheirOwnRange) {
  struct Range {
    Type type;
    double low, high;
  };
  for (const auto [type, low, high] : {Range{Type::s8, -128, 127},
                                       {Type::u8, 0, 255},
                                       {Type::s4, -8, 7},
                                       {Type::u4, 0, 15},
                                       {Type::s32, INT32_MIN, INT32_MAX}}) {
    const Case test = {
        .m = 3, .n = 17, .k = 32, .input = Type::s8, .output = type, .alpha = type == Type::s32 ? 1e6 : 1};
    expect_uniform_product(test, 100, 100, high);
    expect_uniform_product(test, 100, -100, low);
  }
}

TEST(Integers, RoundHalvesToEven) {
  const Case test = {.m = 2, .n = 16, .k = 1, .input = Type::s4, .output = Type::s8, .alpha = 0.5};
  expect_uniform_product(test, 5, 1, 2);
  expect_uniform_product(test, 7, 1, 4);
  expect_uniform_product(test, -5, 1, -2);
}

TEST(Integers, AddAnyS32ExactlyToC) {
  for (const char* kernel : kernels_for({Type::s8, Type::s32})) {
    Problem problem({.m = 9, .n = 20, .k = 32, .input = Type::s8, .output = Type::s32, .beta = 1, .kernel = kernel});
    problem.d.fill_random(1, INT32_MIN, INT32_MAX);
    problem.d.set(0, 0, INT32_MAX);
    problem.d.set(0, 1, INT32_MIN);
    problem.upload();
    problem.launch();
    EXPECT_TRUE(problem.verify());
  }
}

// Aligned lines are widened 16 numbers at a time, and the last of these are fewer.
TEST(Integers, OfFourBitsAreWidenedToTheEndOfALine) {
  const char* const kernel = kernels_for({Type::s4, Type::s32}).back();
  for (const Order order_of_b : orders) {
    EXPECT_TRUE(computes({.m = 5,
                          .n = 19,
                          .k = 75,
                          .batch_count = 2,
                          .input = Type::s4,
                          .output = Type::s32,
                          .input_b = Type::u4,
                          .a = {.alignment = well_aligned},
                          .b = {.order = order_of_b, .alignment = well_aligned},
                          .kernel = kernel}));
  }
}

// The wgmma kernels of one Math, without their variants, if this GPU runs them.
std::vector<const KernelInfo*> wgmma_kernels(Math math) {
  std::vector<const KernelInfo*> found;
  for (int i = 0; i < gemm_kernel_count(); ++i) {
    const KernelInfo& kernel = gemm_kernel(i);
    const std::string_view name = kernel.name;
    if (kernel.math == math && kernel.min_sm == 90 && capability() == 90 && kernel.cluster == 1 &&
        name.find("streamk") == std::string_view::npos) {
      found.push_back(&kernel);
    }
  }
  return found;
}

bool is_persistent(const KernelInfo& kernel) {
  return std::string_view(kernel.name).find("persistent") != std::string_view::npos;
}

// One block takes both tiles, and the second is long enough for pauses between the pieces of the first.
TEST(Integers, LeaveWhileTheNextTileMultiplies) {
  for (const KernelInfo* kernel : wgmma_kernels(Math::int8)) {
    if (!is_persistent(*kernel)) continue;
    EXPECT_TRUE(computes({.m = 20,
                          .n = kernel->tile.n + 8,
                          .k = 13 * 128,
                          .input = Type::s8,
                          .output = Type::s32,
                          .max_sms = 1,
                          .kernel = kernel->name,
                          .split_k = 1}));
  }
}

// Scales are loaded 4 or 16 blocks at a time. Those of one side here do not change along k.
TEST(Fp8, BlockScalesOutlastTheirFirstLoads) {
  for (const KernelInfo* kernel : wgmma_kernels(Math::fp8)) {
    const bool persistent = is_persistent(*kernel), narrow = kernel->tile.n <= 32;
    EXPECT_TRUE(computes({.m = 20,
                          .n = persistent ? kernel->tile.n + 8 : 16,
                          .k = (persistent ? 7 : 19) * 128 - 16,
                          .input = Type::e4m3,
                          .output = Type::bf16,
                          .scale_a = Scaling{Span::one, true},
                          .scale_b = Scaling{narrow ? Span::one : Span::block, kernel->tile.n != 128},
                          .max_sms = persistent ? 1 : 0,
                          .kernel = kernel->name,
                          .split_k = 1}));
  }
}

TEST(Fp8, OutputSaturates) {
  for (const double sign : {1, -1}) {
    expect_uniform_product({.m = 3, .n = 17, .k = 32, .input = Type::e4m3}, 448, sign, sign * 448);
    expect_uniform_product({.m = 3, .n = 17, .k = 32, .input = Type::e4m3, .output = Type::e5m2}, 448, sign * 448,
                           sign * 57344);
  }
}

// Beside 448 * 448, the tensor cores' own sum has no room for 7.5.
TEST(Fp8, SumsArePromotedEvery128) {
  constexpr int k = 512;
  for (const char* kernel : kernels_for({Type::e4m3, Type::f32})) {
    Problem problem({.m = 1, .n = 1, .k = k, .input = Type::e4m3, .output = Type::f32, .kernel = kernel, .split_k = 1});
    for (int i = 0; i < k; ++i) {
      problem.a.set(0, i, i == 0 ? 448 : i < 128 ? 0 : 7.5);
      problem.b.set(i, 0, i == 0 ? 448 : 1);
    }
    problem.run();
    EXPECT_EQ(problem.d.get(0, 0), 448 * 448 + 7.5 * (k - 128)) << kernel;
  }
}

class Scales : public testing::TestWithParam<int> {
 protected:
  // The six kinds, and then none.
  static std::optional<Scaling> kind(int index, Order order) {
    if (index == 6) return {};
    return Scaling{static_cast<Span>(index % 3), index >= 3, {.order = order, .padding = index % 2}};
  }
};

TEST_P(Scales, OfEveryKindOnEachSide) {
  for (int other = 0; other < 7; ++other) {
    const Mix mix = {Type::e4m3, Type::f32, (GetParam() + other) % 3 == 0 ? Precision::fast : Precision::standard};
    Case test = Case{.m = 131,
                     .n = 133,
                     .k = 137,
                     .d = {orders[other % 2]},
                     .scale_a = kind(GetParam(), orders[other / 2 % 2]),
                     .scale_b = kind(other, orders[GetParam() % 2])}
                    .in(mix);
    // The kernel with fast accumulation cannot be named for scales that change along k.
    const bool in_blocks = (test.scale_a && test.scale_a->blocks_of_k) || (test.scale_b && test.scale_b->blocks_of_k);
    EXPECT_TRUE(emulated || (in_blocks && mix.precision == Precision::fast) ? computes(test)
                                                                            : every_family_computes(test));
  }
}

TEST_P(Scales, InABatchAndAcrossASplit) {
  Case test = {.m = 5,
               .n = 9,
               .k = 520,
               .batch_count = 2,
               .input = Type::e4m3,
               .output = Type::f32,
               .scale_a = kind(GetParam(), Order::row),
               .scale_b = kind(GetParam(), Order::row),
               .beta = 1};
  EXPECT_TRUE(every_family_computes(test));
  test.split_k = 3;
  EXPECT_TRUE(computes(test));
}

INSTANTIATE_TEST_SUITE_P(Fp8, Scales, testing::Range(0, 7));

}  // namespace
}  // namespace weft::test

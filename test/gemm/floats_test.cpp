// f32, which is multiplied as 16-bit parts but must behave as FMA does, and complex numbers.
#include <bit>
#include <cfloat>
#include <cmath>
#include <gemm/accuracy.hpp>
#include <support/device.hpp>

#include "harness.hpp"

namespace weft::test {
namespace {

constexpr Mix floats = {Type::f32, Type::f32};

TEST(Floats, AllOnesGive4097) {
  for (const Precision precision : {Precision::standard, Precision::strict, Precision::fast, Precision::tf32}) {
    const Mix mix = {Type::f32, Type::f32, precision};
    Problem problem(Case{.m = emulated ? 8 : 3840,
                         .n = emulated ? 8 : 4096,
                         .k = 4096,
                         .b = {Order::row},
                         .alpha = 0,
                         .kernel = emulated ? kernels_for(mix).back() : nullptr}
                        .in(mix));
    problem.options.alpha = problem.options.beta = 1;
    for (GuardedMatrix* matrix : {&problem.a, &problem.b, &problem.d}) matrix->fill(1);
    problem.run();
    EXPECT_EQ(problem.d.count_other_than(4097), 0) << problem.plan().description;
  }
}

TEST(Floats, AreNotRoundedToTf32) {
  std::vector<const char*> kernels = kernels_for(floats);
  kernels.push_back(nullptr);
  for (const char* kernel : kernels) {
    Problem problem({.input = Type::f32, .kernel = kernel});
    problem.a.fill(1024.5);
    problem.b.fill(1);
    problem.run();
    EXPECT_EQ(problem.d.get(0, 0), 1024.5) << problem.plan().description;
  }
}

// Every finite bit pattern is as likely as any other. The first column has the extremes.
float any_float(int row, int column) {
  constexpr float extremes[] = {
      FLT_MAX, -FLT_MAX, FLT_MIN, FLT_TRUE_MIN, FLT_MIN - FLT_TRUE_MIN, 1 - FLT_EPSILON / 2, 0x1.fffffep111F};
  if (column == 0) return extremes[row % std::size(extremes)];
  const auto value = std::bit_cast<float>(static_cast<uint32_t>(random_bits(row, column)));
  return std::isfinite(value) ? value : 1;
}

TEST(Floats, IdentityTimesAnyFiniteXIsX) {
  const int size = emulated ? 40 : 264;
  for (const char* kernel : kernels_for(floats)) {
    for (const bool x_first : {false, true}) {
      Problem problem({.m = size, .n = size, .k = size, .input = Type::f32, .kernel = kernel});
      for (int i = 0; i < size * size; ++i) {
        (x_first ? problem.a : problem.b).set(i / size, i % size, any_float(i / size, i % size));
        (x_first ? problem.b : problem.a).set(i / size, i % size, i / size == i % size ? 1 : 0);
      }
      problem.run();
      int changed = 0;
      for (int i = 0; i < size * size; ++i)
        changed += problem.d.get(i / size, i % size) == any_float(i / size, i % size) ? 0 : 1;
      EXPECT_EQ(changed, 0) << kernel << (x_first ? ": X * I" : ": I * X");
    }
  }
}

// Sums that overflow have terms of one sign, so that the order of the additions does not matter.
void plant_extremes(Problem& problem) {
  GuardedMatrix &a = problem.a, &b = problem.b;
  const int64_t last = a.view().columns - 1;
  for (int64_t k = 0; k <= last; ++k) {
    a.set(4, k, std::ldexp(a.get(4, k), -130));
    a.set(5, k, k == 3 ? FLT_MAX : 0);
    a.set(6, k, std::ldexp(std::fabs(a.get(6, k)), 118));
    a.set(7, k, std::ldexp(a.get(7, k), -80));
    b.set(k, 1, std::ldexp(std::fabs(b.get(k, 1)), 100));
    b.set(k, 2, std::ldexp(b.get(k, 2), -60));
    b.set(k, 3, std::ldexp(b.get(k, 3), -140));
  }
  a.set(1, 2, INFINITY);
  a.set(2, 2, INFINITY);
  a.set(2, last, -INFINITY);
  a.set(3, last, NAN);
  b.set(2, 4, 0);
  b.set(2, 5, 1);  // its smaller parts are 0, which an infinity must not meet
  b.set(5, 6, -INFINITY);
}

testing::AssertionResult behaves_as_fma(const Case& test) {
  Problem problem(test);
  plant_extremes(problem);
  problem.run();
  for (int64_t index = 0; index < test.m * test.n; ++index) {
    const int64_t i = index / test.n, j = index % test.n;
    float by_fma = 0;
    DotProduct exact;
    for (int64_t k = 0; k < test.k; ++k) {
      by_fma = std::fmaf(static_cast<float>(problem.a.get(i, k)), static_cast<float>(problem.b.get(k, j)), by_fma);
      exact.add(problem.a.get(i, k), problem.b.get(k, j));
    }
    Expected expected = expected_in(arithmetic_of(test.input, test.precision), exact);
    expected.slack += static_cast<double>(test.k) * FLT_TRUE_MIN / 2;  // each FMA may underflow
    const double value = problem.d.get(i, j);
    if (std::isnan(by_fma)   ? std::isnan(value)
        : std::isinf(by_fma) ? value == by_fma
                             : error_ratio(value, expected, Type::f32) <= 1)
      continue;
    return testing::AssertionFailure() << "D(" << i << ',' << j << ") is " << value << ", and FMA gives " << by_fma
                                       << '\n'
                                       << test << '\n'
                                       << problem.plan().description;
  }
  return testing::AssertionSuccess();
}

TEST(Floats, ExtremesGiveWhatFmaGives) {
  for (const Precision precision : {Precision::standard, Precision::fast}) {
    for (const char* kernel : kernels_for({Type::f32, Type::f32, precision})) {
      Case test = {.m = 19, .n = 11, .k = 141, .input = Type::f32, .precision = precision, .kernel = kernel};
      EXPECT_TRUE(behaves_as_fma(test));
      test.a.order = test.d.order = Order::column;
      const std::string_view name = kernel;
      test.split_k = name.starts_with("general") || name.starts_with("thin") ? 0 : 2;
      EXPECT_TRUE(behaves_as_fma(test));
    }
  }
}

// Tensor cores truncate. Were the sums left in them, a long sum of positive products would fall short.
TEST(Floats, LongPositiveSumsDoNotDrift) {
  const int size = 8, k = emulated ? 4096 : 65536;
  for (const Precision precision : {Precision::standard, Precision::fast}) {
    for (const char* kernel : kernels_for({Type::f32, Type::f32, precision})) {
      const int fewest_pieces = std::string_view(kernel).starts_with("thin") ? 8 : 1;
      Problem problem({.m = size,
                       .n = size,
                       .k = k,
                       .input = Type::f32,
                       .precision = precision,
                       .kernel = kernel,
                       .split_k = fewest_pieces});
      problem.a.fill_random(1, 0, 1);
      problem.b.fill_random(2, 0, 1);
      problem.run();
      const ReferenceGemm reference = product_of(problem.a, problem.b);
      double drift = 0;
      for (int i = 0; i < size * size; ++i)
        drift += problem.d.get(i / size, i % size) / reference(i / size, i % size).value - 1;
      EXPECT_LT(std::fabs(drift) / (size * size), std::sqrt(k) * 0x1p-26) << kernel;
    }
  }
}

TEST(Floats, TheThinKernelKeepsWhatCancellingNeighboursLeave) {
  if (capability() != 90) GTEST_SKIP() << "sums in float";
  const int k = 1024;
  Problem problem({.m = 5, .n = 6, .k = k, .input = Type::f32, .kernel = "thin_8x128", .split_k = 512});
  problem.b.fill(1);
  problem.a.fill(0x1p-10);
  for (int i = 0; i < 5 * k / 4; ++i) problem.a.set(i % 5, i / 5, i / 5 % 2 == 0 ? 0x1p20 : -0x1p20);
  problem.run();
  EXPECT_EQ(problem.d.count_other_than(0.75), 0);
}

// Whole lines of D leave by TMA, which turns them if A and B were swapped.
TEST(Floats, AnOperandInRegistersIsNotCopied) {
  if (capability() != 90) GTEST_SKIP() << "needs sm_90a";
  for (const Precision precision : {Precision::standard, Precision::tf32}) {
    for (const bool swapped : {false, true}) {
      const bool split = precision == Precision::standard;
      const std::string kernel =
          std::string(split ? "bf16x3_wgmma_persistent_128x128x32_s4" : "tf32_wgmma_persistent_128x128x32_s6") +
          (swapped ? "_swapped" : "");
      const Storage storage = {.order = swapped ? Order::row : Order::column, .alignment = well_aligned};
      Case test = {.m = 136,
                   .n = 136,
                   .k = 32,
                   .input = Type::f32,
                   .precision = precision,
                   .a = storage,
                   .b = storage,
                   .alpha = -2,
                   .max_sms = 1,
                   .kernel = kernel.c_str()};
      EXPECT_EQ(Problem(test).plan().workspace_bytes, split ? 136 * 32 * 6 : 0) << kernel;
      EXPECT_TRUE(computes(test));
      test.alpha = 0;
      test.scalars_on_device = true;
      EXPECT_TRUE(computes(test));
    }
  }
}

TEST(Complex, EveryConjugationInEveryOrder) {
  for (const Mix mix : all_mixes()) {
    for (int form = 0; form < 4 && is_complex(mix.a); ++form) {
      const Storage a = {.order = orders[form / 2], .alignment = well_aligned, .conjugate = form % 2 == 1};
      const Storage b = {.order = orders[form % 2], .alignment = well_aligned, .conjugate = form / 2 == 1};
      EXPECT_TRUE(every_family_computes(Case{.m = 13,
                                             .n = 7,
                                             .k = 21,
                                             .a = a,
                                             .b = b,
                                             .d = {orders[(form + 1) / 2 % 2]},
                                             .alpha = {0.5, -2},
                                             .beta = {1, 1}}
                                            .in(mix)));
    }
  }
}

TEST(Complex, AVectorTimesItsAdjointIsItsSquaredLength) {
  Buffer<cf32> x(2), d(1);
  x[0] = {3, 4};
  x[1] = {0, -12};
  x.upload();
  const auto row = row_major(x.device(), 1, 2);
  gemm(row, row.adjoint(), row_major(d.device(), 1, 1));
  d.download();
  EXPECT_EQ(d[0], cf32(169, 0));
}

}  // namespace
}  // namespace weft::test

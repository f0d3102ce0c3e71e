// alpha and beta, special values, precision and repeatability.
#include <cmath>
#include <gemm/accuracy.hpp>

#include "harness.hpp"

namespace weft::test {
namespace {

// Shapes that take different paths: aligned, ragged, skinny, split, and a batch of tiny problems.
const Case paths[] = {{.m = 136, .n = 72, .k = 80},
                      {.m = 35, .n = 67, .k = 43},
                      {.m = 2, .n = 136, .k = 264},
                      {.m = 40, .n = 24, .k = 520, .split_k = 3},
                      {.m = 8, .n = 8, .k = 8, .batch_count = 19},
                      {.m = 35, .n = 20, .k = 43, .input = Type::f32},
                      {.m = 4, .n = 4, .k = 4, .batch_count = 19, .input = Type::f32}};

// A Problem fills with NaN whatever the call must not read.
TEST(Scalars, ZeroMeansTheOperandIsNotRead) {
  for (Case test : paths) {
    for (const bool on_device : {false, true}) {
      test.scalars_on_device = on_device;
      for (const auto& [alpha, beta] : {std::pair{2.F, 0.F}, {0.F, 2.F}, {0.F, 0.F}}) {
        test.alpha = alpha;
        test.beta = beta;
        test.c = on_device ? std::optional(Storage{}) : std::nullopt;
        EXPECT_TRUE(computes(test));
      }
    }
  }
}

TEST(Scalars, OnTheDevice) {
  for (Case test : paths) {
    test.alpha = -0.3F;
    test.beta = 1.7F;
    test.scalars_on_device = true;
    EXPECT_TRUE(computes(test));
  }
}

TEST(Scalars, InEveryType) {
  for (const Mix mix : main_mixes) {
    const double imag = is_complex(mix.a) ? 0.75 : 0;
    for (const auto& [alpha, beta] : {std::pair{cf64(-0.375, imag), cf64(1.25, -imag)}, {2, 0}, {0, cf64(2, imag)}}) {
      Case test = Case{.m = 21, .n = 16, .k = 40, .alpha = alpha, .beta = beta}.in(mix);
      EXPECT_TRUE(computes(test));
      test.scalars_on_device = true;
      EXPECT_TRUE(every_family_computes(test));
    }
  }
}

TEST(Scalars, KeepTheirPrecisionBesideDoubles) {
  for (const bool on_device : {false, true}) {
    Case test = {
        .m = 9, .n = 10, .k = 11, .input = Type::f64, .alpha = 1.0 / 3, .beta = 0.1, .scalars_on_device = on_device};
    EXPECT_TRUE(every_family_computes(test));
    test.alpha.imag = test.beta.imag = 0.7;
    EXPECT_TRUE(every_family_computes(test.in({Type::cf64, Type::cf64})));
  }
}

TEST(Scalars, AnImaginaryOneIsNotZero) {
  for (const Type type : {Type::cf32, Type::cf64}) {
    for (const bool on_device : {false, true}) {
      EXPECT_TRUE(every_family_computes(
          {.m = 9, .n = 10, .k = 11, .input = type, .alpha = {0, 1}, .beta = {0, -1}, .scalars_on_device = on_device}));
    }
  }
}

TEST(Scalars, CMayBeGivenAsD) {
  for (Case test : paths) {
    test.beta = 1;
    Problem problem(test);
    problem.options.c = problem.d.view();
    problem.launch();
    EXPECT_TRUE(problem.verify());
  }
}

void expect_specials_stay_in_place(const Case& test) {
  Problem problem(test);
  // In the last row and the last k, next to whatever a kernel pads a tile with.
  problem.a.set(test.m - 1, test.k - 1, INFINITY);
  problem.b.set(0, 1, NAN);
  problem.run();

  SCOPED_TRACE(problem.plan().description);
  EXPECT_EQ(problem.d.count_nan(), test.m) << test;
  ReferenceGemm reference = product_of(problem.a, problem.b);
  reference.arithmetic = arithmetic_of(test.input, test.precision);
  int wrong = 0;
  for (int64_t i = 0; i < test.m; ++i) {
    for (int64_t j = 0; j < test.n; ++j) {
      const double value = problem.d.get(i, j);
      const bool right = j == 1 ? std::isnan(value) : error_ratio(value, reference(i, j), test.output) <= 1;
      wrong += right ? 0 : 1;
    }
  }
  EXPECT_EQ(wrong, 0) << test;
  EXPECT_TRUE(std::isinf(problem.d.get(test.m - 1, 0))) << test;
}

TEST(SpecialValues, ReachTheirOwnRowAndColumnOnly) {
  for (const Case& test : paths) expect_specials_stay_in_place(test);
  for (const Mix mix : {Mix{Type::f32, Type::f32},
                        {Type::f32, Type::f32, Precision::fast},
                        {Type::tf32, Type::f32},
                        {Type::f64, Type::f64},
                        {Type::e5m2, Type::f32}}) {
    for (const char* kernel : kernels_for(mix)) {
      expect_specials_stay_in_place(Case{.m = 35, .n = 19, .k = 43, .kernel = kernel}.in(mix));
    }
  }
}

TEST(SpecialValues, OnlyTheResultOverflows) {
  for (const float alpha : {1.F, 1.F / 64}) {
    Problem problem({.m = 8, .n = 8, .k = 16, .input = Type::f16, .alpha = alpha});
    problem.a.fill(256);
    problem.b.fill(256);
    problem.run();
    EXPECT_EQ(problem.d.get(7, 7), alpha == 1 ? INFINITY : 16384);
  }
}

TEST(Precision, IdentityTimesXIsX) {
  const int size = emulated ? 72 : 520;
  for (const Mix mix : main_mixes) {
    if (mix.precision == Precision::fast || mix.a == Type::tf32) continue;
    Problem problem(Case{.m = size, .n = size, .k = size, .fit_alpha = false}.in(mix));
    problem.a.fill(0);
    for (int i = 0; i < size; ++i) problem.a.set(i, i, 1);
    problem.run();
    int changed = 0;
    for (int i = 0; i < size; ++i) {
      for (int j = 0; j < size; ++j) changed += problem.d.element(i, j) == problem.b.element(i, j) ? 0 : 1;
    }
    EXPECT_EQ(changed, 0) << mix;
  }
}

// Each sum climbs to 4097, which no 16-bit type holds, and falls back to 1.
TEST(Precision, PartialSumsStayInF32) {
  constexpr int k = 2048;
  for (const Type type : {Type::f16, Type::bf16}) {
    for (const int split_k : {0, 2, 4}) {
      Problem problem({.m = 16, .n = 16, .k = k, .input = type, .split_k = split_k});
      problem.a.fill(1);
      problem.b.fill(0);
      for (int j = 0; j < 16; ++j) {
        problem.b.set(0, j, 4096);
        problem.b.set(1, j, 1);
        problem.b.set(k - 1, j, -4096);
      }
      problem.run();
      EXPECT_EQ(problem.d.get(15, 15), 1) << problem.plan().description;
    }
  }
}

TEST(Repeatability, TheSameCallGivesTheSameBits) {
  const std::vector<Case> small = {{.m = 24, .n = 40, .k = 1032, .output = Type::f32, .split_k = 4},
                                   {.m = 3, .n = 136, .k = 1032, .output = Type::f32},
                                   {.m = 24, .n = 40, .k = 264, .input = Type::f32, .split_k = 2}};
  const std::vector<Case> large = {{.m = 128, .n = 128, .k = 16384, .output = Type::f32},
                                   {.m = 200, .n = 136, .k = 4104, .output = Type::f32, .split_k = 7},
                                   {.m = 16, .n = 2560, .k = 2048, .output = Type::f32},
                                   {.m = 384, .n = 640, .k = 4096, .output = Type::f32, .max_sms = 14},
                                   {.m = 128, .n = 128, .k = 16384, .input = Type::f32},
                                   {.m = 200, .n = 136, .k = 4104, .input = Type::cf64},
                                   {.m = 16, .n = 2560, .k = 4096, .input = Type::e4m3, .output = Type::f32}};
  for (const Case& test : emulated ? small : large) {
    Problem problem(test);
    problem.launch();
    ASSERT_TRUE(problem.verify());
    for (int repeat = 0; repeat < (emulated ? 3 : 100); ++repeat) {
      problem.launch();
      ASSERT_TRUE(problem.d.device_matches_host()) << "repeat " << repeat << " of " << test;
    }
  }
}

}  // namespace
}  // namespace weft::test

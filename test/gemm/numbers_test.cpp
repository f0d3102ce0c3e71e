// alpha and beta, special values, precision and repeatability.
#include <cmath>
#include <tensor/tolerance.hpp>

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

TEST(Scalars, CMayBeGivenAsD) {
  for (Case test : paths) {
    test.beta = 1;
    Problem problem(test);
    problem.options.c = problem.d.view();
    problem.launch();
    EXPECT_TRUE(problem.verify());
  }
}

TEST(SpecialValues, ReachTheirOwnRowAndColumnOnly) {
  for (const Case& test : paths) {
    Problem problem(test);
    // In the last row and the last k, next to whatever a kernel pads a tile with.
    problem.a.set(test.m - 1, test.k - 1, INFINITY);
    problem.b.set(0, 1, NAN);
    problem.upload();
    problem.launch();
    problem.d.download();

    EXPECT_EQ(problem.d.count_nan(), test.m) << test;
    const ReferenceGemm reference(problem.a.slice(), problem.b.slice());
    int wrong = 0;
    for (int64_t i = 0; i < test.m; ++i) {
      for (int64_t j = 0; j < test.n; ++j) {
        const float value = problem.d.get(i, j);
        const bool right = j == 1 ? std::isnan(value) : error_ratio(value, reference(i, j), test.output) <= 1;
        wrong += right ? 0 : 1;
      }
    }
    EXPECT_EQ(wrong, 0) << test;
    EXPECT_TRUE(std::isinf(problem.d.get(test.m - 1, 0))) << test;
  }
}

TEST(SpecialValues, OnlyTheResultOverflows) {
  for (const float alpha : {1.F, 1.F / 64}) {
    Problem problem({.m = 8, .n = 8, .k = 16, .input = Type::f16, .alpha = alpha});
    problem.a.fill(256);
    problem.b.fill(256);
    problem.upload();
    problem.launch();
    problem.d.download();
    EXPECT_EQ(problem.d.get(7, 7), alpha == 1 ? INFINITY : 16384);
  }
}

TEST(Precision, F32IsNotRoundedToTf32) {
  Problem problem({.input = Type::f32});
  problem.a.fill(1024.5F);
  problem.b.fill(1);
  problem.upload();
  problem.launch();
  problem.d.download();
  EXPECT_EQ(problem.d.get(0, 0), 1024.5F);
}

TEST(Precision, IdentityTimesXIsX) {
  constexpr int size = emulated ? 72 : 520;
  for (const auto [input, output] : type_pairs) {
    Problem problem({.m = size, .n = size, .k = size, .input = input, .output = output});
    problem.a.fill(0);
    for (int i = 0; i < size; ++i) problem.a.set(i, i, 1);
    problem.upload();
    problem.launch();
    problem.d.download();
    int changed = 0;
    for (int i = 0; i < size; ++i) {
      for (int j = 0; j < size; ++j) changed += problem.d.get(i, j) == problem.b.get(i, j) ? 0 : 1;
    }
    EXPECT_EQ(changed, 0) << name_of(input) << '>' << name_of(output);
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
      problem.upload();
      problem.launch();
      problem.d.download();
      EXPECT_EQ(problem.d.get(15, 15), 1) << problem.plan().description;
    }
  }
}

TEST(Repeatability, TheSameCallGivesTheSameBits) {
  const std::vector<Case> small = {{.m = 24, .n = 40, .k = 1032, .output = Type::f32, .split_k = 4},
                                   {.m = 3, .n = 136, .k = 1032, .output = Type::f32}};
  const std::vector<Case> large = {{.m = 128, .n = 128, .k = 16384, .output = Type::f32},
                                   {.m = 200, .n = 136, .k = 4104, .output = Type::f32, .split_k = 7},
                                   {.m = 16, .n = 2560, .k = 2048, .output = Type::f32},
                                   {.m = 384, .n = 640, .k = 4096, .output = Type::f32, .max_sms = 14}};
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

// gemm<Config>, which builds one kernel from the headers.
#include <cuda_fp8.h>

#include <gemm/gemm.hpp>
#include <support/device.hpp>
#include <support/errors.hpp>

#include "harness.hpp"

namespace weft::test {
namespace {

template <class T, Order MemoryOrder>
Matrix<T, MemoryOrder> typed(const GuardedMatrix& matrix) {
  Matrix<T, MemoryOrder> result(nullptr, 0, 0, 0);
  static_cast<AnyMatrix&>(result) = matrix.view();
  return result;
}

template <Config config, class Input, class Output, Order A, Order B, Order D, class InputB = Input>
struct Form {
  static constexpr bool hopper = config.mainloop == Mainloop::tma_wgmma;
  static constexpr bool splits = !hopper || !config.persistent;
  static constexpr bool aligned = config.aligned;
  static constexpr bool needs_sm90 = hopper || is_fp8(type_of<Input>);  // the default build has no code for sm_89

  static Case with_formats(Case test) {
    test = test.in({type_of<Input>, type_of<Output>, config.precision, type_of<InputB>});
    test.a.order = A;
    test.b.order = B;
    test.d.order = D;
    test.a.alignment = test.b.alignment = aligned && sizeof(Input) == 2 ? 8 : 1;
    return test;
  }

  static void launch(const Problem& problem) {
    gemm<config>(typed<Input, A>(problem.a), typed<InputB, B>(problem.b), typed<Output, D>(problem.d), problem.options);
  }

  static testing::AssertionResult computes(const Case& test) {
    Problem problem(with_formats(test));
    launch(problem);
    return problem.verify();
  }
};

constexpr Order row = Order::row;
constexpr Order column = Order::column;

// Named structs keep the tests' names short.
struct Persistent : Form<Config{.tile = {128, 64}}, bf16, bf16, row, row, column> {};
struct OneTile : Form<Config{.tile = {64, 32}, .stages = 3, .persistent = false}, f16, float, column, column, row> {};
struct Multistage : Form<Config{.mainloop = Mainloop::multistage, .tile = {64, 32}}, f16, f16, column, row, column> {};
struct Unaligned
    : Form<Config{.mainloop = Mainloop::multistage, .tile = {32, 64}, .aligned = false}, f16, float, row, row, row> {};

template <class F>
class Configured : public testing::Test {
 protected:
  void SetUp() override {
    if (F::needs_sm90 && capability() != 90) GTEST_SKIP() << "needs sm_90a";
  }

  template <class... Parts>
  static void expect_refused(const Case& test, Parts... parts) {
    Problem problem(F::with_formats(test));
    EXPECT_THAT([&] { F::launch(problem); }, refused_with("configured_test.cu", parts...));
    EXPECT_TRUE(problem.d.device_matches_host());
  }
};

using Forms = testing::Types<Persistent, OneTile, Multistage, Unaligned>;
TYPED_TEST_SUITE(Configured, Forms);

TYPED_TEST(Configured, Computes) {
  EXPECT_TRUE(TypeParam::computes({.m = 136, .n = 144, .k = 200}));
  EXPECT_TRUE(
      TypeParam::computes({.m = 75, .n = 131, .k = 77, .batch_count = 2, .c = Storage{}, .alpha = -2, .beta = 0.5F}));
  EXPECT_TRUE(TypeParam::computes({.m = 131, .n = 139, .k = 40, .scalars_on_device = true}));
}

TYPED_TEST(Configured, KeepsToACapOnSmsOrRefuses) {
  const Case capped = {.m = 131, .n = 139, .k = 40, .max_sms = 1};
  if (TypeParam::hopper && TypeParam::splits) {
    TestFixture::expect_refused(capped, "max_sms = 1", "persistent");
  } else {
    EXPECT_TRUE(TypeParam::computes(capped));
  }
}

TYPED_TEST(Configured, NeedsNoProduct) {
  EXPECT_TRUE(TypeParam::computes({.m = 0, .n = 40, .k = 8}));
  for (const float beta : {0.F, 3.F}) {
    EXPECT_TRUE(TypeParam::computes({.m = 72, .n = 40, .k = 0, .beta = beta}));
    EXPECT_TRUE(TypeParam::computes({.m = 72, .n = 40, .k = 64, .alpha = 0, .beta = beta}));
    EXPECT_TRUE(TypeParam::computes({.m = 72, .n = 40, .k = 64, .alpha = 0, .beta = beta, .scalars_on_device = true}));
  }
}

TYPED_TEST(Configured, SplitsKOnlyWithinACluster) {
  const Case test = {.m = 70, .n = 45, .k = 650, .beta = 1, .split_k = 3};
  if (TypeParam::splits && capability() >= 90) {
    EXPECT_TRUE(TypeParam::computes(test));
  } else {
    this->expect_refused(test, "split_k = 3", "at most 1");
  }
  this->expect_refused({.m = 8, .n = 8, .k = 1024, .split_k = 9}, "split_k = 9");
}

TYPED_TEST(Configured, TakesMisalignedInputsOnlyIfBuiltForThem) {
  const Case offset = {.m = 40, .n = 40, .k = 40, .b = {.offset = 1}};
  const Case pointers = {.m = 40, .n = 40, .k = 40, .batch_count = 2, .a = {.batching = Batching::pointers}};
  if (TypeParam::aligned) {
    this->expect_refused(offset, "B (at", "16 bytes", ".aligned = false");
    this->expect_refused(pointers, "A (at", "array of pointers");
  } else {
    EXPECT_TRUE(TypeParam::computes(offset));
    EXPECT_TRUE(TypeParam::computes(pointers));
  }
}

TYPED_TEST(Configured, RefusesAKernelsName) { this->expect_refused({.kernel = "any"}, "options.kernel"); }

// One small kernel for each other kind of arithmetic.
constexpr Config small(Mainloop mainloop, Precision precision = Precision::standard) {
  return {.mainloop = mainloop, .tile = {64, 32}, .stages = 2, .persistent = false, .precision = precision};
}
constexpr Mainloop wgmma = Mainloop::tma_wgmma, multistage = Mainloop::multistage;

struct ThreeParts : Form<small(wgmma), float, float, row, row, row> {};
struct SplitInRegisters
    : Form<Config{.tile = {64, 32}, .stages = 2, .a_in_registers = true}, float, float, column, row, row> {};
struct TwoParts : Form<small(wgmma, Precision::fast), cf32, cf32, column, column, row> {};
struct Strict
    : Form<Config{.mainloop = multistage, .tile = {32, 64, 16}, .warps = {2, 2}, .precision = Precision::strict}, float,
           float, row, column, column> {};
struct Tf32 : Form<small(wgmma), tf32, float, column, column, row> {};
struct Doubles : Form<Config{.mainloop = multistage, .tile = {32, 32, 16}}, double, double, row, column, row> {};
struct Fp8 : Form<small(wgmma), e5m2, bf16, row, row, column, e4m3> {};
struct FastFp8 : Form<small(wgmma, Precision::fast), e4m3, float, row, column, row> {};
struct Fp8InWarps : Form<small(multistage), e4m3, f16, row, column, row, e5m2> {};
struct ThreePartsInWarps : Form<small(multistage), float, float, column, row, row> {};
struct FourBits : Form<small(multistage), s4, u8, row, column, column, u4> {};

template <class F>
class ConfiguredType : public Configured<F> {};
using TypeForms = testing::Types<ThreeParts, SplitInRegisters, TwoParts, Strict, Tf32, Doubles, Fp8, FastFp8,
                                 Fp8InWarps, ThreePartsInWarps, FourBits>;
TYPED_TEST_SUITE(ConfiguredType, TypeForms);

TYPED_TEST(ConfiguredType, ComputesAtAnyAlignment) {
  EXPECT_TRUE(TypeParam::computes({.m = 96, .n = 64, .k = 160}));
  EXPECT_TRUE(TypeParam::computes(
      {.m = 75, .n = 35, .k = 77, .batch_count = 2, .a = {.offset = 1}, .c = Storage{}, .alpha = -2, .beta = 0.5}));
  EXPECT_TRUE(TypeParam::computes({.m = 9, .n = 8, .k = 0, .beta = 3}));
  this->expect_refused({.m = 75, .n = 35, .k = 77, .workspace = false}, "bytes of workspace");
}

TYPED_TEST(ConfiguredType, SplitsK) {
  if (!TypeParam::splits || capability() < 90) GTEST_SKIP() << "needs clusters";
  EXPECT_TRUE(TypeParam::computes({.m = 34, .n = 21, .k = 400, .beta = 1, .split_k = 3}));
}

TEST(ConfiguredFp8, TakesScales) {
  if (capability() != 90) GTEST_SKIP() << "needs sm_90a";
  EXPECT_TRUE(Fp8::computes(
      {.m = 135, .n = 70, .k = 270, .scale_a = Scaling{Span::one, true}, .scale_b = Scaling{Span::block, true}}));
}

}  // namespace
}  // namespace weft::test

// A refusal comes before any launch, leaves D untouched, and names the operand, the value and the caller's line.
#include <support/errors.hpp>

#include "harness.hpp"

namespace weft::test {
namespace {

class Refusal : public testing::Test {
 protected:
  // Sizes that cannot be mistaken for each other or for a line number in a message.
  static constexpr int m = 221, n = 233, k = 209;

  template <class... Parts>
  void expect_refused(Parts... parts) {
    EXPECT_THAT([&] { gemm(a, b, d, options); }, refused_with("refusals_test.cpp:", parts...));
    EXPECT_TRUE(problem.d.device_matches_host());
    EXPECT_EQ(cudaGetLastError(), cudaSuccess);
  }

  static const void* advanced(const void* data, int64_t bytes) { return static_cast<const char*>(data) + bytes; }

  Problem problem{{.m = m, .n = n, .k = k, .c = Storage{}, .beta = 1}};
  AnyMatrix a = problem.a.view();
  AnyMatrix b = problem.b.view();
  AnyMatrix d = problem.d.view();
  GemmOptions options = problem.options;
};

TEST_F(Refusal, MismatchedK) {
  b.rows = 208;
  expect_refused("A", "B", "209", "208");
}

TEST_F(Refusal, DOfAnotherSize) {
  d.rows = 220;
  expect_refused("D", "220", "221");
}

TEST_F(Refusal, COfAnotherSize) {
  options.c.columns = 232;
  expect_refused("C", "232", "233");
}

TEST_F(Refusal, LeadingDimensionTooSmall) {
  a.ld = 208;
  expect_refused("A", "208", "209");
}

TEST_F(Refusal, NegativeSize) {
  a.rows = d.rows = options.c.rows = -7;
  expect_refused("A", "-7");
}

TEST_F(Refusal, NullPointer) {
  b.data = nullptr;
  expect_refused("B", "null");
}

TEST_F(Refusal, HostPointer) {
  const std::vector<bf16> host(size_t{m} * k);
  a.data = host.data();
  expect_refused("A", "host");
}

TEST_F(Refusal, PointerInsideAnElement) {
  a.data = advanced(a.data, 1);
  expect_refused("A", "aligned");
}

TEST_F(Refusal, InputsOfDifferentTypes) {
  b.type = Type::f16;
  expect_refused("bf16", " f16");
}

TEST_F(Refusal, UnsupportedOutputType) {
  d.type = options.c.type = Type::f16;
  expect_refused("bf16", " f16");
}

TEST_F(Refusal, EveryOtherMixOfTypesGetsTheList) {
  const Problem small({.m = 2, .n = 2, .k = 2, .input = Type::cf64});
  a = small.a.view();
  b = small.b.view();
  d = small.d.view();
  options = {};
  for (int index = 0; index < type_count * type_count * type_count; ++index) {
    a.type = static_cast<Type>(index % type_count);
    b.type = static_cast<Type>(index / type_count % type_count);
    d.type = static_cast<Type>(index / type_count / type_count);
    const auto is_this = [&](Mix mix) { return mix.a == a.type && mix.b == b.type && mix.output == d.type; };
    if (std::ranges::any_of(all_mixes(), is_this)) continue;
    ASSERT_THAT([&] { gemm(a, b, d); }, refused_with(name_of(a.type), name_of(b.type), "cf64 -> cf64", "s4"))
        << Mix{a.type, d.type, {}, b.type};
  }
  EXPECT_TRUE(small.d.device_matches_host());
}

TEST_F(Refusal, COfAnotherType) {
  options.c.type = Type::f16;
  expect_refused("C f16", "D bf16");
}

TEST_F(Refusal, APrecisionThatTheTypeLacks) {
  for (const Precision precision : {Precision::strict, Precision::fast, Precision::tf32}) {
    options.precision = precision;
    expect_refused(name_of(precision), "bf16");
  }
  a.type = b.type = Type::e4m3;
  expect_refused("tf32", "e4m3");
}

TEST_F(Refusal, AScalarOfTheWrongKind) {
  options.alpha = {1, 2};
  expect_refused("alpha", "complex", "bf16");
  const Buffer<double> beta(1);
  options.alpha = 1;
  options.beta = on_device(beta.device());
  expect_refused("beta", "f64", "f32");
}

TEST_F(Refusal, BadScales) {
  const GuardedMatrix scales(Type::f32, m, 2);
  options.scale_a = scales.view();
  expect_refused("scale_a", "bf16");
  a.type = b.type = Type::e4m3;
  options.scale_a.rows = 7;
  expect_refused("scale_a", "7", "221");
  options.scale_a = {};
  options.scale_b = row_major(static_cast<const float*>(scales.view().data), 5, 1);
  expect_refused("scale_b", "5", "209");
  options.scale_b.rows = 1;
  options.scale_b.type = Type::f16;
  expect_refused("scale_b", "f32");
  const float on_host = 1;
  options.scale_b = row_major(&on_host, 1, 1);
  expect_refused("scale_b", "host");
  options.scale_b.data = d.data;
  expect_refused("scale_b", "overlap");
}

TEST_F(Refusal, FourBitRowsOfDThatShareAByte) {
  a.type = b.type = d.type = options.c.type = Type::s4;
  expect_refused("D", "233", "even");
}

TEST_F(Refusal, ConstD) {
  d.read_only = true;
  expect_refused("D", "const");
}

TEST_F(Refusal, DOverlapsA) {
  a.data = advanced(d.data, 64);
  expect_refused("D", "A", "overlap");
}

TEST_F(Refusal, DOverlapsCWithoutBeingIt) {
  options.c.data = advanced(d.data, 2);
  expect_refused("D", "C", "overlap");
}

TEST_F(Refusal, CIsDTransposed) {
  a.rows = b.columns = d.rows = d.columns = d.ld = 200;
  options.c = d.transposed();
  expect_refused("D", "C", "overlap");
}

TEST_F(Refusal, BatchCountsDiffer) {
  a.batch_count = 5;
  a.batch_stride = 0;
  expect_refused("A", "5", "batch");
}

TEST_F(Refusal, MatricesOfDOverlapEachOther) {
  for (AnyMatrix* matrix : {&a, &b, &options.c, &d}) {
    matrix->batch_count = 2;
    matrix->batch_stride = 0;
  }
  expect_refused("D", "stride");
}

TEST_F(Refusal, UnknownKernel) {
  options.kernel = "no_such_kernel";
  expect_refused("no_such_kernel");
}

TEST_F(Refusal, KernelOfOtherTypes) {
  a.type = b.type = d.type = options.c.type = Type::f32;
  a.rows = a.columns = b.rows = b.columns = d.rows = d.columns = options.c.rows = options.c.columns = 8;
  for (int i = 0; i < gemm_kernel_count(); ++i) {
    if (!gemm_kernel(i).takes(a.type)) options.kernel = gemm_kernel(i).name;
  }
  ASSERT_NE(options.kernel, nullptr);
  expect_refused(options.kernel);
}

TEST_F(Refusal, NegativeSplit) {
  options.split_k = -2;
  expect_refused("split_k", "-2");
}

TEST_F(Refusal, NegativeCapOnSms) {
  options.max_sms = -2;
  expect_refused("max_sms", "-2");
}

TEST_F(Refusal, ScalarInHostMemory) {
  const float alpha = 1;
  options.alpha = on_device(&alpha);
  expect_refused("alpha", "host");
  EXPECT_THAT([] { on_device(nullptr); }, refused_with("null"));
}

}  // namespace
}  // namespace weft::test

#include <cmath>
#include <gemm/accuracy.hpp>
#include <set>
#include <support/errors.hpp>
#include <tensor/compare.hpp>
#include <tensor/element.hpp>
#include <tensor/reference.hpp>
#include <tensor/tensor.hpp>
#include <utility>
#include <vector>

namespace weft::test {
namespace {

using testing::HasSubstr;

template <class T>
auto by_rows(T* data, int rows, int columns) {
  return make_tensor(data, make_layout(make_shape(rows, columns), make_stride(columns, _1{})));
}
template <class T>
auto by_columns(T* data, int rows, int columns) {
  return make_tensor(data, make_layout(make_shape(rows, columns)));
}

// (1 2 3; 4 5 6) * (1 4; 2 5; 3 6) = (14 32; 32 77)
const float counting[] = {1, 2, 3, 4, 5, 6};
ReferenceGemm small_product() { return {by_rows(counting, 2, 3), by_columns(counting, 3, 2)}; }

TEST(ReferenceGemm, FollowsLayoutsAlphaAndBeta) {
  float c[] = {1, 2, 3, 4};
  const ReferenceGemm reference(by_rows(counting, 2, 3), by_columns(counting, 3, 2), by_columns(c, 2, 2), 2, -10);
  c[1] = c[2] = NAN;
  EXPECT_EQ(reference(0, 0).value, 18);
  EXPECT_EQ(reference(0, 1).value, 34);
  EXPECT_EQ(reference(1, 0).value, 44);
  EXPECT_EQ(reference(1, 1).value, 114);
}

TEST(ReferenceGemm, ZeroMeansTheOperandIsNotRead) {
  const float nan = NAN;
  const auto bad = by_rows(&nan, 1, 1);
  const auto two = by_rows(counting + 1, 1, 1);
  EXPECT_EQ(ReferenceGemm(bad, bad, two, 0, 3)(0, 0).value, 6);
  EXPECT_EQ(ReferenceGemm(two, two, bad, 1, 0)(0, 0).value, 4);
}

TEST(ReferenceGemm, RefusesMismatchedSizes) {
  const auto wide = by_rows(counting, 2, 3);
  const auto tall = by_rows(counting, 3, 2);
  EXPECT_THAT([&] { ReferenceGemm(wide, wide); }, refused_with("compare_test.cpp", "3 columns", "2 rows"));
  EXPECT_THAT([&] { ReferenceGemm(wide, tall, wide, 1, 1); }, refused_with("C is 2 x 3", "2 x 2"));
  EXPECT_THAT([&] { return compare(wide, small_product()); }, refused_with("2 x 3", "2 x 2"));
}

TEST(Compare, ReportsTheFirstAndTheWorstMismatch) {
  float d[] = {14, 32, 32, 77};
  EXPECT_TRUE(compare(by_rows(d, 2, 2), small_product()).passed());
  d[1] = 32.5F;
  d[3] = 0;
  const Comparison result = compare(by_rows(d, 2, 2), small_product());
  EXPECT_FALSE(result.passed());
  EXPECT_THAT(result.describe().text,
              HasSubstr("2 of 4 elements are wrong; first (0,1) is 32.5, not 32; worst (1,1) is 0, not 77"));
}

TEST(Compare, OneUnitInTheLastPlaceIsTooMuch) {
  const bf16 d[] = {14.F, 32.F, 32.F, 77.5F};
  EXPECT_EQ(compare(by_rows(d, 2, 2), small_product()).wrong, 1);
}

TEST(Compare, ChecksBothPartsOfAComplexNumber) {
  const cf32 a(1, 2), b(3, -1), c(0, 1);
  const ReferenceGemm reference(by_rows(&a, 1, 1), by_rows(&b, 1, 1), by_rows(&c, 1, 1), {0, 1}, {2, 3});
  cf32 d(-8, 7);  // i (5 + 5i) + (2 + 3i) i
  EXPECT_TRUE(compare(by_rows(&d, 1, 1), reference).passed());
  d.imag = 7.001F;
  EXPECT_EQ(compare(by_rows(&d, 1, 1), reference).wrong, 1);
}

TEST(Compare, TheInputTypeSetsTheTolerance) {
  const double third = 1.0 / 3, rounded = static_cast<float>(third * third);
  EXPECT_FALSE(compare(by_rows(&rounded, 1, 1), ReferenceGemm(by_rows(&third, 1, 1), by_rows(&third, 1, 1))).passed());
  const std::vector<u8> bytes(259, 255);
  const ReferenceGemm sum(by_rows(bytes.data(), 1, 259), by_rows(bytes.data(), 259, 1));
  for (const s32 d : {16841474, 16841475, 16841476}) EXPECT_EQ(compare(by_rows(&d, 1, 1), sum).passed(), d == 16841475);
}

TEST(Tolerance, IntegersRoundToEvenAndNarrowTypesSaturate) {
  EXPECT_EQ(error_ratio(2, {2.5, 0}, Type::s8), 0);
  EXPECT_GT(error_ratio(3, {2.5, 0}, Type::s8), 1);
  EXPECT_EQ(error_ratio(-8, {-100, 0}, Type::s4), 0);
  EXPECT_EQ(error_ratio(15, {100, 0}, Type::u4), 0);
  EXPECT_EQ(error_ratio(INT32_MAX, {1e10, 0}, Type::s32), 0);
  EXPECT_EQ(error_ratio(448, {1000, 0}, Type::e4m3), 0);
  EXPECT_GT(error_ratio(416, {1000, 0}, Type::e4m3), 1);
  EXPECT_GT(error_ratio(INFINITY, {1e6, 0}, Type::e5m2), 1);
}

TEST(Tolerance, EachPrecisionRejectsTheNextLower) {
  const auto cut = [](double value, int bits) { return std::ldexp(std::trunc(std::ldexp(value, bits)), -bits); };
  const auto ratio = [&](int fraction_bits, Precision precision) {
    DotProduct exact;
    double sum = 0;
    for (int i = 0; i < 64; ++i) {
      const double a = random_uniform(1, i, 1, 2), b = random_uniform(2, i, 1, 2);
      exact.add(a, b);
      sum += cut(a, fraction_bits) * cut(b, fraction_bits);
    }
    return error_ratio(sum, expected_in(arithmetic_of(Type::f32, precision), exact), Type::f32);
  };
  EXPECT_LT(ratio(21, Precision::fast), 1);
  EXPECT_GT(ratio(15, Precision::fast), 1);
  EXPECT_GT(ratio(15, Precision::standard), 1);
  EXPECT_LT(ratio(10, Precision::tf32), 1);
  EXPECT_GT(ratio(7, Precision::tf32), 1);
}

TEST(Element, EveryTypeReadsBackWhatWasStored) {
  for (int index = 0; index < type_count; ++index) {
    const auto type = static_cast<Type>(index);
    cf64 memory[3] = {};
    const auto number = [&](int i) { return cf64(5 + i, is_complex(type) ? -i : 0); };
    for (const int i : {2, 0, 1}) store_element(type, memory, i, number(i));
    for (const int i : {0, 1, 2}) EXPECT_EQ(load_element(type, memory, i), number(i)) << name_of(type);
  }
}

TEST(Tolerance, NanNeverPasses) {
  EXPECT_GT(error_ratio(NAN, {1, 1e30}, Type::f32), 1);
  EXPECT_GT(error_ratio(1, {NAN, NAN}, Type::f32), 1);
  EXPECT_GT(error_ratio(NAN, {NAN, NAN}, Type::f32), 1);
}

TEST(Tolerance, InfinityPassesOnlyWhereItIsTheRoundedResult) {
  EXPECT_EQ(error_ratio(INFINITY, {INFINITY, INFINITY}, Type::f16), 0);
  EXPECT_EQ(error_ratio(-INFINITY, {-65520, 0}, Type::f16), 0);
  EXPECT_GT(error_ratio(INFINITY, {65519, 0}, Type::f16), 1);
  EXPECT_GT(error_ratio(-INFINITY, {1e6, 0}, Type::f16), 1);
  EXPECT_GT(error_ratio(1, {INFINITY, INFINITY}, Type::f16), 1);
}

TEST(Tolerance, IsHalfAUnitDownToTheSubnormals) {
  EXPECT_EQ(tolerance({-1.5, 0}, Type::bf16), 0x1p-8);
  EXPECT_EQ(tolerance({1024, 0}, Type::f16), 0.5);
  EXPECT_EQ(tolerance({0, 0}, Type::f16), 0x1p-25);
}

struct Sums {
  float rounded = 0, truncated = 0, split_in_bf16 = 0;
  DotProduct exact;
};

Sums sum_products(int k, uint64_t seed, double low) {
  constexpr int instruction_k = 16;
  constexpr int pieces = 4;
  Sums sums;
  double instruction = 0;
  float piece = 0;
  for (int i = 0; i < k; ++i) {
    const float a = bf16(random_uniform(2 * seed, i, low));
    const float b = bf16(random_uniform(2 * seed + 1, i, low));
    sums.exact.add(a, b);
    sums.rounded += a * b;
    instruction += a * b;
    piece += a * b;
    if ((i + 1) % instruction_k == 0) {
      const double sum = sums.truncated + std::exchange(instruction, 0);
      const auto nearest = static_cast<float>(sum);
      sums.truncated = std::fabs(nearest) > std::fabs(sum) ? std::nextafter(nearest, 0.F) : nearest;
    }
    if ((i + 1) % (k / pieces) == 0) sums.split_in_bf16 += static_cast<float>(bf16(std::exchange(piece, 0)));
  }
  return sums;
}

TEST(Tolerance, AdmitsF32AccumulationButNotBf16PartialSums) {
  constexpr int trials = 100;
  for (const int k : {64, 4096, 14336}) {
    for (const double low : {-1.0, 0.0}) {
      int caught = 0;
      for (int seed = 0; seed < trials; ++seed) {
        const Sums sums = sum_products(k, seed, low);
        const Expected expected = expected_in_fp32(sums.exact);
        ASSERT_LT(error_ratio(sums.rounded, expected, Type::f32), 1);
        ASSERT_LT(error_ratio(sums.truncated, expected, Type::f32), 1);
        caught += error_ratio(static_cast<float>(bf16(sums.split_in_bf16)), expected, Type::bf16) > 1 ? 1 : 0;
      }
      if (low < 0) {
        EXPECT_GE(caught, trials / 20) << "k=" << k;
      }
    }
  }
}

TEST(Sample, IncreasesAndTakesBothEdges) {
  for (int extent = 1; extent < 80; ++extent) {
    for (int count = 1; count <= extent; ++count) {
      const Sample sample{extent, count};
      for (int i = 1; i < count; ++i) ASSERT_LT(sample[i - 1], sample[i]);
      ASSERT_LT(sample[count - 1], extent);
      ASSERT_TRUE(count == 1 || (sample[0] == 0 && sample[count - 1] == extent - 1));
    }
  }
}

TEST(Sample, ReachesEveryPositionInATile) {
  const Sample sample{16384, 512};
  std::set<int64_t> positions;
  for (int i = 0; i < sample.count; ++i) positions.insert(sample[i] % 32);
  EXPECT_EQ(positions.size(), 32);
}

TEST(Compare, ASampleIncludesTheLastCorner) {
  constexpr int size = 300;
  const std::vector<float> ones(size, 1);
  std::vector<float> d(size * size, 1);
  d.back() = 2;
  const ReferenceGemm reference(by_rows(ones.data(), size, 1), by_rows(ones.data(), 1, size));
  const Comparison result = compare(by_rows(d.data(), size, size), reference, 1000);
  EXPECT_LE(result.checked, 1000);
  EXPECT_EQ(result.wrong, 1);
}

}  // namespace
}  // namespace weft::test

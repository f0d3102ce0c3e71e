// The multistage mainloop does every kind of arithmetic on the GPUs that have it.
#include <gtest/gtest.h>

#include <gemm/accuracy.hpp>
#include <support/device.hpp>
#include <tensor/element.hpp>
#include <tensor/reference.hpp>
#include <tensor/tensor.hpp>

#include "families.hpp"

namespace weft::test {
namespace {

// Tiles of 32 x 32 are whole, and ragged each way. K has three blocks of scales, and ends inside 16 bytes.
constexpr int m = 43;
constexpr int n = 36;
constexpr int k = 282;
constexpr int ld = 288;

// Random lines of any type, on the device and as doubles.
struct Lines {
  Type type;
  int count;
  Buffer<double> stored{int64_t{count} * ld};
  std::vector<double> values = std::vector<double>(stored.size());

  Lines(Type type, int count, uint64_t seed) : type(type), count(count) {
    for (int i = 0; i < count * ld; ++i) store_element(type, stored.host(), i, random_element(type, seed, i));
    stored.upload();
    read();
  }
  void read() {
    stored.download();
    for (int i = 0; i < count * ld; ++i) values[i] = load_element(type, stored.host(), i).real;
  }
  [[nodiscard]] AnyMatrix rows(int length) const { return {stored.device(), type, Order::row, count, length, ld}; }
  auto tensor(int length) { return make_tensor(values.data(), make_shape(count, length), make_stride(ld, 1)); }

  // One scale for each line and 128 of K, or for each line.
  void scale(const Lines& scales, int blocks) {
    for (int i = 0; i < count * ld; ++i) values[i] *= scales.values[i / ld * ld + i % ld / 128 % blocks];
  }
};

struct Case {
  const char* name;
  int first_sm;
  Type a, b, d;
  Precision precision = Precision::standard;
  int scale_blocks = 0;

  friend std::ostream& operator<<(std::ostream& out, const Case& given) { return out << given.name; }
};

class Maths : public testing::TestWithParam<Case> {};

TEST_P(Maths, Multiply) {
  const Case& given = GetParam();
  if (capability() < given.first_sm) GTEST_SKIP() << "needs sm_" << given.first_sm;
  Lines a(given.a, m, 1);
  Lines b(given.b, n, 2);
  Lines d(given.d, m, 3);
  const Lines scale_a(Type::f32, m, 4);
  const Lines scale_b(Type::f32, n, 5);
  GemmOptions options{.alpha = 2, .beta = -1, .precision = given.precision};
  if (given.scale_blocks > 0) {
    options.scale_a = scale_a.rows(given.scale_blocks);
    options.scale_b = scale_b.rows(given.scale_blocks).transposed();
    a.scale(scale_a, given.scale_blocks);
    b.scale(scale_b, given.scale_blocks);
  }
  ReferenceGemm expected(a.tensor(k), select<1, 0>(b.tensor(k)), d.tensor(n), 2, -1);
  expected.arithmetic = arithmetic_of(given.a, given.precision);

  multistage(a.rows(k), b.rows(k).transposed(), d.rows(n), options);
  d.read();
  for (int i = 0; i < m * n; ++i)
    ASSERT_LE(error_ratio(d.tensor(n)(i), expected(i % m, i / m), given.d), 1) << "at " << i % m << ", " << i / m;
}

INSTANTIATE_TEST_SUITE_P(
    Multistage, Maths,
    testing::Values(Case{"fp8", 89, Type::e4m3, Type::e5m2, Type::f32},
                    Case{"fp8_blocks", 89, Type::e4m3, Type::e5m2, Type::f32, Precision::standard, 3},
                    Case{"fp8_fast", 89, Type::e4m3, Type::e5m2, Type::f32, Precision::fast, 1},
                    Case{"int8", 75, Type::u8, Type::s8, Type::s32}, Case{"int4", 75, Type::s4, Type::u4, Type::s32},
                    Case{"tf32", 80, Type::tf32, Type::tf32, Type::f32},
                    Case{"bf16x3", 80, Type::f32, Type::f32, Type::f32},
                    Case{"f16x2", 75, Type::f32, Type::f32, Type::f32, Precision::fast},
                    Case{"fma", 75, Type::f32, Type::f32, Type::f32, Precision::strict},
                    Case{"f64", 75, Type::f64, Type::f64, Type::f64}),
    testing::PrintToStringParamName());

}  // namespace
}  // namespace weft::test

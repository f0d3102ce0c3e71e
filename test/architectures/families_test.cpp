// Each family computes on the GPUs that it is for, and says what is missing on the others.
#include "families.hpp"

#include <support/device.hpp>
#include <support/errors.hpp>
#include <tensor/compare.hpp>
#include <tensor/reference.hpp>
#include <tensor/tensor.hpp>

namespace weft::test {
namespace {

template <class T>
void expect_computes(void (*kernel)(const Operands<T>&), int k = 200) {
  constexpr int m = 139;
  constexpr int n = 149;
  Buffer<T> a(m * k);
  Buffer<T> b(k * n);
  Buffer<T> d(m * n);
  a.fill_random(1);
  b.fill_random(2);
  d.fill(NAN);
  kernel({row_major(a.device(), m, k), column_major(b.device(), k, n), row_major(d.device(), m, n)});
  d.download();

  const ReferenceGemm expected(make_tensor(a.host(), make_shape(m, k), make_stride(k, 1)),
                               make_tensor(b.host(), make_shape(k, n)));
  const Comparison result = compare(make_tensor(d.host(), make_shape(m, n), make_stride(n, 1)), expected);
  EXPECT_TRUE(result.passed()) << result.describe().text;
}

TEST(Families, HopperNeedsSm90) {
  for (const auto kernel : {hopper, hopper_one_tile}) {
    if (capability() == 90) {
      expect_computes(kernel);
    } else {
      EXPECT_THAT([&] { expect_computes(kernel); }, refused_with("sm_90", "Mainloop::multistage"));
    }
  }
}

TEST(Families, MultistageF16) { expect_computes(multistage_f16); }

TEST(Families, MultistageBf16) {
  if (capability() < 80) GTEST_SKIP() << "bf16 needs sm_80";
  expect_computes(multistage_bf16);
}

TEST(Families, MultistageUnaligned) { expect_computes(multistage_unaligned, 201); }

}  // namespace
}  // namespace weft::test

// The kinds of fault that users of CuTe have reported, each with static, run-time and mixed integers.
// Those about pointers are in test/errors.
#include <layout/print.hpp>

#include "laws.hpp"
#include "typed_front.hpp"

namespace weft::test {
namespace {

template <uint64_t Mask>
struct Front {
  template <class T>
  static auto of(T x) {
    return at_run_time<Mask>(x);
  }
};

template <class F>
class Faults : public testing::Test {};

// Static; run-time; and two mixtures.
using Fronts = testing::Types<Front<0>, Front<0xffff>, Front<0x5555>, Front<0xaaaa>>;
TYPED_TEST_SUITE(Faults, Fronts);

TYPED_TEST(Faults, ACompositionThatIsNoLayoutIsRefused) {
  const auto a = TypeParam::of(Layout<Ints<4, 6, 8>, Ints<2, 3, 5>>{});
  EXPECT_FALSE(outcome<value::composition>(a, TypeParam::of(Layout<_6, _3>{})));
}

TYPED_TEST(Faults, ACarryBetweenModesIsRefused) {
  const auto a = TypeParam::of(Layout<Ints<6, 2>, Ints<1, 7>>{});
  EXPECT_FALSE(outcome<value::composition>(a, TypeParam::of(Layout<Ints<3, 2>, Ints<2, 3>>{})));
}

TYPED_TEST(Faults, RunTimeIntegersSkipNoChecks) {
  const auto a = TypeParam::of(Layout<Ints<4, 3>, Ints<1, 4>>{});
  const auto result = outcome<value::composition>(a, TypeParam::of(Layout<_6, _1>{}));
  const Values first_six = {0, 1, 2, 3, 4, 5};
  EXPECT_TRUE(result ? values(*result) == first_six : !is_static<decltype(a)>);
}

TYPED_TEST(Faults, ADivideLosesNoElements) {
  const auto a = TypeParam::of(Layout<Shape<_12, Ints<4, 8>>, Stride<_7, Ints<1, 30>>>{});
  EXPECT_FALSE(outcome<value::zipped_divide>(a, 128));
  EXPECT_FALSE(outcome<value::zipped_divide>(a, _128{}));
  EXPECT_FALSE(
      outcome<value::logical_divide>(TypeParam::of(Layout<_12>{}), TypeParam::of(Layout<Ints<2, 2>, Ints<1, 3>>{})));
}

TYPED_TEST(Faults, ChecksAreNotOverStrict) {
  const auto result =
      composition(TypeParam::of(Layout<Ints<10, 2>, Ints<16, 4>>{}), TypeParam::of(Layout<Ints<3, 4>, Ints<1, 5>>{}));
  EXPECT_EQ(values(to_tree(result)), values(to_tree(Layout<Ints<3, 2, 2>, Ints<16, 80, 4>>{})));
  EXPECT_EQ(size<0>(result), 3);
}

TYPED_TEST(Faults, APaddedLayoutHasALeftInverse) {
  const auto padded = TypeParam::of(Layout<Ints<128, 160>, Ints<65536, 1>>{});
  const auto inverse = left_inverse(padded);
  for (int i = 0; i < 128 * 160; ++i) ASSERT_EQ(inverse(padded(i)), i);
  EXPECT_GE(size(inverse), cosize(padded));
}

TYPED_TEST(Faults, OffsetsDoNotWrapAt32Bits) {
  const auto tall = TypeParam::of(Layout<Ints<536870913, 4>, Ints<4, 1>>{});
  EXPECT_EQ(tall(536870912, 0), 2147483648);
  EXPECT_EQ(size(tall), 2147483652);
  EXPECT_EQ(cosize(tall), 2147483652);
}

TYPED_TEST(Faults, UpcastAssumesNothingAboutABackwardLayout) {
  const auto bytes = TypeParam::of(Layout<_8, Int<-1>>{});
  EXPECT_FALSE(outcome<value::upcast_whole_words>(bytes, _4{}));
  const auto touched = outcome<value::upcast>(bytes, _4{});
  EXPECT_TRUE(!touched || values(*touched) == (Values{0, -1, -2}));
}

TYPED_TEST(Faults, SlicesKeepTheValuesOfASwizzle) {
  EXPECT_EQ(composition(Swizzle<3, 3, 3>{}, TypeParam::of(Layout<Ints<8, 8>, Ints<8, 8>>{}))(_, 1)(7), 72);
  const auto column = composition(Swizzle<3, 4, 3>{}, TypeParam::of(Layout<Ints<10, 2>, Ints<2, 1>>{}))(_, 0);
  ASSERT_EQ(size(column), 10);
  for (int i = 0; i < 10; ++i) EXPECT_EQ(column(i), 2 * i);
}

TYPED_TEST(Faults, ASwizzleIsPrintedInTheUnitInWhichItIsApplied) {
  const auto tile = composition(Swizzle<3, 3, 3>{}, TypeParam::of(Layout<Ints<8, 64>, Ints<64, 1>>{}));
  EXPECT_EQ(tile(1, 0), 72);
  EXPECT_EQ(draw(tile).at(0, 1, 0).text, "72");
}

TYPED_TEST(Faults, TheStrideOfAModeOfSizeOneDecidesNothing) {
  const auto check = [](auto batch_stride) {
    const auto k_major = TypeParam::of(Layout<Ints<512, 256, 1>, Stride<_256, _1, decltype(batch_stride)>>{});
    EXPECT_EQ(cosize(k_major), 512 * 256);
    EXPECT_EQ(size(right_inverse(k_major)), 512 * 256);
    EXPECT_EQ(size(complement(k_major)), 1);
    EXPECT_EQ(left_inverse(k_major)(257), 513);
    EXPECT_EQ(size(downcast<2>(k_major)), 512 * 256 * 2);
  };
  check(_0{});
  check(_1{});
  check(Int<-77>{});
}

}  // namespace
}  // namespace weft::test

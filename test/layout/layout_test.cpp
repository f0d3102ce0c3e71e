// The typed front: which integers stay static, how wide the others are, and each public name.
#include <layout/print.hpp>

#include "laws.hpp"
#include "support/errors.hpp"
#include "typed_front.hpp"

namespace weft::test {
namespace {

using Nested = Layout<Shape<_4, Ints<2, 3>>, Stride<_2, Ints<1, 8>>>;

auto row_major_matrix(int rows, int columns, int ld) {
  return make_layout(make_shape(rows, columns), make_stride(ld, _1{}));
}

TEST(Layout, StaticIntegersTakeNoStorage) {
  static_assert(std::is_empty_v<Nested>);
  static_assert(sizeof(row_major_matrix(1, 1, 1)) == 3 * sizeof(int));
  static_assert(Nested{}(3, make_coord(1, 2)) == 23);
}

TEST(Layout, AnIntegerMayStandForAnySubtreeOfACoordinate) {
  const Nested layout;
  EXPECT_EQ(layout(3, make_coord(1, 2)), 23);
  EXPECT_EQ(layout(3, 5), 23);
  EXPECT_EQ(layout(23), 23);
  EXPECT_EQ(layout(5U), 3);
  EXPECT_EQ(layout(-5), -3);
  static_assert(std::is_same_v<decltype(layout(_5{})), _3>);
  EXPECT_EQ(to_string(idx2crd(13, layout.shape())), "(1,(1,1))");
  EXPECT_EQ(to_string(idx2crd(make_coord(_1{}, _5{}), layout.shape())), "(_1,(_1,_2))");
}

TEST(Layout, OffsetsAreNarrowOnlyWhereThatIsCertain) {
  static_assert(std::is_same_v<decltype(Nested{}(1)), int>);
  static_assert(std::is_same_v<decltype(row_major_matrix(1, 1, 1)(0, 0)), int64_t>);
  EXPECT_EQ(row_major_matrix(100000, 100000, 100000)(99999, 5), 9999900005);
  EXPECT_EQ(make_layout(make_shape(_2{}, 3000000000U), make_stride(_0{}, _1{}))(4000000001U), 2000000000);
}

TEST(Layout, RefusesNumbersPast63Bits) {
  const auto huge = make_layout(make_shape(4, 4), make_stride(INT64_MAX / 2, INT64_MAX / 2));
  EXPECT_EQ(huge(1, 1), INT64_MAX - 1);
  EXPECT_THAT([&] { huge(2, 1); }, refused_with("overflow"));
  EXPECT_THAT([&] { huge(3, 0); }, refused_with("overflow"));
  EXPECT_THAT([&] { cosize(huge); }, refused_with("overflow"));
  EXPECT_THAT([] { make_layout(4, UINT64_MAX)(1); }, refused_with("18446744073709551615", "2^63 - 1"));
  EXPECT_THAT([] { complement(make_layout(4, INT64_MIN)); }, refused_with("overflow"));
}

TEST(Layout, Measures) {
  static_assert(size(Nested{}) == 24 && size<1>(Nested{}) == 6 && size<1, 1>(Nested{}) == 3);
  static_assert(rank(Nested{}) == 2 && rank<0>(Nested{}) == 1 && depth(Nested{}) == 2 && cosize(Nested{}) == 24);
  EXPECT_EQ(cosize(row_major_matrix(3, 4, 10)), 24);
  EXPECT_EQ(cosize(row_major_matrix(3, 0, 10)), 0);
  EXPECT_EQ(cosize(make_layout(make_shape(3, 4), make_stride(-10, 1))), 4);
}

TEST(Layout, Building) {
  EXPECT_EQ(to_string(make_layout(make_shape(_2{}, 3, _4{}))), "(_2,3,_4):(_1,_2,6)");
  EXPECT_EQ(to_string(make_layout(make_shape(_2{}, 3, _4{}), LayoutRight{})), "(_2,3,_4):(12,_4,_1)");
  EXPECT_EQ(to_string(make_layout(Layout<_2>{}, make_layout(3, 5))), "(_2,3):(_1,5)");
  EXPECT_EQ(to_string(make_identity_layout(make_shape(4, _3{}))(make_coord(2, 1))), "(2,1)");
}

TEST(Layout, Regrouping) {
  const Nested layout;
  EXPECT_EQ(to_string(get<1>(layout)), "(_2,_3):(_1,_8)");
  EXPECT_EQ(to_string(select<1, 0>(layout)), "((_2,_3),_4):((_1,_8),_2)");
  EXPECT_EQ(to_string(flatten(layout)), "(_4,_2,_3):(_2,_1,_8)");
  EXPECT_EQ(to_string(group_modes<0, 2>(flatten(layout))), "((_4,_2),_3):((_2,_1),_8)");
  EXPECT_EQ(to_string(layout(_, make_coord(1, _))), "(_4,_3):(_2,_8)");
  EXPECT_EQ(slice_offset(layout, make_coord(_, make_coord(1, _))), 1);
  EXPECT_EQ(to_string(coalesce(Layout<Shape<_2, Ints<1, 6>>, Stride<_1, Ints<6, 2>>>{}, make_shape(1, 1))),
            "(_2,_6):(_1,_2)");
  EXPECT_EQ(to_string(coalesce(make_layout(make_shape(_3{}, 5)))), "15:_1");
}

TEST(Layout, TilingAMatrixKeepsTheTileStaticAndChecksNothing) {
  const auto matrix = row_major_matrix(1000, 70, 80);
  using Tiler = Shape<_128, _32>;
  EXPECT_EQ(to_string(zipped_divide(matrix, Tiler{})), "((_128,_32),(8,3)):((80,_1),(10240,_32))");
  using Compiled =
      detail::Outcome<value::zipped_divide, detail::Form::layout, decltype(row_major_matrix(0, 0, 0)), Tiler>;
  for (int i = 0; i < Compiled::program.steps.count; ++i)
    EXPECT_NE(Compiled::program.steps.items[i].op, value::Op::require);
  EXPECT_EQ(size(zipped_divide(row_major_matrix(0, 70, 80), Tiler{})), 0);
  EXPECT_EQ(to_string(zipped_divide(matrix, make_shape(100, 1))), "((100,1),(10,70)):((80,_1),(8000,1))");
}

TEST(Layout, DividesAndProductsRegroup) {
  const Layout<Ints<4, 6, 2>> a;
  const Shape<_2, _3> tiler;
  EXPECT_EQ(to_string(logical_divide(a, tiler).shape()), "((_2,_2),(_3,_2),_2)");
  EXPECT_EQ(to_string(zipped_divide(a, tiler).shape()), "((_2,_3),(_2,_2,_2))");
  EXPECT_EQ(to_string(tiled_divide(a, tiler).shape()), "((_2,_3),_2,_2,_2)");
  EXPECT_EQ(to_string(flat_divide(a, make_tile(_2{}, _)).shape()), "(_2,_6,_2,_1,_2)");
  const Layout<Ints<2, 2>> block;
  const Layout<Ints<3, 4>> copies;
  EXPECT_EQ(to_string(zipped_product(block, copies)), "((_2,_2),(_3,_4)):((_1,_2),(_4,_12))");
  EXPECT_EQ(to_string(tiled_product(block, copies)), "((_2,_2),_3,_4):((_1,_2),_4,_12)");
  EXPECT_EQ(to_string(flat_product(block, copies)), "(_2,_2,_3,_4):(_1,_2,_4,_12)");
  EXPECT_EQ(to_string(blocked_product(block, copies)), "((_2,_3),(_2,_4)):((_1,_4),(_2,_12))");
  EXPECT_EQ(to_string(raked_product(block, copies)), "((_3,_2),(_4,_2)):((_4,_1),(_12,_2))");
  EXPECT_EQ(to_string(tile_to_shape(block, Ints<6, 8>{}, FillOrder<1, 0>{})), "((_2,_3),(_2,_4)):((_1,_16),(_2,_4))");
}

TEST(Layout, TheCompilerDecidesExactlyWhereTheQuickRuleCannot) {
  EXPECT_EQ(to_string(composition(Layout<Ints<7, 3>, Ints<5, 14>>{}, Layout<_3, _8>{})), "_3:_19");
  EXPECT_EQ(to_string(left_inverse(Layout<Ints<4, 3>, Ints<2, 9>>{})), "(_2,_9,_2):(_0,_1,_8)");
  EXPECT_EQ(to_string(right_inverse(Layout<Ints<2, 2>, Ints<3, -2>>{})), "_2:_3");
  EXPECT_EQ(to_string(upcast<2>(Layout<Ints<3, 2>, Ints<1, 3>>{})), "(_2,_2):(_1,_1)");
  EXPECT_EQ(to_string(complement(Layout<Ints<2, 2>, Ints<2, 3>>{}, _12{})), "_2:_6");
}

template <class L>
void expect_exact_cosize(const L& layout) {
  int64_t largest = 0;
  for (int i = 0; i < size(layout); ++i) largest = std::max<int64_t>(largest, layout(i));
  EXPECT_EQ(cosize(layout), largest + 1) << to_string(layout);
}

TEST(Swizzle, CosizeIsTheLargestValuePlusOne) {
  const auto check = [](auto swizzle, auto inner) {
    expect_exact_cosize(composition(swizzle, inner));
    expect_exact_cosize(composition(swizzle, inner)(_, _1{}));
    expect_exact_cosize(composition(swizzle, at_run_time<3>(inner)));
  };
  check(Swizzle<3, 3, 3>{}, Layout<Ints<8, 64>, Ints<64, 1>>{});
  check(Swizzle<3, 3, 3>{}, Layout<Ints<4, 9>, Ints<64, 1>>{});
  check(Swizzle<3, 20, 3>{}, Layout<Ints<3, 3>, Ints<1, 1 << 23>>{});
  check(Swizzle<2, 0, -3>{}, Layout<Ints<3, 3>, Ints<1, 3>>{});
}

TEST(Swizzle, RegroupingPassesThrough) {
  const auto tile = tile_to_shape(composition(Swizzle<2, 0, 2>{}, Layout<Ints<4, 4>, Ints<4, 1>>{}), Ints<8, 8>{});
  const auto quarters = zipped_divide(tile, Ints<4, 4>{});
  for (int row = 0; row < 8; ++row) {
    for (int column = 0; column < 8; ++column) {
      EXPECT_EQ(quarters(_, make_coord(row / 4, column / 4))(row % 4 + column % 4 * 4), tile(row, column));
    }
  }
}

TEST(Swizzle, RecastingKeepsThePermutationOfMemory) {
  const auto halves = composition(Swizzle<3, 3, 3>{}, Layout<Ints<8, 64>, Ints<64, 1>>{});
  const auto words = upcast<2>(halves);
  EXPECT_EQ(to_string(words), "Sw<3,2,3> o _0 o (_8,_32):(_32,_1)");
  EXPECT_EQ(to_string(downcast<2>(words)), to_string(halves));
  for (int row = 0; row < 8; ++row) EXPECT_EQ(2 * upcast<2>(halves(row, _))(5), halves(row, 10));
  EXPECT_THAT([&] { upcast<2>(composition(Swizzle<1, 1, 1>{}, Layout<Ints<2, 4>, Ints<1, 2>>{})(1, _)); },
              refused_with("not aligned"));
}

}  // namespace
}  // namespace weft::test

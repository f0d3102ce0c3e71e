#include <gmock/gmock.h>

#include <layout/print.hpp>
#include <layout/svg.hpp>

#include "support/errors.hpp"

namespace weft::test {
namespace {

using testing::HasSubstr;
using testing::Not;

TEST(Print, WritesCuTesNotation) {
  testing::internal::CaptureStdout();
  print(make_tile(make_layout(make_shape(_4{}, 8)), _, Int<-3>{}));
  print(" 100%\n");
  print(composition(Swizzle<3, 0, -3>{}, Layout<_8>{}));
  print(make_identity_layout(make_shape(2, 3)));
  EXPECT_EQ(testing::internal::GetCapturedStdout(),
            "((_4,8):(_1,_4),_,_-3) 100%\nSw<3,0,-3> o _0 o _8:_1(2,3):(_1@0,_1@1)");
}

TEST(Print, OutlinesTheTilesOfALogicalDivide) {
  testing::internal::CaptureStdout();
  print_layout(logical_divide(Layout<Shape<_2, _4>>{}, make_tile(_, _2{})));
  EXPECT_EQ(testing::internal::GetCapturedStdout(),
            "(_2,(_2,_2)):(_1,(_2,_4))\n"
            "    0  1   2  3\n"
            "  +------+------+\n"
            "0 | 0  2 | 4  6 |\n"
            "1 | 1  3 | 5  7 |\n"
            "  +------+------+\n");
}

TEST(Grid, NumbersTheTilesOfARaggedOrInterleavedDivide) {
  const Grid grid = draw_tiles(make_layout(make_shape(5, 4)), make_tile(3, Layout<_2, _2>{}));
  for (int row = 0; row < 5; ++row) {
    for (int column = 0; column < 4; ++column) EXPECT_EQ(grid.at(0, row, column).tile, row / 3 + 2 * (column % 2));
  }
}

TEST(Grid, FurtherModesArePages) {
  const Grid grid = draw(make_layout(make_shape(2, 3, 2, 2)));
  EXPECT_THAT(grid.captions, testing::ElementsAre("(_,_,0,0)", "(_,_,1,0)", "(_,_,0,1)", "(_,_,1,1)"));
  EXPECT_EQ(grid.at(2, 1, 2).text, "17");
  EXPECT_EQ(draw(make_layout(5, -2)).at(0, 0, 4).text, "-8");
  EXPECT_EQ(draw(make_identity_layout(make_shape(2, 3))).at(0, 1, 2).text, "(1,2)");
  EXPECT_EQ(to_text(draw(make_layout(make_shape(3, 0)))), "(no elements)\n");
}

TEST(Grid, NamesTheOwnerOfEachElement) {
  const Grid grid = draw_owners(Layout<Shape<Shape<_2, _2>, _2>, Stride<Stride<_2, _0>, _1>>{}, make_shape(2, 3));
  EXPECT_EQ(grid.at(0, 1, 1).text, "T1V1+");
  EXPECT_EQ(grid.at(0, 0, 2).text, "");
  EXPECT_THAT([] { draw_owners(Layout<Shape<_4, _2>>{}, make_shape(2, 3)); }, refused_with("element 6", "only 6"));
}

TEST(Grid, RefusesWhatIsTooLargeToDraw) {
  EXPECT_EQ(draw(make_layout(make_shape(256, 256))).cells.size(), 65536U);
  EXPECT_THAT([] { draw(make_layout(make_shape(1 << 20, 1 << 20))); }, refused_with("1099511627776 cells", "65536"));
}

TEST(Grid, IsColouredOnlyOnRequest) {
  const Grid grid = draw(Layout<_4>{});
  EXPECT_THAT(to_text(grid), Not(HasSubstr("\033")));
  EXPECT_THAT(to_text(grid, true), HasSubstr("\033[30;48;5;"));
}

TEST(Svg, TextStaysText) {
  Grid grid = draw(Layout<_2>{});
  grid.cells[0].text = "<b>";
  const std::string svg = to_svg(grid, "</title><script>&\"\x01\xff\xc3\xa9\xed\xa0\x80");
  EXPECT_THAT(svg, Not(testing::AnyOf(HasSubstr("<script"), HasSubstr("<b>"))));
  EXPECT_THAT(svg, HasSubstr("&#60;script&#62;&#38;&#34;&#65533;&#65533;&#233;&#65533;"));
}

}  // namespace
}  // namespace weft::test

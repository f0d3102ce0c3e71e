// weft-layout, as its users run it. The guide's test covers the ordinary outputs.
#include <gmock/gmock.h>

#include <layout/command_line.hpp>
#include <sstream>

namespace weft::explorer {
namespace {

using testing::AllOf;
using testing::HasSubstr;
using testing::Not;
using testing::StartsWith;

struct Ran {
  int status;
  std::string out, err;
};

Ran weft_layout(std::vector<const char*> arguments, const std::string& input = "", bool terminal = false) {
  arguments.insert(arguments.begin(), "weft-layout");
  std::istringstream in(input);
  std::ostringstream out;
  std::ostringstream err;
  const int status = run(static_cast<int>(arguments.size()), arguments.data(), {in, out, err, terminal});
  return {status, out.str(), err.str()};
}

std::string eval(const std::string& line) { return weft_layout({"eval"}, line).out; }

std::string repeated(const std::string& text, int count) {
  std::string result;
  for (int i = 0; i < count; ++i) result += text;
  return result;
}

TEST(Eval, AnswersEachLineAndGoesOnAfterAnError) {
  const Ran ran =
      weft_layout({"eval"}, "\xef\xbb\xbfsize((4,8):(1,4))\r\n\r\n  \t\nsize(\n coalesce( (2, 4) : (1, 2) )");
  EXPECT_EQ(ran.out, "32\nerror: column 6: expected an integer, '_', '(', '<' or a name, but found the end\n8:1\n");
  EXPECT_EQ(ran.status, exit_refused);
  EXPECT_EQ(weft_layout({"eval", "8:1", "rank(8:1)"}).status, 0);
}

TEST(Eval, ReadsWhatCuTePrints) {
  EXPECT_EQ(eval("(_4,_8):(_1,_-4)"), "(4,8):(1,-4)\n");
  EXPECT_EQ(eval("(_4:_2,_,_3)"), "<4:2,_,3:1>\n");
  EXPECT_EQ(eval("eval((_4,_8):(_1@0,_2@1), 9)"), "(1,4)\n");
  EXPECT_EQ(eval("gmem_ptr[32b](0x7f12) o (_4,8):(_1,_4)"), "(4,8):(1,4)\n");
  const std::string in_elements = "Sw<3,3,3> o 0 o 64:1\n";
  EXPECT_EQ(eval("Sw<3,3,3> o _0 o _64:_1"), in_elements);
  EXPECT_EQ(eval("S<3,3,3> o 0 o 64:1"), in_elements);
  EXPECT_EQ(eval("smem_ptr[16b](0x7f00) o Sw<3,3,3> o _0 o _64:_1"), in_elements);
  // To the left of a pointer, CuTe's swizzle counts bytes.
  EXPECT_EQ(eval("Sw<3,4,3> o smem_ptr[16b](unset) o _64:_1"), in_elements);
  EXPECT_EQ(eval("Sw<3,4,3>_smem_ptr[16b](0x7f00) o _64:_1"), in_elements);
}

TEST(Eval, KeepsASwizzleThroughOtherOperations) {
  EXPECT_EQ(eval("eval(slice(Sw<3,3,3> o (8,8):(8,8), (_,1)), 7)"), "72\n");
  EXPECT_EQ(eval("upcast(Sw<3,3,3> o 64 o (8,64):(64,1), 8)"), "Sw<3,0,3> o 8 o (8,8):(8,1)\n");
  EXPECT_THAT(eval("upcast(Sw<3,3,3> o (8,64):(64,1), 16)"), HasSubstr("runs of 8 elements"));
  EXPECT_THAT(eval("complement(Sw<3,3,3> o 64:1)"), HasSubstr("column 12: complement needs a layout with no swizzle"));
}

TEST(Eval, ResultsNestAsOperands) {
  EXPECT_EQ(eval("zipped_divide(row_major((8,8)), shape((2,4):(1,2)))"), "((2,4),(4,2)):((8,1),(16,4))\n");
  EXPECT_EQ(eval("make_layout(get((2,3):(1,2), 1), complement(3:2))"), "(3,2):(2,1)\n");
  EXPECT_EQ(eval("make_layout((2,3), stride((2,3):(5,7)))"), "(2,3):(5,7)\n");
  EXPECT_EQ(eval("select(group_modes((2,3,4), 0, 2), 1, 0)"), "(4,(2,3))\n");
}

TEST(Eval, PointsAtTheColumnOfAMistake) {
  const Ran ran = weft_layout({"eval", "size((4,8:(1,4]))"});
  EXPECT_EQ(ran.out, "error: column 15: expected ',' or ')', but found ']'\n");
  EXPECT_EQ(ran.err, "  size((4,8:(1,4]))\n                ^\n");
  EXPECT_THAT(eval("size(frob(8:1))"), StartsWith("error: column 6: there is no function 'frob'"));
  EXPECT_THAT(eval("composition(8:1)"), HasSubstr("takes (A, tiler), but was given 1 argument"));
  EXPECT_THAT(eval("eval(8:1, _)"), StartsWith("error: column 11: eval needs a coordinate with no '_'"));
  EXPECT_THAT(eval(std::string("8:1\0", 4)),
              HasSubstr("column 4: expected the end of the expression, but found byte 0"));
  EXPECT_THAT(eval("5 o 8:1"), HasSubstr("an offset must follow a swizzle"));
}

TEST(Eval, RefusesWhatHasNoMeaning) {
  EXPECT_THAT(eval("(4,-8):(1,4)"), HasSubstr("extent -8 is negative"));
  EXPECT_THAT(eval("Sw<3,3,2>"), HasSubstr("Swizzle<3,3,2> needs"));
  EXPECT_THAT(eval("complement(make_identity_layout((2,3)))"), HasSubstr("needs integer strides"));
  EXPECT_THAT(eval("tile_to_shape(2:1, (4,4), (0,0))"), HasSubstr("mode 0 twice"));
  EXPECT_THAT(eval("eval((0,4):(1,1), 2)"), HasSubstr("at least 1"));
}

TEST(Limits, AreStatedWhenPassed) {
  EXPECT_EQ(eval("depth(" + repeated("(", 63) + "1" + repeated(")", 64)), "63\n");
  EXPECT_THAT(eval(repeated("(", 50000)), HasSubstr("deeper than the limit of 64"));
  EXPECT_THAT(eval(repeated("size(", 65) + "1" + repeated(")", 65)), HasSubstr("deeper than the limit of 64"));
  EXPECT_THAT(eval("(" + repeated("(1,1),", 40) + "1)"), HasSubstr("limit of 64 leaves"));
  EXPECT_THAT(eval(repeated("1", 1 << 20) + "\n2"),
              AllOf(HasSubstr("limit of 65536 characters"), testing::EndsWith("\n2\n")));
  EXPECT_THAT(eval("9223372036854775808:1"), HasSubstr("limit of 2^63 - 1"));
  EXPECT_THAT(eval("size((4294967296,4294967296))"), HasSubstr("limit of 2^63 - 1"));
  EXPECT_THAT(eval("composition((1000000007,3):(5,14), 1000000000:3)"), HasSubstr("limit of 67108864 steps"));
  EXPECT_THAT(weft_layout({"show", "(100000,100000)"}).err, HasSubstr("limit of 65536"));
}

TEST(Show, ColoursOnlyATerminalUnlessTold) {
  EXPECT_THAT(weft_layout({"show", "4"}, "", true).out, HasSubstr("\033["));
  EXPECT_THAT(weft_layout({"show", "4"}).out, Not(HasSubstr("\033[")));
  EXPECT_THAT(weft_layout({"show", "4", "--color=never"}, "", true).out, Not(HasSubstr("\033[")));
  EXPECT_THAT(weft_layout({"show", "4", "--color=always"}).out, HasSubstr("\033["));
}

TEST(Show, EscapesATilerInAnSvg) {
  EXPECT_THAT(weft_layout({"show", "--svg", "zipped_divide((4,4):(1,4), <2,2>)"}).out, HasSubstr("&#60;2:1,2:1&#62;"));
}

TEST(Show, ReportsAFileThatItCannotWrite) {
  const std::string path = testing::TempDir() + "no such folder/picture.svg";
  const Ran ran = weft_layout({"show", "4", "--svg", "-o", path.c_str()});
  EXPECT_EQ(ran.status, exit_refused);
  EXPECT_THAT(ran.err, HasSubstr("cannot write " + path));
}

TEST(Explain, ShowsWhereAnOperationFails) {
  const auto failure = [](const char* call) {
    const Ran ran = weft_layout({"explain", call});
    EXPECT_EQ(ran.status, exit_refused) << call;
    return ran.out;
  };
  EXPECT_THAT(failure("(4,6,8):(2,3,5) o 6:3"),
              AllOf(HasSubstr("0 6 7 8 9 15"), HasSubstr("no layout has these values")));
  EXPECT_THAT(failure("complement((8,3):(13,13))"), HasSubstr("the value 13 at both (1,0) and (0,1)"));
  EXPECT_THAT(failure("zipped_divide((4,12):(1,4), <2,(2,2):(1,3)>)"),
              AllOf(HasSubstr("Mode 1:"), HasSubstr("in no tile")));
  EXPECT_THAT(weft_layout({"explain", "size(8:1)"}).err, HasSubstr("explain needs a call to composition"));
}

TEST(CommandLine, MistakesGetTheirOwnStatus) {
  EXPECT_EQ(weft_layout({}).status, exit_usage);
  EXPECT_EQ(weft_layout({"shwo", "4"}).status, exit_usage);
  EXPECT_EQ(weft_layout({"atom"}).status, exit_usage);
  EXPECT_EQ(weft_layout({"atom", "copy.v4", "--threads", "32"}).status, exit_usage);
  EXPECT_EQ(weft_layout({"banks", "32", "--bytes", "3"}).status, exit_usage);
  EXPECT_THAT(weft_layout({"eval", "--help"}).out, HasSubstr("left_inverse(L)"));
}

}  // namespace
}  // namespace weft::explorer

#include <gmock/gmock.h>

#include <profiler/workload.hpp>
#include <support/errors.hpp>

namespace weft::profiler {
namespace {

using test::refused_with;
using testing::ElementsAre;

const std::string header = "suite,m,n,k,batch_count,A,B,C\n";

std::vector<std::string> labels(const std::string& text) {
  std::vector<std::string> result;
  for (const Problem& problem : parse_workload(text).problems) result.push_back(problem.suite + ' ' + problem.label());
  return result;
}

TEST(WorkloadFile, ReadsTheBenchmarks) {
  const Workload workload = read_workload(WORKLOADS);
  ASSERT_EQ(workload.problems.size(), 123);
  EXPECT_EQ(workload.problems.front().label(), "2048x2048x2048 bf16 rcr");
  EXPECT_EQ(workload.problems.back().label(), "4096x4096x4096 f32 ccr strict");
  EXPECT_TRUE(workload.other_columns.empty());
}

TEST(WorkloadFile, ReadsWhatSpreadsheetsSave) {
  for (const char* text : {
           "suite,m,n,k,batch_count,A,B,C\nx,4096,2,3,5,f16:row,f16:column,f32:row",
           "\ufeffsuite,m,n,k,batch_count,A,B,C\r\nx,4096,2,3,5,f16:row,f16:column,f32:row\r\n",
           "suite,m,n,k,batch_count,A,B,C\rx,4096,2,3,5,f16:row,f16:column,f32:row\r",
           "sep=;\nsuite;m;n;k;batch_count;A;B;C\nx;4096,00;2;3;5;f16:row;f16:column;f32:row\n;;;;;;;\n",
           "suite\tm\tn\tk\tbatch_count\tA\tB\tC\nx\t4096\t2\t3\t5\tf16:row\tf16:column\tf32:row\n",
           "Suite, M, N, K, Batch Count, a, b, c\n\nx, 4096.0, 2, 3, 5, F16:Row, F16:COLUMN, F32:row\n\n",
           "My shapes,,\n\nC,B,A,batch_count,k,n,m,suite,,\nf32:row,f16:col,f16:row,5,3,2,\"4,096\",\"x\",,\n",
       }) {
    EXPECT_THAT(labels(text), ElementsAre("x 4096x2x3x5 f16>f32 rcr")) << text;
  }
}

TEST(WorkloadFile, ReadsThousandsUnlessTheyAreAmbiguous) {
  const auto read_m = [](const std::string& cell, char delimiter) {
    std::string head = "m,n,k,A,B,C\n";
    std::string tail = ",1,1,f16:row,f16:row,f16:row";
    for (std::string* text : {&head, &tail}) std::replace(text->begin(), text->end(), ',', delimiter);
    return parse_workload(head + '"' + cell + '"' + tail).problems.at(0).m;
  };
  EXPECT_EQ(read_m("1,000", ','), 1000);
  EXPECT_EQ(read_m("1,000,000.00", ','), 1000000);
  EXPECT_EQ(read_m("2.048", ';'), 2048);
  EXPECT_EQ(read_m("2\u00a0048", ';'), 2048);
  EXPECT_THAT([&] { read_m("1,000", ';'); }, refused_with("\"1,000\""));
  EXPECT_THAT([&] { read_m("2.048", ','); }, refused_with("\"2.048\""));
  EXPECT_THAT([&] { read_m("2,5", ';'); }, refused_with("\"2,5\""));
}

TEST(WorkloadFile, OptionalColumns) {
  EXPECT_THAT(labels("m;n;k;A;B;C;alpha;beta\n1;2;3;f32:row;f32:row;f32:column;-0,5;2\n"),
              ElementsAre(" 1x2x3 f32 rrc alpha=-0.5 beta=2"));
}

TEST(WorkloadFile, KeepsOtherColumns) {
  const Workload workload = parse_workload("m,n,k,note,A,B,C\n1,2,3,\"a, \"\"b\"\"\nc\",f16:row,f16:row,f16:row\n");
  EXPECT_THAT(workload.other_columns, ElementsAre("note"));
  EXPECT_THAT(workload.problems.at(0).other_cells, ElementsAre("a, \"b\"\nc"));
}

TEST(WorkloadFile, NamesABadCellByRowAndColumn) {
  const auto third_row = [](const char* row) { return [row] { parse_workload(header + "\r\n" + row); }; };
  EXPECT_THAT(third_row("x,1,two,3,1,f16:row,f16:row,f16:row"), refused_with("row 3, column n", "\"two\""));
  EXPECT_THAT(third_row("x,-1,2,3,1,f16:row,f16:row,f16:row"), refused_with("row 3, column m", "\"-1\""));
  EXPECT_THAT(third_row("x,1,2,2147483648,1,f16:row,f16:row,f16:row"), refused_with("column k", "2147483647"));
  EXPECT_THAT(third_row("x,1.000,2,3,1,f16:row,f16:row,f16:row"), refused_with("column m", "\"1.000\""));
  EXPECT_THAT(third_row("x,1,2,3,1.05E+06,f16:row,f16:row,f16:row"), refused_with("column batch_count", "digits"));
  EXPECT_THAT(third_row("x,1,2,3,1,f17:row,f16:row,f16:row"), refused_with("column A", "\"f17\"", "bf16"));
  EXPECT_THAT(third_row("x,1,2,3,1,f16:row,f16:up,f16:row"), refused_with("column B", "\"up\""));
  EXPECT_THAT(third_row("x,1,2,3,1,f16:row,f16:row,f16"), refused_with("column C", "no order"));
  EXPECT_THAT(third_row("x,1,2,3,1,f16:row,f16:row"), refused_with("row 3, column C", "empty"));
  EXPECT_THAT(third_row("x,1,2,3,1,f16:row,f16:row,f16:row,7"), refused_with("row 3, column 9"));
  EXPECT_THAT(third_row("\"x,1,2,3,1,f16:row,f16:row,f16:row\n"), refused_with("row 3", "never closed"));
}

TEST(WorkloadFile, RefusesABadFile) {
  EXPECT_THAT([] { parse_workload(""); }, refused_with("no header"));
  EXPECT_THAT([] { parse_workload(header); }, refused_with("no problems"));
  EXPECT_THAT([] { parse_workload("m,n,A,B,C\n"); }, refused_with("no column k"));
  EXPECT_THAT([] { parse_workload("m,n,k,K,A,B,C\n"); }, refused_with("k appears twice"));
  EXPECT_THAT([] { parse_workload(std::string("\xff\xfem\0,\0n\0", 8)); }, refused_with("UTF-8"));
  EXPECT_THAT([] { read_workload("/no/such.csv"); }, refused_with("/no/such.csv", "No such file"));
  EXPECT_THAT([] { read_workload("/dev/zero"); }, refused_with("16 MiB"));
}

}  // namespace
}  // namespace weft::profiler

#include <gmock/gmock.h>

#include <profiler/report.hpp>
#include <profiler/statistics.hpp>

namespace weft::profiler {
namespace {

using testing::ContainsRegex;
using testing::HasSubstr;
using testing::Not;

Result timed(Provider provider, const char* name, double microseconds) {
  Result result;
  result.provider = provider;
  result.operation = result.description = name;
  result.disposition = Disposition::passed;
  result.timing = {microseconds, 0.01};
  return result;
}

Outcome race(const Problem& problem, double weft, double cublas) {
  return {&problem, {timed(Provider::weft, "ours", weft), timed(Provider::cublas, "theirs", cublas)}, 5};
}

Workload two_problems() {
  return parse_workload(
      "suite,m,n,k,A,B,C,note\n"
      "=1+1,1000,1000,500,f16:row,f16:row,f16:row,\"@a,b\"\n"
      "=1+1,8,8,8,f16:row,f16:row,f16:row,\n");
}

TEST(Report, WritesFiguresAndKeepsTextAsText) {
  const Workload workload = two_problems();
  const Outcome outcome = race(workload.problems[0], 10, 25);
  EXPECT_EQ(csv_line(csv_header(workload)),
            "suite,m,n,k,batch_count,A,B,C,alpha,beta,precision,scales,variant,note,Provider,Operation,Disposition,"
            "Runtime,GFLOPs,Speedup,"
            "GBps,Spread,Roofline,Predicted,SplitK,Description,Reason\n");
  EXPECT_EQ(
      csv_line(csv_row(workload, outcome, outcome.results[0])),
      "'=1+1,1000,1000,500,1,f16:row,f16:row,f16:row,1,0,standard,none,,\"'@a,b\",weft,ours,passed,0.01,100000,2.5,"
      "400,0.0100,0.5,,,ours,\n");
}

TEST(Report, SumsUpASuite) {
  const Workload workload = two_problems();
  ScreenReport report(workload, false);
  EXPECT_THAT(report.add(race(workload.problems[0], 10, 80)), ContainsRegex("1/2 .* 8.000x +10.00 .* 80.00 .* 50%"));
  report.add(race(workload.problems[1], 10, 5));
  EXPECT_THAT(report.summary(), ContainsRegex("2 +2.000x +0.500x  8x8x8 f16 rrr"));
  EXPECT_FALSE(report.any_incorrect());
}

TEST(Report, AnIncorrectResultHasNoSpeed) {
  const Workload workload = two_problems();
  Outcome outcome = race(workload.problems[0], 1, 2);
  outcome.results[0].disposition = Disposition::incorrect;
  outcome.results[0].reason = "D(1,2) is wrong";
  outcome.results[0].timing.reset();
  ScreenReport report(workload, false);
  EXPECT_THAT(report.add(outcome), HasSubstr("weft incorrect  ours: D(1,2) is wrong"));
  EXPECT_THAT(report.summary(), Not(HasSubstr("geometric mean")));
  EXPECT_TRUE(report.any_incorrect());
}

TEST(Report, ASweepSeparatesTheModelsChoiceFromTheBestKernel) {
  const Workload workload = two_problems();
  Outcome outcome = race(workload.problems[0], 10, 20);
  outcome.results.push_back(timed(Provider::weft, "forced", 5));
  outcome.results.back().forced = true;
  ScreenReport report(workload, true);
  EXPECT_THAT(report.add(outcome), ContainsRegex("4.000x .* forced\nauto +2.000x .* ours\n"));
  EXPECT_THAT(report.summary(), ContainsRegex("best kernel\\) +1 +4.000x.*\n=1\\+1 +1 +2.000x"));
}

TEST(Statistics, Quantiles) {
  EXPECT_EQ(quantile({3}, 0.75), 3);
  EXPECT_EQ(quantile({9, 1, 2}, 0.5), 2);
  EXPECT_EQ(quantile({4, 1, 2, 100}, 0.5), 3);
}

}  // namespace
}  // namespace weft::profiler

#include <profiler/program.hpp>
#include <profiler/text.hpp>

namespace weft::profiler {
namespace {

using testing::HasSubstr;

class Calibrate : public ProgramTest {
 protected:
  Calibrate() { program_name = "weft-calibrate"; }

  // Timings from a GPU on which, unlike an H100, mma.sync is twice as fast as wgmma.
  const std::string header = "m,n,k,batch_count,A,B,C,beta,Provider,Operation,Runtime,SplitK,Description\n";
  const std::string problem = "4096,4096,4096,1,bf16:row,bf16:column,bf16:row,0,";
  const std::string timings = header + problem + "weft,wgmma_persistent_128x256x64_s4,0.4,1,slow\n" + problem +
                              "weft,mma_128x128x32_s4,0.2,1,fast\n" + problem + "cublas,cublasGemmEx,0.1,,\n";
};

TEST_F(Calibrate, ChecksTheBuiltInTable) {
  write("in.csv", timings);
  ASSERT_EQ(run("--check in.csv"), 0) << screen;
  EXPECT_THAT(screen, testing::ContainsRegex("picks slow .* over fast .*takes 2.000x"));
}

TEST_F(Calibrate, FitsATableThatPicksTheFasterKernel) {
  write("in.csv", timings);
  ASSERT_EQ(run("in.csv"), 0) << screen;
  EXPECT_THAT(screen, HasSubstr("inline constexpr Calibration"));
  EXPECT_THAT(screen, HasSubstr("takes 1.000x"));
}

TEST_F(Calibrate, ChangesOnlyTheRowsOfKernelsThatWereTimed) {
  write("in.csv", timings);
  ASSERT_EQ(run("--keep-shared in.csv"), 0) << screen;
  const std::vector<std::string> both = split(screen, '\n');
  write("in.csv", header + problem + "weft,mma_128x128x32_s4,9,1,\n");
  ASSERT_EQ(run("--keep-shared in.csv"), 0) << screen;
  std::vector<std::string> changed = split(screen, '\n');
  std::erase_if(
      changed, [&](const std::string& line) { return std::ranges::count(both, line) > 0 || line.starts_with("over"); });
  EXPECT_THAT(changed, testing::UnorderedElementsAre(testing::EndsWith("// mma_128x128x32_s4"),
                                                     HasSubstr("// wgmma_persistent_128x256x64_s4")));
}

TEST_F(Calibrate, NamesABadRow) {
  write("in.csv", header + problem + "weft,mma_128x128x32_s4,soon,1,\n");
  EXPECT_EQ(run("in.csv"), 2);
  EXPECT_THAT(screen, HasSubstr("in.csv: row 2: column Runtime has \"soon\""));
  write("in.csv", header);
  EXPECT_EQ(run("in.csv"), 2);
  EXPECT_THAT(screen, HasSubstr("no timings"));
}

}  // namespace
}  // namespace weft::profiler

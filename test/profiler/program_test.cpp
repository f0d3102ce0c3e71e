#include "program.hpp"

namespace weft::profiler {
namespace {

using testing::Contains;
using testing::Each;
using testing::ElementsAre;
using testing::HasSubstr;

TEST_F(ProgramTest, VerifiesAWorkloadInTheEmulator) {
  write("in.csv",
        "suite;m;n;k;batch_count;A;B;C;beta\r\n"
        "small;33;17;40;2;f16:column;f16:row;f32:row;0,5\r\n"
        "fp8;16;16;16;1;e4m3:row;e4m3:column;bf16:row;0\r\n"
        "mixed;16;16;16;1;f16:row;bf16:column;bf16:row;0\r\n"
        "huge;2147483647;2147483647;2147483647;2147483647;f16:row;f16:row;f16:row;0\r\n");
  ASSERT_EQ(run("--device=emulator --workloads=in.csv --output=out.csv"), 0) << screen;
  EXPECT_THAT(column("suite"), ElementsAre("small", "fp8", "mixed", "huge"));
  EXPECT_THAT(column("Disposition"), ElementsAre("passed", "passed", "not_supported", "not_supported"));
  EXPECT_THAT(column("Runtime"), Each(""));
  EXPECT_FALSE(std::filesystem::exists(folder / "out.csv.partial"));
}

TEST_F(ProgramTest, VerifiesEveryType) {
  const std::string sizes = "--device=emulator --m=5 --n=131 --k=133 --beta=1 --output=out.csv ";
  for (const auto& [flags, count] : {std::pair{"--A=tf32,f64,cf64,e5m2,s8,u4", 6},
                                     {"--A=f32,cf32 --precision=standard,strict,fast,tf32", 8},
                                     {"--A=e4m3 --scales=tensor,row,block --C=f32:column,e4m3", 6},
                                     {"--A=s8 --C=s4,u8 --alpha=0.0001", 2}}) {
    ASSERT_EQ(run(sizes + flags), 0) << screen;
    EXPECT_EQ(column("Disposition"), Row(count, "passed")) << screen;
  }
  EXPECT_EQ(run(sizes + "--precision=half"), 2);
  EXPECT_THAT(screen, HasSubstr("standard, strict, fast, tf32"));
}

TEST_F(ProgramTest, RunsEachMatchingKernel) {
  ASSERT_EQ(run("--device=emulator --m=24 --n=40 --k=256 '--kernels=*' --split_k_slices=1,2 --output=out.csv"), 0)
      << screen;
  EXPECT_THAT(column("Disposition"), Contains("passed"));
  EXPECT_THAT(column("SplitK"), testing::IsSupersetOf({"1", "2"}));
  const Row operations = column("Operation");
  ASSERT_EQ(run("--mode=enumerate"), 0) << screen;
  for (const std::string& operation : operations) EXPECT_THAT(screen, HasSubstr('\n' + operation + ' '));
}

TEST_F(ProgramTest, BadInputLeavesFilesAlone) {
  const std::string workload = "m,n,k,A,B,C\n1,1,1,f16:row,f16:row,f16:row\n";
  write("out.csv", workload);
  write("in.csv", "m,n,k,A,B,C\n1,x,1,f16:row,f16:row,f16:row\n");
  EXPECT_EQ(run("--device=emulator --workloads=in.csv --output=out.csv"), 2);
  EXPECT_THAT(screen, HasSubstr("in.csv: row 2, column n"));
  EXPECT_EQ(run("--device=emulator --workloads=out.csv --output=./out.csv"), 2);
  EXPECT_THAT(screen, HasSubstr("would replace the workload file"));
  EXPECT_EQ(run("--device=1000 --output=out.csv"), 2);
  EXPECT_THAT(screen, testing::ContainsRegex("no usable GPU|no GPU 1000"));
  EXPECT_EQ(read("out.csv"), workload);
}

TEST_F(ProgramTest, NamesAnOutputThatCannotBeWritten) {
  EXPECT_EQ(run("--device=emulator --output=missing/out.csv"), 2);
  EXPECT_THAT(screen, HasSubstr("cannot write missing/out.csv"));
}

}  // namespace
}  // namespace weft::profiler

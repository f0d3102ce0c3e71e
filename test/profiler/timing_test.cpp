// The parts of the profiler that need a GPU. These check that the figures agree, not how large they are.
#include "program.hpp"

namespace weft::profiler {
namespace {

using testing::ContainsRegex;
using testing::Each;
using testing::HasSubstr;

TEST_F(ProgramTest, TimesBothProviders) {
  ASSERT_EQ(run("--m=200 --n=136 --k=72 --batch_count=1,3 --beta=0,0.5 --C=bf16:row,f32:column --A=bf16:column "
                "--profiling-iterations=10 --output=out.csv"),
            0)
      << screen;
  EXPECT_THAT(screen, HasSubstr("geometric mean"));
  ASSERT_THAT(column("Disposition"), testing::AllOf(testing::SizeIs(16), Each("passed")));
  const Row providers = column("Provider");
  const Row runtimes = column("Runtime");
  const Row speedups = column("Speedup");
  for (size_t i = 0; i < providers.size(); i += 2) {
    EXPECT_EQ(providers[i] + ' ' + providers[i + 1], "weft cublas");
    EXPECT_NEAR(std::stod(speedups[i]) * std::stod(runtimes[i]) / std::stod(runtimes[i + 1]), 1, 1e-4);
  }
}

TEST_F(ProgramTest, EveryTypeHasABaseline) {
  ASSERT_EQ(run("--m=256 --n=256 --k=256 --A=f32,tf32,f64,cf32,cf64,s8,s4 --profiling-duration=1 --output=out.csv"), 0)
      << screen;
  EXPECT_EQ(column("Disposition"), Row(14, "passed")) << screen;
  EXPECT_EQ(column("Provider").back(), "peer");
}

TEST_F(ProgramTest, MeasuresErrors) {
  ASSERT_EQ(run("--mode=accuracy --m=64 --n=64 --k=512 --A=f32"), 0) << screen;
  // Those of cuBLAS, standard, strict, fast and tf32.
  EXPECT_THAT(screen, ContainsRegex("signed +[0-9.]+e-0[78]( +[0-9.]+e-0[78] +[0-9.]+x){3} +[0-9.]+e-0[4-7] "));
}

TEST_F(ProgramTest, NamesTheOperations) {
  EXPECT_EQ(run("--operation=conv"), 2);
  EXPECT_THAT(screen, HasSubstr("\"conv\" is not one of gemm"));
}

TEST_F(ProgramTest, DescribesTheDevice) {
  ASSERT_EQ(run("--device-info"), 0) << screen;
  EXPECT_THAT(screen, ContainsRegex("compute capability [0-9]+\\.[0-9], [1-9][0-9]* SMs"));
}

TEST_F(ProgramTest, MeasuresHostTime) {
  ASSERT_EQ(run("--mode=overhead --m=64 --n=64 --k=64"), 0) << screen;
  EXPECT_THAT(screen, ContainsRegex("weft( +[0-9.]+){5}\ncublas( +[0-9.]+){5}\n"));
}

}  // namespace
}  // namespace weft::profiler

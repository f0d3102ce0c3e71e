#include <gmock/gmock.h>

#include <algorithm>
#include <array>
#include <profiler/settings.hpp>
#include <set>
#include <support/errors.hpp>

namespace weft::profiler {
namespace {

using test::refused_with;
using testing::AllOf;
using testing::ElementsAre;
using testing::Ge;
using testing::Le;
using Words = std::vector<const char*>;

constexpr KernelInfo kernel(const char* name, Type type, int tile_m, int stages) {
  const uint32_t inputs = 1U << static_cast<int>(type);
  return {name,
          inputs,
          Type::f32,
          type != Type::f32,
          {tile_m, 64, 32},
          {16, 8, 16},
          stages,
          1,
          80,
          120,
          math_for(type, Precision::strict)};
}
constexpr std::array catalogue = {kernel("mma_bf16", Type::bf16, 64, 3), kernel("mma_bf16_wide", Type::bf16, 128, 4),
                                  kernel("fma_f32", Type::f32, 64, 2)};

Settings parse(Words words) {
  words.insert(words.begin(), "weft-profiler");
  const std::optional<Settings> settings = parse_command_line(static_cast<int>(words.size()), words.data());
  if (!settings) throw Error("it printed the help");
  return *settings;
}

KernelChoice choose(const Settings& settings) {
  return choose_kernels(settings.filter, std::array{catalogue.data(), &catalogue[1], &catalogue[2]});
}

std::vector<std::string> kernel_names(const Words& words) {
  const KernelChoice choice = choose(parse(words));
  std::vector<std::string> names(choice.automatic ? 1 : 0, "auto");
  for (const KernelInfo* info : choice.forced) names.emplace_back(info->name);
  return names;
}

std::vector<Problem> problems(const Words& words) {
  const Settings settings = parse(words);
  return load_workload(settings, choose(settings)).problems;
}

std::vector<std::string> labels(const Words& words) {
  std::vector<std::string> result;
  for (const Problem& problem : problems(words)) result.push_back(problem.label());
  return result;
}

TEST(CommandLine, Defaults) {
  EXPECT_THAT(labels({}), ElementsAre("1024x1024x1024 bf16 rcr"));
  EXPECT_THAT(labels({"--device=emulator", "--A=f16:column"}), ElementsAre("128x128x128 f16 ccr"));
  EXPECT_THAT(labels({"--kernels=fma"}), ElementsAre("1024x1024x1024 f32 rcr"));
}

TEST(CommandLine, SweepsListsAndRanges) {
  EXPECT_THAT(labels({"--m=8,16:32:16", "--n=1:2", "--k=4"}),
              ElementsAre("8x1x4 bf16 rcr", "8x2x4 bf16 rcr", "16x1x4 bf16 rcr", "16x2x4 bf16 rcr", "32x1x4 bf16 rcr",
                          "32x2x4 bf16 rcr"));
  EXPECT_THAT(labels({"--m=1", "--n=1", "--k=1", "--batch_count=7", "--alpha=-1", "--beta=0:1:0.5", "--C=f32:column",
                      "--A=f16"}),
              ElementsAre("1x1x1x7 f16>f32 rcc alpha=-1", "1x1x1x7 f16>f32 rcc alpha=-1 beta=0.5",
                          "1x1x1x7 f16>f32 rcc alpha=-1 beta=1"));
  EXPECT_EQ(problems({"--alpha=0:1:0.1"}).size(), 11);
}

TEST(CommandLine, TakesTheFlagsOfCutlass) {
  const Settings settings =
      parse({"--operation=Gemm", "--providers=cuBLAS", "--split_k_slices=1:4:3", "--warmup-iterations=5",
             "--profiling-iterations=20", "--verification-enabled=false", "--mode=enumerate", "--output=x.csv"});
  EXPECT_FALSE(settings.weft);
  EXPECT_TRUE(settings.cublas);
  EXPECT_THAT(settings.split_k, ElementsAre(1, 4));
  EXPECT_EQ(settings.timing.warmup_iterations, 5);
  EXPECT_EQ(settings.timing.iterations, 20);
  EXPECT_FALSE(settings.verify);
  EXPECT_EQ(settings.mode, Mode::enumerate);
  EXPECT_EQ(settings.output_path, "x.csv");
  EXPECT_EQ(parse({"--device-info"}).mode, Mode::device_info);
}

TEST(CommandLine, SelectsKernels) {
  EXPECT_THAT(kernel_names({}), ElementsAre("auto"));
  EXPECT_THAT(kernel_names({"--accum=f32"}), ElementsAre("auto"));
  EXPECT_THAT(kernel_names({"--kernels=*"}), ElementsAre("mma_bf16", "mma_bf16_wide", "fma_f32"));
  EXPECT_THAT(kernel_names({"--kernels=mma_bf16"}), ElementsAre("mma_bf16"));
  EXPECT_THAT(kernel_names({"--kernels=auto,m?a*wide,f32"}), ElementsAre("auto", "mma_bf16_wide", "fma_f32"));
  EXPECT_THAT(kernel_names({"--op_class=simt"}), ElementsAre("fma_f32"));
  EXPECT_THAT(kernel_names({"--cta_m=64", "--stages=3:8", "--inst_m=16"}), ElementsAre("mma_bf16"));
}

TEST(CommandLine, SelectsSuites) {
  EXPECT_EQ(problems({"--workloads=" WORKLOADS, "--suites=Decode,unaligned"}).size(), 29);
}

TEST(CommandLine, DrawsRandomProblems) {
  EXPECT_EQ(labels({"--random=50", "--seed=7"}), labels({"--random=50", "--seed=7"}));
  EXPECT_NE(labels({"--random=50", "--seed=7"}), labels({"--random=50", "--seed=8"}));
  EXPECT_NE(labels({"--random=50"}), labels({"--random=50"}));

  int aligned = 0;
  int small = 0;
  std::set<std::pair<Order, Order>> orders;
  for (const Problem& problem : problems({"--random=2000", "--seed=1"})) {
    EXPECT_THAT((std::array{problem.m, problem.n, problem.k}), testing::Each(AllOf(Ge(1), Le(16384))));
    aligned += static_cast<int>((problem.m | problem.n | problem.k) % 64 == 0);
    small += static_cast<int>(problem.m <= 128);
    orders.emplace(problem.a.order, problem.b.order);
  }
  EXPECT_NEAR(aligned, 1000, 2);
  EXPECT_NEAR(small, 1000, 100) << "128 is the median of a log-uniform 1..16384";
  EXPECT_EQ(orders.size(), 4);
}

TEST(CommandLine, NamesWhatIsWrong) {
  const auto run = [](const Words& words) { return [words] { problems(words); }; };
  EXPECT_THAT(run({"--m=0"}), refused_with("--m", "\"0\""));
  EXPECT_THAT(run({"--k=8:4"}), refused_with("--k", "ends before it starts"));
  EXPECT_THAT(run({"--alpha=1:2:0"}), refused_with("--alpha", "step"));
  EXPECT_THAT(run({"--beta=nan"}), refused_with("--beta", "finite"));
  EXPECT_THAT(run({"--n=1:2000000000"}), refused_with("--n", "limit"));
  EXPECT_THAT(run({"--m=1:1000", "--n=1:1000"}), refused_with("limit of 100000"));
  EXPECT_THAT(run({"--B=f16:diagonal"}), refused_with("--B", "diagonal"));
  EXPECT_THAT(run({"--operation=conv2d", "--mode=accuracy"}), refused_with("--operation", "only gemm"));
  EXPECT_THAT(run({"--providers=cudnn"}), refused_with("cudnn"));
  EXPECT_THAT(run({"--speed=high"}), refused_with("--speed"));
  EXPECT_THAT(run({"--kernels=wgmma"}), refused_with("no kernel matches \"wgmma\""));
  EXPECT_THAT(run({"--accum=f16"}), refused_with("no kernel has"));
  EXPECT_THAT(run({"--workloads=" WORKLOADS, "--m=4"}), refused_with("excludes"));
  EXPECT_THAT(run({"--workloads=" WORKLOADS, "--suites=sparse"}), refused_with("no suite \"sparse\""));
  EXPECT_THAT(run({"--device=emulator", "--providers=cublas"}), refused_with("cuBLAS does not run"));
}

TEST(CommandLine, ConvolutionFlagsBecomeWordsOfTheVariant) {
  const Settings settings =
      parse({"--operation=Conv2d", "--conv_kind=dgrad", "--n=8", "--h=7:14:7", "--c=3", "--pad_h=0"});
  const std::vector<Problem> problems = load_workload(settings, choose(settings)).problems;
  ASSERT_EQ(problems.size(), 2);
  EXPECT_EQ(problems[1].n, 8);
  EXPECT_EQ(problems[1].variant, "conv_kind=dgrad c=3 h=14 pad_h=0");
  EXPECT_THAT([] { parse({"--stride_w=2"}); }, refused_with("--stride_w", "conv2d"));
}

}  // namespace
}  // namespace weft::profiler

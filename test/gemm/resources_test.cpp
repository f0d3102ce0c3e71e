// Workspace, the cap on SMs, streams and threads.
#include <future>

#include "harness.hpp"

namespace weft::test {
namespace {

// A long K, which is worth splitting, and odd pitches, which are worth repacking.
const Case wants_workspace[] = {{.m = 40, .n = 72, .k = emulated ? 2056 : 32776, .beta = 1},
                                {.m = emulated ? 131 : 1031, .n = emulated ? 133 : 1033, .k = emulated ? 135 : 1035}};

void expect_keeps_to_the_callers_workspace(const Case& test) {
  SCOPED_TRACE(test);
  Problem problem(test);
  const size_t bytes = problem.plan().workspace_bytes;
  // It starts as NaN, and is used twice: the library may assume nothing of its contents.
  GuardedMatrix workspace(Type::f32, 1, static_cast<int64_t>(bytes / sizeof(float) + 1));
  workspace.upload();
  problem.options.workspace = {const_cast<void*>(workspace.view().data), bytes};
  EXPECT_EQ(problem.plan().workspace_bytes, bytes);
  for (int use = 0; use < 2; ++use) {
    problem.launch();
    EXPECT_TRUE(problem.verify());
  }
  EXPECT_EQ(workspace.device_matches_host(), bytes == 0);
  workspace.download();
  EXPECT_TRUE(workspace.guards_intact());
}

TEST(Workspace, TheCallersIsUsedWithinItsBounds) {
  for (Case test : wants_workspace) {
    test.split_k = test.beta != 0 ? 16 : 0;
    expect_keeps_to_the_callers_workspace(test);
  }
  for (const Mix mix : main_mixes) {
    expect_keeps_to_the_callers_workspace(
        Case{.m = 37, .n = 21, .k = 75, .batch_count = 2, .a = {Order::column}, .kernel = kernels_for(mix).back()}.in(
            mix));
  }
}

TEST(Workspace, TheSplitOfFloatsTakesOneAndAHalfTimesTheInputs) {
  constexpr int size = 2048;
  const Problem problem({.m = size, .n = size, .k = size, .input = Type::f32, .alpha = 0});
  const Plan plan = plan_gemm(problem.a.view(), problem.b.view(), problem.d.view());
  EXPECT_LE(plan.workspace_bytes, 1.5 * 2 * size * size * sizeof(float)) << plan.description;
}

TEST(Workspace, NoTypeNeedsOne) {
  const int size = emulated ? 40 : 520;
  for (const Mix mix : main_mixes) {
    EXPECT_TRUE(computes(
        Case{.m = size + 1, .n = size + 3, .k = size + 5, .b = {Order::row}, .beta = 1, .workspace = false}.in(mix)));
    EXPECT_TRUE(computes(Case{.m = size, .n = size, .k = 160, .workspace = false}.in(mix)));
  }
}

TEST(Workspace, ASmallOneOnlyMakesItSlower) {
  for (const Case& test : wants_workspace) {
    Problem problem(test);
    GuardedMatrix workspace(Type::f32, 1, 4);
    workspace.upload();
    problem.options.workspace = {const_cast<void*>(workspace.view().data), 4 * sizeof(float)};
    EXPECT_LE(problem.plan().workspace_bytes, problem.options.workspace.bytes);
    problem.launch();
    EXPECT_TRUE(problem.verify());
    workspace.download();
    EXPECT_TRUE(workspace.guards_intact());
  }
}

TEST(MaxSms, AnyCapComputes) {
  for (const int max_sms : {1, 2, 3, 5, 100000}) {
    EXPECT_TRUE(
        computes({.m = emulated ? 264 : 1160, .n = emulated ? 136 : 776, .k = 136, .beta = 1, .max_sms = max_sms}));
    EXPECT_TRUE(computes({.m = 16, .n = 136, .k = emulated ? 1032 : 8200, .beta = 1, .max_sms = max_sms}));
  }
}

// The second call may start before the first has ended, so it must wait before it reads or overwrites anything.
TEST(Streams, EachCallSeesTheOneBefore) {
  const Stream stream;
  for (const int size : {emulated ? 72 : 1024, emulated ? 35 : 517}) {
    for (const int m : {8, size}) {
      Problem first({.m = m, .n = size, .k = 4 * size});
      GuardedMatrix weights(Type::bf16, size, size);
      GuardedMatrix as_a(Type::bf16, m, size);
      GuardedMatrix as_b(Type::bf16, size, m);
      weights.fill_random(7);
      for (GuardedMatrix* matrix : {&weights, &as_a, &as_b}) matrix->upload();

      first.options.stream = stream;
      first.launch();
      gemm(first.d.view(), weights.view(), as_a.view(), {.stream = stream});
      ASSERT_TRUE(first.verify());
      as_a.download();
      EXPECT_TRUE(matches({as_a}, product_of(first.d, weights), 1 << 14));

      // Here the product is B, and is overwritten as soon as it has been used.
      Problem second({.m = size, .n = m, .k = 4 * size});
      second.options.stream = stream;
      second.launch();
      ASSERT_TRUE(second.verify());
      const ReferenceGemm expected = product_of(weights, second.d);
      second.d.fill(0);
      second.d.upload();
      second.launch();
      gemm(weights.view(), second.d.view(), as_b.view(), {.stream = stream});
      gemm(second.a.view(), second.b.view(), second.d.view(), {.alpha = -8, .stream = stream});
      as_b.download();
      EXPECT_TRUE(matches({as_b}, expected, 1 << 14));
    }
  }
}

// Preparing the second call's operands must wait for the first call's D, and for its last use of the workspace.
TEST(Streams, PreparationWaitsForTheCallBefore) {
  const int size = emulated ? 40 : 1032;
  const Stream stream;
  for (const Mix mix : {Mix{Type::f32, Type::f32}, {Type::f32, Type::f32, Precision::fast}, {Type::cf64, Type::cf64}}) {
    Problem first(
        Case{.m = size, .n = size, .k = size, .kernel = emulated ? kernels_for(mix).back() : nullptr}.in(mix));
    GuardedMatrix next(mix.output, size, size);
    first.options.stream = stream;
    first.launch();
    gemm(first.d.view(), first.b.view(), next.view(), first.options);
    ASSERT_TRUE(first.verify());
    next.download();
    EXPECT_TRUE(matches({next}, product_of(first.d, first.b), 1 << 12)) << mix;
  }
}

TEST(Streams, EightThreadsOnEightStreams) {
  constexpr int threads = 8;
  const Stream streams[threads];
  std::vector<Problem> problems;
  problems.reserve(threads);
  for (int i = 0; i < threads; ++i) {
    Case test = wants_workspace[i % 2];
    test.m += i;
    test.k /= 4;
    test.beta = 0;
    test.seed = i;
    problems.emplace_back(test).options.stream = streams[i];
  }
  std::vector<std::future<void>> done;
  done.reserve(threads);
  for (const Problem& problem : problems) {
    done.push_back(std::async(std::launch::async, [&problem] {
      for (int repeat = 0; repeat < (emulated ? 2 : 50); ++repeat) problem.launch();
    }));
  }
  for (std::future<void>& thread : done) thread.get();
  for (Problem& problem : problems) EXPECT_TRUE(problem.verify());
}

}  // namespace
}  // namespace weft::test

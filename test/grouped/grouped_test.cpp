// Grouped GEMM keeps the contract of the ordinary one in each group, and no group sees another's numbers.
#include <deque>
#include <support/errors.hpp>

#include "ragged_problem.hpp"

namespace weft::test::grouped {
namespace {

testing::AssertionResult computes_ragged(Ragged side, const std::vector<int>& ends, const Case& test) {
  RaggedProblem problem(side, ends, test);
  problem.launch();
  return problem.verify();
}

TEST(Grouped, RaggedMWithEmptyAndUnalignedGroups) {
  for (Case test : paths(170, 24, 140)) {
    EXPECT_TRUE(computes_ragged(Ragged::m, {0, 1, 1, 135, 160}, test));
    test.alpha = 0.5;
    test.beta = 2;
    test.max_sms = 1;
    EXPECT_TRUE(computes_ragged(Ragged::m, {70, 70, 165}, test));
  }
}

TEST(Grouped, RaggedKWithEmptyAndUnalignedGroups) {
  for (Case test : paths(20, 24, 330)) {
    EXPECT_TRUE(computes_ragged(Ragged::k, {0, 8, 16, 16, 32, 37, 325}, test));
    test.beta = -1;
    test.d.order = Order::column;
    test.max_sms = 1;
    EXPECT_TRUE(computes_ragged(Ragged::k, {128, 128, 330}, test));
  }
}

// Enough for the wide tiles.
TEST(Grouped, ManyTiles) {
  const int scale = emulated ? 1 : 8;
  for (const Type output : {Type::bf16, Type::f32}) {
    const cf64 beta = output == Type::bf16 ? 1 : 0;
    EXPECT_TRUE(computes_ragged(Ragged::m, {150 * scale, 199 * scale},
                                {.m = 200 * scale, .n = 512 * scale, .k = 72, .output = output, .beta = beta}));
    EXPECT_TRUE(computes_ragged(
        Ragged::k, {5, 90},
        {.m = 256 * scale, .n = 256 * scale, .k = 96, .output = output, .a = columns, .b = rows, .beta = beta}));
  }
  for (const Ragged side : {Ragged::m, Ragged::k}) {
    EXPECT_TRUE(computes_ragged(side, {70, 130 * scale},
                                {.m = 130 * scale,
                                 .n = 500 * scale,
                                 .k = 144 * scale,
                                 .input = Type::e4m3,
                                 .output = Type::bf16,
                                 .max_sms = emulated ? 1 : 16}));
  }
  EXPECT_TRUE(computes_ragged(Ragged::m, {2300, 2400}, {.m = 2400, .n = emulated ? 8 : 520, .k = 8}));
}

// The scheduler leaps over groups eight at a time.
TEST(Grouped, ManyGroupsMostlyEmpty) {
  std::vector<int> ends(67);
  for (int group = 0, end = 0; group < 67; ++group) ends[group] = end += group % 21 == 4 ? 65 + group / 2 : group / 60;
  EXPECT_TRUE(computes_ragged(Ragged::m, ends, {.m = 250, .n = 8, .k = 8}));
  EXPECT_TRUE(computes_ragged(Ragged::k, ends, {.m = 8, .n = 8, .k = 250, .a = columns, .b = rows}));
}

TEST(Grouped, NanDoesNotLeakIntoNeighbours) {
  for (const Ragged side : {Ragged::m, Ragged::k}) {
    for (const Case& test : paths(side == Ragged::m ? 90 : 16, 16, 90)) {
      RaggedProblem problem(side, {19, 30, 77}, test);
      for (const int i : {19, 29, 77, 89}) {
        side == Ragged::m ? problem.a.set(i, 3, NAN) : problem.a.set(3, i, NAN);
        if (side == Ragged::k) problem.b.set(i, 5, NAN);
      }
      problem.route({19, 30, 77});
      problem.launch();
      EXPECT_TRUE(problem.verify(1));
      EXPECT_TRUE(std::isnan(side == Ragged::m ? problem.d.get(19, 0) : problem.d.get(3, 0, 1)));
    }
  }
}

TEST(Grouped, EndsThatRunBackwardsOrPastTheEndAreClamped) {
  for (const Ragged side : {Ragged::m, Ragged::k}) {
    for (const Case& test : paths(40, 16, 40))
      EXPECT_TRUE(computes_ragged(side, {-5, 20, 7, INT32_MIN, 33, INT32_MAX, 12}, test));
  }
}

TEST(Grouped, EmptyProblemsAndAlphaZero) {
  for (const Ragged side : {Ragged::m, Ragged::k}) {
    EXPECT_TRUE(computes_ragged(side, {}, {.m = 8, .n = 8, .k = 8}));
    EXPECT_TRUE(computes_ragged(side, {0, 0}, {.m = 8, .n = 8, .k = 8}));
    EXPECT_TRUE(computes_ragged(side, {3, 8}, {.m = 0, .n = 8, .k = 8}));
    EXPECT_TRUE(computes_ragged(side, {3, 8}, {.m = 8, .n = 8, .k = 0, .beta = 2}));
    EXPECT_TRUE(computes_ragged(side, {3, 8}, {.m = 8, .n = 8, .k = 8, .alpha = 0, .beta = 2}));
  }
}

TEST(Grouped, ExpertsInSeparateAllocations) {
  for (const bool workspace : {true, false})
    EXPECT_TRUE(
        computes_ragged(Ragged::m, {9, 30},
                        {.m = 30, .n = 16, .k = 24, .b = {.batching = Batching::pointers}, .workspace = workspace}));
}

GemmOperands operands_of(const Problem& problem) {
  const GemmOptions& options = problem.options;
  return {problem.a.view(), problem.b.view(), problem.d.view(), options.c, options.scale_a, options.scale_b};
}

void expect_list_computes(int count, Mix mix, double beta, int max_sms) {
  std::deque<Problem> problems;
  std::vector<GemmOperands> list;
  for (int i = 0; i < count; ++i) {
    const auto storage = [&](int turn) { return i % 7 == turn ? odd : (i >> turn) % 2 == 0 ? rows : columns; };
    Case test = Case{.m = i == 1 ? 140 : 11 * i % 37,
                     .n = 8 + 5 * i % 24,
                     .k = (i + 5) % 9 * 17,
                     .a = storage(0),
                     .b = storage(1),
                     .d = storage(2),
                     .beta = beta,
                     .seed = 1U + i}
                    .in(mix);
    if (i % 3 == 0) test.c = rows;
    if (is_fp8(mix.a)) {
      test.a = rows;
      test.scale_a = Scaling{Span::one, i % 2 == 0};
      test.scale_b = Scaling{Span::block, i % 2 == 0};
    }
    list.push_back(operands_of(problems.emplace_back(test)));
  }
  grouped_gemm(list, {.beta = beta, .max_sms = max_sms});
  for (Problem& problem : problems) EXPECT_TRUE(problem.verify());
}

TEST(Grouped, ListsOfAnySizesOrdersAndAlignments) {
  expect_list_computes(0, {Type::f16, Type::f16}, 0, 0);
  expect_list_computes(emulated ? 12 : 100, {Type::f16, Type::f32}, 0, 0);
  expect_list_computes(50, {Type::bf16, Type::bf16}, 0.5, 3);
  expect_list_computes(8, {Type::e4m3, Type::bf16}, 0, 2);
}

TEST(Grouped, RefusesBeforeAnyLaunch) {
  const RaggedProblem problem(Ragged::m, {9, 30}, {.m = 30, .n = 16, .k = 24});
  const AnyMatrix a = problem.a.view(), b = problem.b.view(), d = problem.d.view();
  const std::int32_t* const ends = problem.ends.device();
  EXPECT_THAT([&] { grouped_gemm(a, b, d, ragged_m(ends, 3)); },
              refused_with("grouped_test.cpp:", "B is a batch of 2", "(3)"));
  EXPECT_THAT([&] { grouped_gemm(a, b, d, ragged_k(ends, 2)); }, refused_with("B is a batch of 2", "ragged k"));
  EXPECT_THAT([&] { grouped_gemm(a, b, d, ragged_m(ends, -1)); }, refused_with("-1 groups"));
  EXPECT_THAT([&] { grouped_gemm(a, b, d, ragged_m(nullptr, 2)); }, refused_with("ends", "null"));
  EXPECT_THAT([&] { grouped_gemm(a, b, d, ragged_m(problem.ends.host(), 2)); }, refused_with("ends", "host memory"));
  EXPECT_THAT([&] { grouped_gemm(a, b, d, ragged_m(static_cast<const std::int32_t*>(d.data), 2)); },
              refused_with("D overlaps", "ends"));
  EXPECT_THAT([&] { grouped_gemm(a, b, d.transposed(), ragged_m(ends, 2)); }, refused_with("row-major"));
  EXPECT_THAT([&] { grouped_gemm(a, b.transposed(), d, ragged_m(ends, 2)); }, refused_with("k must agree"));
  EXPECT_TRUE(problem.d.device_matches_host());

  const Problem first({.m = 8, .n = 8, .k = 8}), second({.m = 8, .n = 8, .k = 8}), floats({.input = Type::f32});
  const auto list = [](GemmOperands x, GemmOperands y) { return [=] { grouped_gemm(std::vector{x, y}); }; };
  GemmOperands chained = operands_of(second);
  chained.a = first.d.view();
  EXPECT_THAT(list(operands_of(first), chained), refused_with("D of product 0", "A of product 1"));
  EXPECT_THAT(list(operands_of(first), operands_of(floats)), refused_with("product 1", "types differ"));
  EXPECT_THAT(list(operands_of(floats), operands_of(first)), refused_with("product 0", "unsupported types"));
  EXPECT_TRUE(first.d.device_matches_host());
}

}  // namespace
}  // namespace weft::test::grouped

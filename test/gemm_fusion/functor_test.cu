// weft::fuse and weft::fuse_pairs, on each mainloop and scheduler.
#include <cuda_fp8.h>

#include <gemm/fusion.hpp>
#include <support/device.hpp>
#include <support/errors.hpp>

#include "product.hpp"

namespace weft::test {
namespace {

constexpr Order row = Order::row;
constexpr Order column = Order::column;

// A kernel, and the orders that it is built for.
template <Config given, class SchedulerT, Order OrderOfD>
struct Build {
  static constexpr Config config = given;
  using Scheduler = SchedulerT;
  static constexpr Order order = OrderOfD;

  static Case fitted(Case test) {
    test.a.alignment = test.b.alignment = given.aligned ? well_aligned : 1;
    test.d.order = order;
    if (given.mainloop == Mainloop::tma_wgmma && given.persistent) test.split_k = 0;
    if (given.mainloop == Mainloop::tma_wgmma && !given.persistent) test.max_sms = 0;
    return test;
  }
  template <class T, class TD, class F>
  static void launch(const ExactProduct& x, const GuardedMatrix& d, const F& fusion) {
    gemm<given, Scheduler>(as_matrix<T, row>(x.a), as_matrix<T, column>(x.b), as_matrix<TD, order>(d), fusion,
                           x.options);
  }
};

template <class B>
class OnEachKernel : public testing::Test {
  void SetUp() override {
    if (capability() != 90 && B::config.mainloop == Mainloop::tma_wgmma) GTEST_SKIP() << "needs sm_90a";
  }
};

// Whole tiles; ragged edges, in a batch; split K; alpha on the device; unaligned outputs; no product, three ways;
// no rows; and many tiles for each block.
std::vector<Case> cases() {
  return {
      {.m = 128, .n = 128, .k = 64},
      {.m = 75, .n = 139, .k = 75, .batch_count = 2, .alpha = -0.5},
      {.m = 70, .n = 40, .k = 330, .alpha = 0.25, .split_k = capability() >= 90 ? 3 : 0},
      {.m = 1, .n = 1, .k = 3, .alpha = 2, .scalars_on_device = true},
      {.m = 33, .n = 64, .k = 40, .batch_count = 2, .d = {.padding = 1, .offset = 1, .batching = Batching::pointers}},
      {.m = 150, .n = 40, .k = 0},
      {.m = 20, .n = 40, .k = 64, .alpha = 0},
      {.m = 20, .n = 40, .k = 64, .alpha = 0, .scalars_on_device = true},
      {.m = 0, .n = 40, .k = 8},
      {.m = 650, .n = 72, .k = 72, .max_sms = 2}};
}

struct Mixture {
  float offset;
  WEFT_DEVICE auto operator()(float x, float per_row, float per_column, float matrix, float scalar) const {
    const float before = x * per_row + per_column;
    const float after = relu(before) * scalar + matrix + offset;
    return Results{after, before, x, before, x + offset};
  }
};

struct Persistent : Build<Config{.tile = {128, 128}}, TileScheduler, row> {};
struct InTurnsByStreamK : Build<Config{.tile = {64, 96}}, StreamKScheduler, column> {};
struct OneTile : Build<Config{.tile = {64, 48}, .stages = 3, .persistent = false}, TileScheduler, row> {};
struct Multistage
    : Build<Config{.mainloop = Mainloop::multistage, .tile = {32, 64}, .aligned = false}, TileScheduler, column> {};

template <class B>
struct MixtureCall {
  explicit MixtureCall(const Case& given) : test(B::fitted(given.in({Type::f16, Type::f16}))) {}

  Case test;
  ExactProduct x{test, false};
  GuardedMatrix rows = x.vector(Type::f32, test.m), columns = x.vector(Type::f16, test.n, 3);
  GuardedMatrix factor = x.vector(Type::bf16, 1), matrix = x.input(Type::f16, {.order = column});
  GuardedMatrix d = x.output(Type::f16, test.d), before = x.output(Type::f32, {});
  GuardedMatrix column_sums = x.totals(Per::column), row_maxima = x.totals(Per::row), sum = x.totals(Per::matrix);

  void launch() const {
    B::template launch<f16, f16>(
        x, d,
        fuse(Mixture{0.25F}, as_vector<float, Per::row>(rows), as_vector<f16, Per::column>(columns),
             as_matrix<f16, column>(matrix), as_vector<bf16, Per::matrix>(factor))
            .also(as_matrix<float, row>(before), sum_per<Per::column>(pointer_to<float>(column_sums)))
            .also(abs_max_per<Per::row>(pointer_to<float>(row_maxima)), sum_per<Per::matrix>(pointer_to<float>(sum))));
  }
};

template <class B>
class Functor : public OnEachKernel<B> {};
using Builds = testing::Types<Persistent, InTurnsByStreamK, OneTile, Multistage>;
TYPED_TEST_SUITE(Functor, Builds);

TYPED_TEST(Functor, ReadsEveryKindOfInputAndWritesEveryKindOfOutput) {
  for (const Case& test : cases()) {
    SCOPED_TRACE(testing::PrintToString(test));
    MixtureCall<TypeParam> c(test);
    c.launch();
    const Formula x = std::cref(c.x);
    const Formula before = [&](auto i, auto j, auto l) {
      return x(i, j, l) * c.rows.get(i, 0, l) + c.columns.get(j, 0, l);
    };
    EXPECT_TRUE(holds(c.d, [&](auto i, auto j, auto l) {
      return activated(Activation::relu, before(i, j, l)) * c.factor.get(0, 0, l) + c.matrix.get(i, j, l) + 0.25;
    }));
    EXPECT_TRUE(holds(c.before, before));
    EXPECT_TRUE(holds_totals(c.column_sums, Reduce::sum, Per::column, test.m, test.n, x));
    EXPECT_TRUE(holds_totals(c.row_maxima, Reduce::abs_max, Per::row, test.m, test.n, before));
    EXPECT_TRUE(holds_totals(c.sum, Reduce::sum, Per::matrix, test.m, test.n,
                             [&](auto i, auto j, auto l) { return x(i, j, l) + 0.25; }));
  }
}

TYPED_TEST(Functor, GivesTheSameBitsEveryTime) {
  MixtureCall<TypeParam> c({.m = 70, .n = 100, .k = 200, .split_k = capability() >= 90 ? 2 : 0});
  c.x.a.fill_random(5);
  c.x.a.upload();
  const auto bits = [&] {
    c.launch();
    std::string all;
    for (GuardedMatrix* output : {&c.d, &c.column_sums, &c.sum}) {
      output->download();
      all += output->host_bytes();
    }
    return all;
  };
  const std::string first = bits();
  for (int repeat = 0; repeat < (emulated ? 1 : 100); ++repeat) ASSERT_TRUE(bits() == first);
}

TYPED_TEST(Functor, KeepsANanToItsRowAndItsTotals) {
  MixtureCall<TypeParam> c({.m = 40, .n = 50, .k = 16});
  c.x.a.set(7, 3, NAN);
  c.x.a.upload();
  c.launch();
  for (GuardedMatrix* output : {&c.d, &c.row_maxima, &c.column_sums}) output->download();
  EXPECT_EQ(c.d.count_nan(), 50);
  EXPECT_EQ(c.column_sums.count_nan(), 50);
  EXPECT_EQ(c.row_maxima.count_nan(), 1);
  EXPECT_TRUE(std::isnan(c.row_maxima.get(7, 0)));
}

TYPED_TEST(Functor, TakesTheCallersWorkspaceOrRefusesIt) {
  MixtureCall<TypeParam> c({.m = 40, .n = 50, .k = 16});
  Buffer<char> workspace(emulated ? 1 << 17 : 1 << 22);
  c.x.options.workspace = {workspace.device(), 16};
  EXPECT_THAT([&] { c.launch(); }, refused_with("functor_test.cu", "bytes of workspace"));
  c.x.options.workspace = {pointer_to<float>(c.before), workspace.bytes()};
  EXPECT_THAT([&] { c.launch(); }, refused_with("workspace", "overlaps"));
  EXPECT_TRUE(c.d.device_matches_host());
  c.x.options.workspace = {workspace.device(), workspace.bytes()};
  c.launch();
  EXPECT_TRUE(holds_totals(c.column_sums, Reduce::sum, Per::column, 40, 50, std::cref(c.x)));
}

struct GeGlu {
  WEFT_DEVICE auto operator()(float gate, float up, float gate_bias, float up_bias, float skip) const {
    return Results{gelu(gate + gate_bias) * (up + up_bias) + skip, gate, up};
  }
};

struct Default : Build<Config{}, TileScheduler, row> {};
template <class B>
class Pairs : public OnEachKernel<B> {};
using PairBuilds = testing::Types<Default, Multistage>;
TYPED_TEST_SUITE(Pairs, PairBuilds);

TYPED_TEST(Pairs, GiveOneColumnEachAndMayReadD) {
  for (Case test : cases()) {
    SCOPED_TRACE(testing::PrintToString(test));
    test = TypeParam::fitted(test);
    const ExactProduct x(test, true);
    const GuardedMatrix bias = x.vector(Type::bf16, 2 * test.n), skip = x.input(Type::bf16, test.d);
    GuardedMatrix d = x.input(Type::bf16, test.d), column_maxima = x.totals(Per::column), row_sums = x.totals(Per::row);
    const auto every_other = [&](int first) {
      return per_column(pointer_to<bf16>(bias) + first, 2).batched(bias.view().batch_stride);
    };
    TypeParam::template launch<bf16, bf16>(
        x, d,
        fuse_pairs(GeGlu{}, every_other(0), every_other(1), as_matrix<bf16, TypeParam::order>(d))
            .also(abs_max_per<Per::column>(pointer_to<float>(column_maxima)),
                  sum_per<Per::row>(pointer_to<float>(row_sums))));
    const auto biased = [&](auto i, auto j, auto l) { return x(i, j, l) + bias.get(j, 0, l); };
    EXPECT_TRUE(holds(
        d,
        [&](auto i, auto j, auto l) {
          return activated(Activation::gelu, biased(i, 2 * j, l)) * biased(i, 2 * j + 1, l) + skip.get(i, j, l);
        },
        1e-4));
    EXPECT_TRUE(holds_totals(column_maxima, Reduce::abs_max, Per::column, test.m, test.n,
                             [&](auto i, auto j, auto l) { return x(i, 2 * j, l); }));
    EXPECT_TRUE(holds_totals(row_sums, Reduce::sum, Per::row, test.m, test.n,
                             [&](auto i, auto j, auto l) { return x(i, 2 * j + 1, l); }));
  }
}

struct Quantise {
  [[maybe_unused]] WEFT_DEVICE auto operator()(float x, float scale) const { return Results{x * scale, x}; }
};

template <class B, class T>
void expect_scaled_output(float scale) {
  if (capability() != 90) GTEST_SKIP() << "needs sm_90a";
  for (const int n : {272, 75}) {
    const Case test = B::fitted({.m = 140, .n = n, .k = 300, .input = type_of<T>});
    const ExactProduct x(test, false);
    GuardedMatrix d = x.output(type_of<T>, test.d), largest = x.totals(Per::matrix);
    Buffer<float> factor(1);
    factor.fill(scale);
    B::template launch<T, T>(
        x, d, fuse(Quantise{}, scalar(factor.device())).also(abs_max_per<Per::matrix>(pointer_to<float>(largest))));
    EXPECT_TRUE(holds(d, [&](auto i, auto j, auto l) { return x(i, j, l) * scale; }, 0));
    EXPECT_TRUE(holds_totals(largest, Reduce::abs_max, Per::matrix, test.m, test.n, std::cref(x)));
    EXPECT_GT(largest.get(0, 0) * scale, saturated(1e9, type_of<T>)) << "some of D should saturate";
  }
}

TEST(ScaledOutput, SaturatesToFp8) { expect_scaled_output<Persistent, e4m3>(32); }
TEST(ScaledOutput, SaturatesToInt8) { expect_scaled_output<OneTile, s8>(0x1p-5); }

#ifndef WEFT_EMULATED
TEST(FusionGraphs, ReplayAHundredTimes) {
  const Stream stream;
  const Case test = Multistage::fitted({.m = 24, .n = 64, .k = 8192, .input = Type::f16, .alpha = 0.125});
  MixtureCall<Multistage> c(test);
  GuardedMatrix precompiled = c.x.output(Type::f16, {});
  c.x.options.stream = stream;
  cudaGraph_t graph = nullptr;
  cudaGraphExec_t executable = nullptr;
  check_cuda(cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal), "start capturing");
  c.launch();
  fused_gemm(c.x.a.view(), c.x.b.view(), precompiled.view(), {.activation = Activation::relu}, c.x.options);
  check_cuda(cudaStreamEndCapture(stream, &graph), "capture the calls");
  check_cuda(cudaGraphInstantiate(&executable, graph, 0), "instantiate the graph");
  EXPECT_TRUE(precompiled.device_matches_host()) << "capturing must not run anything";
  for (int replay = 0; replay < 100; ++replay) check_cuda(cudaGraphLaunch(executable, stream), "launch the graph");
  EXPECT_TRUE(holds_totals(c.column_sums, Reduce::sum, Per::column, test.m, test.n, std::cref(c.x)));
  EXPECT_TRUE(holds(precompiled, [&](auto i, auto j, auto l) { return activated(Activation::relu, c.x(i, j, l)); }));
  cudaGraphExecDestroy(executable);
  cudaGraphDestroy(graph);
}
#endif

}  // namespace
}  // namespace weft::test

// GEMM on a compressed A must give what the ordinary one would on the matrix that was compressed.
#include <cstring>
#include <functional>
#include <gemm/sparse.hpp>
#include <support/errors.hpp>
#include <tensor/element.hpp>

#include "../../src/device.hpp"
#include "../../src/sparse/kernels.hpp"
#include "../gemm/harness.hpp"

namespace weft::test {
namespace {

Case with_one_a(Case test) {
  test.a.batching = Batching::broadcast;
  return test;
}

// A Problem whose A has every pattern of up to two numbers in four. NaN lies all round its compressed bytes.
class SparseProblem : public Problem {
 public:
  explicit SparseProblem(const Case& test)
      : Problem(with_one_a(test)), format_{test.m, test.k, test.input}, bytes_(format_.compressed_bytes() + 2 * guard) {
    std::vector<std::byte> host(bytes_of(test.input, test.m * test.k));
    for (int64_t i = 0; i < test.m * test.k && test.alpha != 0; ++i) {
      constexpr uint64_t masks = 0x3569AC569AC12480;
      const int64_t row = i / test.k, column = i % test.k;
      if ((masks >> random_bits(row, column / 4) % 16 * 4 >> column % 4 & 1) == 0) a.set(row, column, 0);
      store_element(test.input, host.data(), i, a.element(row, column));
    }
    bytes_.fill(std::byte{0xFF});
    if (test.alpha != 0) {
      const std::vector<std::byte> compressed = compress({host.data(), test.input, Order::row, test.m, test.k, test.k});
      std::memcpy(bytes_.host() + guard, compressed.data(), compressed.size());
    }
    bytes_.upload();
    upload();
  }

  [[nodiscard]] SparseMatrix sparse() const { return {format_, bytes_.device() + guard}; }
  void launch() const { gemm(sparse(), b.view(), d.view(), options); }

 private:
  static constexpr int64_t guard = 4096 + 16;
  SparseFormat format_;
  Buffer<std::byte> bytes_;
};

testing::AssertionResult computes_sparse(const Case& test) {
  SparseProblem problem(test);
  problem.launch();
  return problem.verify();
}

const Storage rows = {.alignment = well_aligned}, columns = {.order = Order::column, .alignment = well_aligned};

// Whatever the call would choose, each kernel runs in each way that it can be dealt out.
void expect_kernel_computes(int kernel, const Dealing& dealing, const Case& test) {
  SparseProblem problem(test);
  weft::Problem direct = make_problem(problem.a.view(), problem.b.view(), problem.d.view(), problem.options);
  direct.a.data = static_cast<const char*>(problem.sparse().data) + compression::header_bytes;
  Buffer<char> workspace(static_cast<int64_t>(stream_k_bytes(library::sparse_kernels[kernel].config, dealing)));
  library::launch_sparse(kernel, direct, dealing, {nullptr, false, workspace.device(), {}});
  EXPECT_TRUE(problem.verify()) << "kernel " << kernel;
}

TEST(Sparse, EveryKernel) {
  using library::SparseKind;
  const DeviceFacts& device = library::current_device({}).facts;
  for (int kernel = 0; kernel < library::sparse_kernel_count; ++kernel) {
    const auto& [kind, config, microseconds] = library::sparse_kernels[kernel];
    if (kind == SparseKind::multistage ? device.built_for < 80 : kind != SparseKind::fma && !device.has_wgmma) continue;
    const bool half = config.math == Math::half;
    // Each side has an edge, and K goes round the ring.
    Case test = {.m = config.tile.m + 8,
                 .n = config.tile.n + 5,
                 .k = config.tile.k * config.stages + 6,
                 .a = rows,
                 .b = columns};
    test.input = test.input_b = half ? Type::bf16 : Type::s8;
    test.output = half ? Type::bf16 : Type::s32;
    test.d = kind == SparseKind::by_columns ? columns : rows;
    expect_kernel_computes(kernel, config.persistent ? Dealing{.cluster_m = 2, .resident_blocks = 2} : Dealing{}, test);

    test.n = config.tile.n - 3;
    if (half) test.input = test.input_b = test.output = Type::f16, test.b = rows;
    if (!config.persistent || !half) test.d = columns;
    const Dealing cut = {.cluster_pieces = kind == SparseKind::one_tile ? 3 : 1};
    expect_kernel_computes(kernel, config.persistent ? Dealing{.resident_blocks = 3, .stream_k = true} : cut, test);
  }
}

TEST(Sparse, StreamsOnlyTheLastWave) {
  if (!library::current_device({}).facts.has_wgmma) GTEST_SKIP() << "needs sm_90a";
  expect_kernel_computes(0, {.resident_blocks = 3, .stream_k = true, .only_last_wave = true},
                         {.m = 390, .n = 8, .k = 264, .a = rows, .b = columns, .d = rows});
}

TEST(Sparse, EveryTypeAndOrder) {
  for (const Mix mix :
       {Mix{Type::f16, Type::f32}, Mix{Type::bf16, Type::bf16}, Mix{Type::s8, Type::s32}, Mix{Type::s8, Type::s8}}) {
    for (const Order b : orders) {
      for (const Order d : orders)
        EXPECT_TRUE(computes_sparse(Case{.m = 67, .n = 16, .k = 144, .b = {.order = b}, .d = {.order = d}}.in(mix)));
    }
  }
}

TEST(Sparse, AnySizeAndAlignment) {
  for (const bool workspace : {true, false}) {
    for (const Mix mix : {Mix{Type::f16, Type::f16}, Mix{Type::s8, Type::s32}}) {
      EXPECT_TRUE(computes_sparse(Case{.m = 2, .n = 4, .k = 3, .workspace = workspace}.in(mix)));
      EXPECT_TRUE(computes_sparse(Case{.m = 35,
                                       .n = 17,
                                       .k = 261,
                                       .b = {.padding = 2, .offset = 1},
                                       .d = {.padding = 1, .offset = 3},
                                       .workspace = workspace}
                                      .in(mix)));
      EXPECT_TRUE(computes_sparse(Case{.m = 70, .n = 1, .k = 77, .b = {}, .workspace = workspace}.in(mix)));
    }
  }
  EXPECT_TRUE(computes_sparse({.m = 1, .n = 1, .k = 1}));
}

TEST(Sparse, MoreTilesThanSms) {
  for (const Storage& d : {rows, columns}) {
    for (const bool workspace : {true, false}) {
      EXPECT_TRUE(computes_sparse({.m = emulated ? 264 : 3000,
                                   .n = emulated ? 130 : 3100,
                                   .k = emulated ? 72 : 1304,
                                   .d = d,
                                   .alpha = -2,
                                   .max_sms = emulated ? 2 : 0,
                                   .workspace = workspace}));
    }
  }
}

TEST(Sparse, IntegersByColumnsFromThePersistentKernel) {
  for (const Type output : {Type::s32, Type::s8}) {
    EXPECT_TRUE(computes_sparse(Case{
        .m = 131, .n = 70, .k = 64, .d = {.order = Order::column}, .beta = output == Type::s8 ? 0 : 1, .max_sms = 1}
                                    .in({Type::s8, output})));
  }
}

TEST(Sparse, ScalarsBatchesAndSplitK) {
  // Under a cap on SMs, the pieces of K go through the workspace.
  for (const int max_sms : {0, 2}) {
    for (const Order order : orders) {
      EXPECT_TRUE(computes_sparse({.m = 70,
                                   .n = 19,
                                   .k = 400,
                                   .output = order == Order::row ? Type::bf16 : Type::f32,
                                   .c = Storage{},
                                   .d = {.order = order},
                                   .alpha = 0.5,
                                   .beta = -2,
                                   .scalars_on_device = true,
                                   .max_sms = max_sms,
                                   .split_k = 3}));
    }
    EXPECT_TRUE(computes_sparse(
        Case{.m = 33, .n = 7, .k = 520, .batch_count = 3, .beta = 1, .max_sms = max_sms, .split_k = 2}.in(
            {Type::s8, Type::s32})));
    EXPECT_TRUE(computes_sparse({.m = 33,
                                 .n = 8,
                                 .k = 40,
                                 .batch_count = 3,
                                 .b = {.batching = Batching::pointers},
                                 .d = {.batching = Batching::pointers},
                                 .beta = 1,
                                 .max_sms = max_sms}));
  }
}

TEST(Sparse, EmptyProblemsAndAlphaZero) {
  EXPECT_TRUE(computes_sparse({.m = 0, .n = 8, .k = 8}));
  EXPECT_TRUE(computes_sparse({.m = 8, .n = 0, .k = 8}));
  for (const Storage& d : {rows, columns}) EXPECT_TRUE(computes_sparse({.m = 8, .n = 9, .k = 0, .d = d, .beta = 2}));
  EXPECT_TRUE(computes_sparse({.m = 8, .n = 8, .k = 64, .alpha = 0, .beta = 2}));
  SparseProblem problem({.m = 8, .n = 8, .k = 64, .scalars_on_device = true});
  problem.b.fill(NAN);
  problem.upload();
  problem.options.alpha = problem.options.beta;  // a zero on the device
  problem.launch();
  problem.d.download();
  EXPECT_EQ(problem.d.count_other_than(0), 0);
}

// It reaches the rows whose numbers it meets, and may reach those that keep a zero in its place.
TEST(Sparse, NanInBStaysInItsColumn) {
  SparseProblem problem({.m = 90, .n = 9, .k = 200});
  problem.b.set(199, 4, NAN);
  problem.upload();
  problem.launch();
  problem.d.download();
  for (int i = 0; i < 90 * 9; ++i) {
    const int row = i / 9, column = i % 9;
    if (column == 4 && problem.a.get(row, 199) == 0) continue;
    ASSERT_EQ(std::isnan(problem.d.get(row, column)), column == 4) << i;
  }
}

TEST(Sparse, GivesTheSameBitsEachTime) {
  SparseProblem problem({.m = emulated ? 64 : 2560, .n = 16, .k = 512, .split_k = 4});
  problem.launch();
  ASSERT_TRUE(problem.verify());
  for (int repeat = 0; repeat < (emulated ? 2 : 100); ++repeat) {
    problem.launch();
    ASSERT_TRUE(problem.d.device_matches_host());
  }
}

TEST(Sparse, RefusesBeforeAnyLaunch) {
  const SparseProblem problem({.m = 21, .n = 33, .k = 64});
  const auto call = [&](const std::function<void(SparseMatrix&, GemmOptions&)>& change) {
    return [&, change] {
      SparseMatrix a = problem.sparse();
      GemmOptions options;
      change(a, options);
      gemm(a, problem.b.view(), problem.d.view(), options);
    };
  };
  EXPECT_THAT(call([](auto& a, auto&) { a.format.k = 96; }), refused_with("sparse_test.cpp:", "k must agree", "96"));
  EXPECT_THAT(call([](auto& a, auto&) { a.format.m = -1; }), refused_with("-1 x 64"));
  EXPECT_THAT(call([](auto& a, auto&) { a.format.type = Type::f16; }), refused_with("A is f16", "not bf16"));
  EXPECT_THAT(call([](auto& a, auto&) { a.format.type = Type::f32; }), refused_with("not f32"));
  EXPECT_THAT(call([](auto& a, auto&) { a.data = nullptr; }), refused_with("A is a null pointer"));
  EXPECT_THAT(call([](auto& a, auto&) { a.data = static_cast<const char*>(a.data) + 4; }),
              refused_with("aligned to 16"));
  EXPECT_THAT(call([&](auto& a, auto&) { a.data = problem.d.view().data; }), refused_with("D overlaps A"));
  alignas(16) static const char on_host[16] = {};
  EXPECT_THAT(call([](auto& a, auto&) { a.data = on_host; }), refused_with("A", "host memory"));
  EXPECT_THAT(call([](auto&, auto& options) { options.split_k = 9; }), refused_with("split_k = 9"));
  EXPECT_THAT([&] { compress(problem.a.view()); }, refused_with("device memory"));
  EXPECT_TRUE(problem.d.device_matches_host());
}

}  // namespace
}  // namespace weft::test

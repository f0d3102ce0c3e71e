// GEMM on packed weights must give what the ordinary one would on dequantise() of them.
#include <cstring>
#include <gemm/quantised.hpp>
#include <support/errors.hpp>

#include "../gemm/harness.hpp"

namespace weft::test {
namespace {

struct Kind {
  int bits = 4, group_size = 128;
  bool zero_points = false;
};

// A Problem whose B is packed. NaN lies all round the packed bytes.
class PackedProblem : public Problem {
 public:
  explicit PackedProblem(const Case& test, Kind kind = {})
      : Problem(test),
        format_{test.k, test.n, kind.bits, kind.group_size, test.input, kind.zero_points},
        bytes_(format_.packed_bytes() + 2 * guard) {
    QuantisedWeights weights = {format_, {}, {}, {}};
    const auto level = [&](uint64_t seed, int64_t i) {
      return static_cast<u8>(random_bits(seed, i) % (1U << kind.bits));
    };
    for (int64_t i = 0; i < test.k * test.n; ++i) weights.values.push_back(level(1, i));
    for (int64_t i = 0; i < format_.groups() * test.n; ++i) {
      weights.scales.push_back(static_cast<float>(random_uniform(2, i, -2, 2) / (1 << kind.bits)));
      if (kind.zero_points) weights.zeros.push_back(level(3, i));
    }
    const std::vector<float> expanded = dequantise(weights);
    for (int64_t i = 0; i < test.k * test.n; ++i) b.set(i / test.n, i % test.n, expanded[i]);
    bytes_.fill(std::byte{0xFF});
    if (test.alpha != 0) std::memcpy(bytes_.host() + guard, pack_weights(weights).data(), format_.packed_bytes());
    bytes_.upload();
    upload();
  }

  [[nodiscard]] PackedWeights weights() const { return {format_, bytes_.device() + guard}; }
  void launch() const { gemm(a.view(), weights(), d.view(), options); }

 private:
  static constexpr int64_t guard = 4096 + 16;
  WeightFormat format_;
  Buffer<std::byte> bytes_;
};

testing::AssertionResult computes_packed(Case test, Kind kind = {}) {
  test.b.batching = Batching::broadcast;
  PackedProblem problem(test, kind);
  problem.launch();
  return problem.verify() << kind.bits << " bits in groups of " << kind.group_size
                          << (kind.zero_points ? " with zero points" : "");
}

const Storage aligned = {.alignment = well_aligned};
// Only the mma.sync kernel takes this.
const Storage by_columns = {.order = Order::column, .offset = 1};

TEST(Quantised, EveryFormatOnBothMainloops) {
  for (const Type type : {Type::f16, Type::bf16}) {
    for (const int bits : {4, 8}) {
      for (const int group_size : {32, 64, 128, 256, 0}) {
        const Kind kind = {bits, group_size, (group_size == 64 || group_size == 256) == (type == Type::f16)};
        for (const Storage& a : {aligned, by_columns})
          EXPECT_TRUE(computes_packed({.m = 5, .n = 41, .k = 300, .input = type, .a = a}, kind));
      }
    }
  }
}

// Each count of rows has tiles of its own, and each width leads to another of them.
TEST(Quantised, EveryTile) {
  const int wide = emulated ? 500 : 16500;
  int turn = 0;
  for (const int m : {1, 30, 61, 125, 250}) {
    for (const int n : {wide / 2 - 20, wide}) {
      const Kind kinds[] = {{4, 128, true}, {8, 32, true}, {4, 64, false}};
      EXPECT_TRUE(computes_packed(
          {.m = m, .n = n, .k = emulated ? 136 : 328, .input = turn % 2 == 0 ? Type::f16 : Type::bf16, .split_k = 1},
          kinds[turn % 3]));
      ++turn;
    }
  }
}

// Many rows take the persistent kernel, which has workspace to share out its last tiles along K, or does without.
TEST(Quantised, MoreTilesThanSms) {
  const Case test = {.m = 230, .n = emulated ? 296 : 20008, .k = 1300, .max_sms = emulated ? 2 : 0};
  EXPECT_TRUE(computes_packed(test));
  EXPECT_TRUE(computes_packed(
      {.m = 260, .n = 136, .k = 70, .batch_count = 2, .input = Type::f16, .alpha = -2, .max_sms = 1}, {8, 32, true}));
  EXPECT_TRUE(computes_packed({.m = 200, .n = 296, .k = emulated ? 128 : 1304, .max_sms = 2, .workspace = false}));
  EXPECT_TRUE(computes_packed({.m = 9, .n = 296, .k = 64, .alpha = 0, .scalars_on_device = true, .max_sms = 1}));
}

TEST(Quantised, KLongerThanTheRing) {
  for (const int bits : {4, 8}) EXPECT_TRUE(computes_packed({.m = 9, .n = 30, .k = 3000, .split_k = 1}, {bits}));
}

TEST(Quantised, ExpandsEveryLevelExactly) {
  for (const Type type : {Type::f16, Type::bf16}) {
    for (const int bits : {4, 8}) {
      PackedProblem problem({.m = 64, .n = 64, .k = 64, .input = type}, {bits, 32, true});
      problem.a.fill(0);
      for (int i = 0; i < 64; ++i) problem.a.set(i, i, 1);
      problem.upload();
      problem.launch();
      problem.d.download();
      for (int i = 0; i < 64 * 64; ++i) ASSERT_EQ(problem.d.get(i / 64, i % 64), problem.b.get(i / 64, i % 64)) << i;
    }
  }
}

TEST(Quantised, AnySizeAndAlignment) {
  for (const bool workspace : {true, false}) {
    EXPECT_TRUE(computes_packed({.m = 2, .n = 4, .k = 3, .workspace = workspace}));
    EXPECT_TRUE(computes_packed({.m = 35,
                                 .n = 17,
                                 .k = 515,
                                 .a = {.padding = 2, .offset = 1},
                                 .d = {.padding = 1, .offset = 3},
                                 .workspace = workspace},
                                {8, 64}));
  }
  EXPECT_TRUE(computes_packed({.m = 1, .n = 1, .k = 1}));
}

TEST(Quantised, SplitKScalarsAndEveryOutput) {
  for (const Storage& a : {aligned, by_columns}) {
    for (const Order order : orders) {
      EXPECT_TRUE(computes_packed({.m = 19,
                                   .n = 70,
                                   .k = 700,
                                   .output = order == Order::row ? Type::bf16 : Type::f32,
                                   .a = a,
                                   .c = Storage{},
                                   .d = {.order = order},
                                   .alpha = 0.5,
                                   .beta = -2,
                                   .scalars_on_device = true,
                                   .split_k = 3}));
    }
    EXPECT_TRUE(computes_packed({.m = 7, .n = 33, .k = 260, .batch_count = 3, .a = a, .beta = 1, .split_k = 2}));
  }
}

TEST(Quantised, EmptyProblemsAndAlphaZero) {
  EXPECT_TRUE(computes_packed({.m = 0, .n = 8, .k = 8}));
  EXPECT_TRUE(computes_packed({.m = 8, .n = 0, .k = 8}));
  EXPECT_TRUE(computes_packed({.m = 8, .n = 8, .k = 0, .beta = 2}));
  for (const bool on_device : {false, true})
    EXPECT_TRUE(computes_packed({.m = 8, .n = 8, .k = 64, .alpha = 0, .beta = 2, .scalars_on_device = on_device}));
}

TEST(Quantised, KeepsToACapOnSms) { EXPECT_TRUE(computes_packed({.m = 40, .n = 300, .k = 64, .max_sms = 2})); }

TEST(Quantised, NanStaysInItsRow) {
  PackedProblem problem({.m = 9, .n = 50, .k = 200});
  problem.a.set(4, 199, NAN);
  problem.upload();
  problem.launch();
  problem.d.download();
  EXPECT_EQ(problem.d.count_nan(), 50);
  for (int column = 0; column < 50; ++column) EXPECT_TRUE(std::isnan(problem.d.get(4, column)));
}

TEST(Quantised, GivesTheSameBitsEachTime) {
  PackedProblem problem({.m = 16, .n = emulated ? 64 : 2560, .k = 1024, .split_k = 4});
  problem.launch();
  ASSERT_TRUE(problem.verify());
  for (int repeat = 0; repeat < (emulated ? 2 : 100); ++repeat) {
    problem.launch();
    ASSERT_TRUE(problem.d.device_matches_host());
  }
}

TEST(Quantised, RefusesBeforeAnyLaunch) {
  const PackedProblem problem({.m = 21, .n = 33, .k = 64});
  const auto call = [&](auto change) {
    return [&, change] {
      PackedWeights weights = problem.weights();
      GemmOptions options;
      change(weights, options);
      gemm(problem.a.view(), weights, problem.d.view(), options);
    };
  };
  using W = PackedWeights;
  EXPECT_THAT(call([](W& w, auto&) { w.format.k = 96; }), refused_with("quantised_test.cpp:", "k must agree", "96"));
  EXPECT_THAT(call([](W& w, auto&) { w.format.type = Type::f16; }), refused_with("A bf16, B f16"));
  EXPECT_THAT(call([](W& w, auto&) { w.format.bits = 3; }), refused_with("bits = 3"));
  EXPECT_THAT(call([](W& w, auto&) { w.format.group_size = 48; }), refused_with("group_size = 48"));
  EXPECT_THAT(call([](W& w, auto&) { w.data = nullptr; }), refused_with("B is a null pointer"));
  EXPECT_THAT(call([](W& w, auto&) { w.data = static_cast<const char*>(w.data) + 4; }), refused_with("aligned to 16"));
  EXPECT_THAT(call([&](W& w, auto&) { w.data = problem.d.view().data; }), refused_with("D overlaps B"));
  alignas(16) static const char on_host[16] = {};
  EXPECT_THAT(call([](W& w, auto&) { w.data = on_host; }), refused_with("B", "host memory"));
  EXPECT_THAT(call([](W&, GemmOptions& options) { options.split_k = 9; }), refused_with("split_k = 9"));
  EXPECT_TRUE(problem.d.device_matches_host());
}

}  // namespace
}  // namespace weft::test

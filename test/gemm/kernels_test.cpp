// Every precompiled kernel, forced by name.
#include <set>
#include <support/device.hpp>
#include <support/errors.hpp>

#include "harness.hpp"

namespace weft::test {
namespace {

class EachKernel : public testing::TestWithParam<int> {
 protected:
  void SetUp() override {
    if (kernel.min_sm <= capability() && capability() <= kernel.max_sm) return;
    EXPECT_THAT([&] { Problem(Case{.kernel = kernel.name}.in(mixes[0])).launch(); }, refused_with(kernel.name));
    GTEST_SKIP() << "not for this GPU";
  }

  static std::vector<Mix> mixes_of(const KernelInfo& kernel) {
    std::vector<Mix> result = all_mixes();
    std::erase_if(result, [&](Mix mix) { return !suits(kernel, mix); });
    return result;
  }

  // With aligned pitches, so that little is prepared. As `format` counts up, it goes through the input types, then
  // the orders of A and B, with the output type changing on the way.
  [[nodiscard]] Case sized(int format, int64_t m, int64_t n, int64_t k) const {
    const auto aligned = [](int order) { return Storage{.order = orders[order % 2], .alignment = well_aligned}; };
    const Mix mix =
        mixes[(mixes.size() <= 4 ? format + format / 4 * 2 : random_bits(GetParam(), format)) % mixes.size()];
    // A complex number takes two rows or columns of a tile.
    const int sides = is_complex(mix.a) ? 2 : 1;
    if (kernel.math == Math::int4) {
      format = format % 2 + 4;
      k += k % 2;
    }
    return Case{.m = (m + sides - 1) / sides,
                .n = (n + sides - 1) / sides,
                .k = k,
                .a = aligned(format / 2),
                .b = aligned(format / 4),
                .d = aligned(0),
                .kernel = kernel.name,
                .seed = static_cast<uint64_t>(format)}
        .in(mix);
  }

  void expect_computes(const Case& test) const {
    Problem problem(test);
    EXPECT_STREQ(problem.plan().kernel->name, kernel.name);
    problem.launch();
    EXPECT_TRUE(problem.verify());
  }

  const KernelInfo& kernel = gemm_kernel(GetParam());
  const std::vector<Mix> mixes = mixes_of(kernel);
  const Dims tile = kernel.tile;
};

TEST_P(EachKernel, RaggedTiles) {
  // The emulator is slow, so there each kernel takes two of the eight formats.
  for (int format = emulated ? GetParam() % 4 : 0; format < 8; format += emulated ? 4 : 1) {
    // Several tiles for each block, and enough of K to go round the ring of stages.
    Case test = sized(format, tile.m + 11, tile.n + 19, std::max(tile.k, 4) * (kernel.stages + 1) - 3);
    test.beta = format % 3 == 0 ? 0 : -2;
    const std::string_view name = kernel.name;
    if (name.find("wgmma") == std::string_view::npos || name.find("persistent") != std::string_view::npos)
      test.max_sms = kernel.cluster;
    test.guard_bands = format % 2 == 0;
    expect_computes(test);
  }
}

TEST_P(EachKernel, BatchWithAnOddOutput) {
  Case test = sized(GetParam(), std::max(tile.m - 3, 1), tile.n + 1, tile.k + 1);
  test.batch_count = 3;
  test.d = {.order = orders[GetParam() / 2 % 2], .offset = 1};
  test.c = Storage{.order = orders[GetParam() % 2]};
  test.alpha = 0.5F;
  test.beta = 1;
  expect_computes(test);
}

TEST_P(EachKernel, Scales) {
  if (!kernel.takes(Type::e4m3)) return;
  for (const bool blocks : {false, true}) {
    const Mix mix = {Type::e4m3, Type::bf16, kernel.math == Math::fp8_fast ? Precision::fast : Precision::standard};
    Case test = sized(4, tile.m + 3, tile.n + 5, blocks ? 3 * 128 - 7 : 70).in(mix);
    test.scale_a = {Span::one, blocks};
    test.scale_b = {blocks ? Span::block : Span::one, blocks};
    if (!blocks || kernel.math != Math::fp8_fast) expect_computes(test);
  }
}

// Stream-K cuts K in its own way, the tiny kernel only into powers of two, the thin one into those from 8
// on, and the general one not at all.
TEST_P(EachKernel, SplitK) {
  const std::string name = kernel.name;
  const bool tiny = name.starts_with("tiny"), thin = name.starts_with("thin");
  std::vector<int> splits = {2, 3, tiny ? 32 : 9, tiny ? 128 : 8};
  if (thin) splits = {2, 8, 32, capability() >= 90 ? 512 : 256};
  // The emulator is slow, so there a large tile takes one short split and one long one.
  if (emulated && tile.m * tile.n >= 128 * 96) splits = {splits[GetParam() % 2], splits[2 + GetParam() / 2 % 2]};
  for (const int split_k : splits) {
    Case test =
        sized(GetParam() + split_k, std::max(tile.m - 3, 1), std::max(tile.n - 1, 1), (split_k + 1) * tile.k + 1);
    test.beta = split_k % 2;  // without C, sums take a shorter way to D
    test.split_k = split_k;
    if (name.find("streamk") != std::string::npos || name.starts_with("general") || (tiny && split_k == 3) ||
        (thin && split_k < 8)) {
      EXPECT_THAT([&] { Problem(test).launch(); }, refused_with("split_k", kernel.name));
    } else {
      expect_computes(test);
    }
  }
}

// The emulator is slow, so there it leaves out the swapped forms of kernels that share their loads.
std::vector<int> tested_kernels() {
  std::vector<int> indices;
  for (int i = 0; i < gemm_kernel_count(); ++i) {
    const KernelInfo& kernel = gemm_kernel(i);
    if (!emulated || kernel.cluster == 1 || !std::string_view(kernel.name).ends_with("swapped")) indices.push_back(i);
  }
  return indices;
}

INSTANTIATE_TEST_SUITE_P(Precompiled, EachKernel, testing::ValuesIn(tested_kernels()), [](const auto& index) {
  std::string name = gemm_kernel(index.param).name;
  std::replace_if(name.begin(), name.end(), [](char letter) { return std::isalnum(letter) == 0; }, '_');
  return name;
});

TEST(Kernels, HaveDistinctNames) {
  std::set<std::string> names;
  for (int i = 0; i < gemm_kernel_count(); ++i)
    EXPECT_TRUE(names.insert(gemm_kernel(i).name).second) << gemm_kernel(i).name;
}

}  // namespace
}  // namespace weft::test

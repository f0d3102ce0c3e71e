#include <algorithm>
#include <set>
#include <support/errors.hpp>
#include <tensor/buffer.hpp>
#include <tensor/number.hpp>
#include <vector>

namespace weft::test {
namespace {

using testing::Each;
using testing::ElementsAre;

template <class T>
std::vector<float> host_values(const Buffer<T>& buffer) {
  return {buffer.host(), buffer.host() + buffer.size()};
}

TEST(Buffer, StartsAsZerosOnBothSides) {
  Buffer<float> buffer(100);
  EXPECT_THAT(host_values(buffer), Each(0));
  buffer[7] = 1;
  buffer.download();
  EXPECT_THAT(host_values(buffer), Each(0));
}

TEST(Buffer, CopiesOnlyWhenAsked) {
  Buffer<f16> buffer(3);
  buffer.fill(2.F);
  buffer[0] = 5.F;
  buffer.upload();
  buffer[1] = 7.F;
  ASSERT_EQ(cudaMemset(buffer.device() + 2, 0, sizeof(f16)), cudaSuccess);
  EXPECT_THAT(host_values(buffer), ElementsAre(5, 7, 2));
  buffer.download();
  EXPECT_THAT(host_values(buffer), ElementsAre(5, 2, 0));
}

TEST(Buffer, RandomFillIsUniformAndFollowsTheSeed) {
  Buffer<float> buffer(10000);
  buffer.fill_random(1, 2, 4);
  const std::vector<float> first = host_values(buffer);
  for (const float low : {2.F, 2.5F, 3.F, 3.5F}) {
    EXPECT_NEAR(std::ranges::count_if(first, [&](float value) { return low <= value && value < low + 0.5; }), 2500,
                200);
  }
  buffer.fill_random(2, 2, 4);
  EXPECT_NE(host_values(buffer), first);
  buffer.fill_random(1, 2, 4);
  buffer.download();
  EXPECT_EQ(host_values(buffer), first);
}

TEST(Buffer, RandomFillUsesAllOfEachType) {
  Buffer<s4> nibbles(1000);
  Buffer<u8> bytes(10000);
  Buffer<cf64> pairs(1);
  nibbles.fill_random(1);
  bytes.fill_random(1);
  pairs.fill_random(1);
  std::set<int> halves;
  for (int i = 0; i < nibbles.size(); ++i) halves.insert(nibbles[i].get(1));
  EXPECT_THAT(halves, testing::AllOf(testing::SizeIs(16), testing::Contains(-8)));
  EXPECT_EQ(std::set<u8>(bytes.host(), bytes.host() + bytes.size()).size(), 256);
  EXPECT_NE(pairs[0].imag, pairs[0].real);
  EXPECT_NE(pairs[0].imag, static_cast<float>(pairs[0].imag));
}

TEST(Buffer, Moves) {
  Buffer<bf16> source(2);
  source.fill(3.F);
  const bf16* device = source.device();
  Buffer<bf16> target(9);
  target = Buffer<bf16>(std::move(source));
  target.download();
  EXPECT_EQ(target.device(), device);
  EXPECT_THAT(host_values(target), ElementsAre(3, 3));
}

TEST(Buffer, MayBeEmpty) {
  Buffer<float> buffer(0);
  buffer.fill_random(1);
  buffer.download();
  EXPECT_EQ(buffer.device(), nullptr);
}

TEST(Buffer, RefusesImpossibleSizes) {
  EXPECT_THAT([] { Buffer<float>(-3); }, refused_with("buffer_test.cpp", "-3", "negative"));
  EXPECT_THAT([] { Buffer<float>(INT64_MAX); }, refused_with("out of host memory"));
}

}  // namespace
}  // namespace weft::test

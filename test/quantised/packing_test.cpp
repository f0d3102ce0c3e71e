// The stored format. The files in stored/ were written by the release that brought in their version: never change them.
#include <cmath>
#include <gemm/quantised.hpp>
#include <support/errors.hpp>
#include <support/files.hpp>
#include <tensor/random.hpp>

namespace weft::test {
namespace {

Bytes stored(const std::string& name) { return bytes_in_file(WEFT_STORED_WEIGHTS "/" + name); }

// What the stored files hold.
QuantisedWeights pattern(const WeightFormat& format) {
  QuantisedWeights weights = {format, {}, {}, {}};
  for (int64_t i = 0; i < format.k * format.n; ++i) weights.values.push_back(i * i / 7 % (1 << format.bits));
  for (int64_t i = 0; i < format.groups() * format.n; ++i) {
    weights.scales.push_back(static_cast<float>(i % 100 - 9) / 64);
    if (format.zero_points) weights.zeros.push_back(5 * i % (1 << format.bits));
  }
  return weights;
}

const std::pair<const char*, WeightFormat> stored_files[] = {
    {"v1_int4_f16_zeros.weft", {70, 19, 4, 32, Type::f16, true}},
    {"v1_int8_bf16.weft", {40, 17, 8, 0, Type::bf16, false}}};

TEST(Packing, ReadsAndWritesTheStoredFiles) {
  for (const auto& [name, format] : stored_files) {
    EXPECT_EQ(check_weights(stored(name)), format);
    EXPECT_EQ(unpack_weights(stored(name)), pattern(format));
    EXPECT_EQ(pack_weights(pattern(format)), stored(name));
  }
}

TEST(Packing, RoundTripsAnySize) {
  for (const int bits : {4, 8}) {
    for (const int k : {0, 1, 129, 600}) {
      for (const int n : {0, 1, 33}) {
        const QuantisedWeights weights = pattern({k, n, bits, 256, Type::bf16, k % 2 == 1});
        const Bytes packed = pack_weights(weights);
        EXPECT_EQ(std::ssize(packed), weights.format.packed_bytes());
        EXPECT_EQ(unpack_weights(packed), weights);
      }
    }
  }
}

TEST(Packing, RefusesEveryTruncationAndEveryChangedByte) {
  Bytes packed = stored(stored_files[0].first);
  for (size_t size = 0; size < packed.size(); ++size)
    ASSERT_THAT([&] { check_weights({packed.data(), size}); }, refused_with("cut short")) << size;
  for (size_t i = 0; i < packed.size(); ++i) {
    packed[i] ^= std::byte{0x10};
    const char* const verdict = i < 8 ? "not packed weights" : i < 12 ? "upgrade Weft" : "the packed weights are";
    ASSERT_THAT([&] { unpack_weights(packed); }, refused_with(verdict)) << i;
    packed[i] ^= std::byte{0x10};
  }
  packed.push_back({});
  EXPECT_THAT([&] { check_weights(packed); }, refused_with("too long"));
}

TEST(Packing, RefusesContentsThatDoNotFitTheFormat) {
  const auto changed = [](auto change) {
    return [change] {
      QuantisedWeights weights = pattern(stored_files[0].second);
      change(weights);
      pack_weights(weights);
    };
  };
  using W = QuantisedWeights;
  EXPECT_THAT(changed([](W& w) { w.values[7] = 16; }), refused_with("packing_test.cpp:", "values[7] = 16"));
  EXPECT_THAT(changed([](W& w) { w.zeros.clear(); }), refused_with("0 zeros", "57"));
  EXPECT_THAT(changed([](W& w) { w.scales[2] = NAN; }), refused_with("scales[2]"));
  EXPECT_THAT(changed([](W& w) { w.scales[3] = 5000; }), refused_with("scales[3] = 5000"));
  EXPECT_THAT(changed([](W& w) { w.format.k = -1; }), refused_with("-1 x 19"));
  EXPECT_THAT(changed([](W& w) { w.format.type = Type::f32; }), refused_with("f32"));
}

TEST(Quantise, RoundsToTheNearestOfLevelsThatSpanEachGroup) {
  constexpr int k = 100, n = 9;
  std::vector<float> b(size_t{k} * n);  // column-major, and the first column is all zeros
  for (int i = k; i < k * n; ++i) b[i] = static_cast<float>(random_uniform(1, i, -1, 3));
  for (const int bits : {4, 8}) {
    for (const bool zero_points : {false, true}) {
      const QuantisedWeights weights =
          quantise(column_major(b.data(), k, n), {.bits = bits, .group_size = 32, .zero_points = zero_points});
      const std::vector<float> back = dequantise(weights);
      for (int i = 0; i < k * n; ++i) {
        const float step = weights.scales[i % k / 32 * n + i / k];
        ASSERT_LE(step, (zero_points ? 4.01F : 6.01F) / static_cast<float>((1 << bits) - 2));
        ASSERT_NEAR(back[i % k * n + i / k], b[i], step / 2 + (std::abs(b[i]) + step) * 0x1p-11);
      }
    }
  }
  b[k + 5] = INFINITY;
  EXPECT_THAT([&] { quantise(column_major(b.data(), k, n), {}); }, refused_with("B(5, 1)", "finite"));
  EXPECT_THAT([&] { quantise(column_major(b.data(), k, n), {.k = 99}); }, refused_with("100 x 9", "99"));
}

}  // namespace
}  // namespace weft::test

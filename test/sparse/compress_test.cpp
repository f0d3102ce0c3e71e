// The stored format. The files in stored/ were written by the release that brought in their version: never change them.
#include <atoms/fragments.hpp>
#include <cstring>
#include <gemm/sparse.hpp>
#include <support/errors.hpp>
#include <support/files.hpp>

#include "../../src/stored.hpp"

namespace weft::test {
namespace {

Bytes stored(const std::string& name) { return bytes_in_file(WEFT_STORED_SPARSE "/" + name); }

struct HostMatrix {
  SparseFormat format;
  Order order = Order::row;
  Bytes bytes = Bytes(bytes_of(format.type, format.m* format.k), std::byte{0x55});

  [[nodiscard]] AnyMatrix view() const {
    return {bytes.data(), format.type, order, format.m, format.k, order == Order::row ? format.k : format.m};
  }
  void set(int64_t row, int64_t column, int bits) {
    const int64_t index = order == Order::row ? row * format.k + column : column * format.m + row;
    std::memcpy(&bytes[bytes_of(format.type, index)], &bits, bytes_of(format.type));
  }
};

// What the stored files hold, as bits: every way to have up to two numbers in four.
int pattern_at(int64_t row, int64_t column) {
  constexpr int masks[] = {0, 1, 2, 4, 8, 3, 5, 6, 9, 10, 12};
  return (masks[(3 * row + column / 4) % 11] >> column % 4 & 1) *
         static_cast<int>(257 * (1 + (row + 7 * column) % 255));
}

HostMatrix pattern(const SparseFormat& format, Order order = Order::row) {
  HostMatrix a = {format, order};
  for (int64_t i = 0; i < format.m * format.k; ++i)
    a.set(i / format.k, i % format.k, pattern_at(i / format.k, i % format.k));
  return a;
}

HostMatrix decompressed(const Bytes& compressed, Order order = Order::row) {
  const HostMatrix a = {check_compressed(compressed), order};
  decompress(compressed, a.view());
  return a;
}

const std::pair<const char*, SparseFormat> stored_files[] = {{"v1_bf16.weft", {70, 75, Type::bf16}},
                                                             {"v1_s8.weft", {19, 133, Type::s8}}};

TEST(Compress, ReadsAndWritesTheStoredFiles) {
  for (const auto& [name, format] : stored_files) {
    EXPECT_EQ(check_compressed(stored(name)), format);
    EXPECT_EQ(decompressed(stored(name)).bytes, pattern(format).bytes);
    EXPECT_EQ(compress(pattern(format).view()), stored(name));
  }
}

// By the formulas of docs/sparse.md, and none of the library's layouts.
TEST(Compress, StoredFilesAreAsDocumented) {
  for (const auto& [name, format] : stored_files) {
    const Bytes bytes = stored(name);
    const int size = bytes_of(format.type), depth = 128 / size, chunk = 16 / size;
    const int64_t block_bytes = 4096 + 8 * depth, blocks = 2 * ceil_div(format.k, 2 * depth);
    for (int64_t i = 0; i < format.m * format.k / 2; ++i) {
      const int64_t row = i % format.m, kept = i / format.m, r = row % 64, j = kept % (depth / 2), g = j / 2;
      const std::byte* const block = &bytes[128 + (row / 64 * blocks + kept / (depth / 2)) * block_bytes];
      const int64_t word =
          32 * (r / 16) + 4 * (r % 8) + (size == 2 ? g / 4 : r % 16 / 8 + 2 * (g % 16 / 8) + 128 * (g / 16));
      const int64_t bit = (size == 2 ? 16 * (r % 16 / 8) + 4 * (g % 4) : 4 * (g % 8)) + 2 * (j % 2);
      const int64_t column = kept / 2 * 4 + (static_cast<int>(block[4096 + 4 * word + bit / 8]) >> bit % 8 & 3);
      const int expected = column < format.k ? pattern_at(row, column) : 0;
      ASSERT_EQ(std::memcmp(block + 1024 * (j / chunk) + 16 * r + size * (j % chunk), &expected, size), 0) << i;
    }
  }
}

TEST(Compress, StoresPositionsAsTheAtomsHoldThem) {
  for (int i = 0; i < 128 * 8; ++i) {
    const int thread = i / 8, selector = thread % 4 / 2;
    EXPECT_EQ(compression::Block<2>::Nibbles{}(fragment::Metadata<2, 4>{}(thread, i % 8) + selector * 64 * 8), i);
    EXPECT_EQ(compression::Block<1>::Nibbles{}(fragment::Metadata<4, 4>{}(thread, i % 8)), i);
  }
}

TEST(Compress, RoundTripsAnySizeAndOrder) {
  for (const Type type : {Type::f16, Type::s8}) {
    for (const int m : {0, 1, 65}) {
      for (const int k : {0, 1, 6, 259}) {
        const SparseFormat format = {m, k, type};
        const Bytes compressed = compress(pattern(format, Order::column).view());
        EXPECT_EQ(std::ssize(compressed), format.compressed_bytes());
        for (const Order order : {Order::row, Order::column})
          EXPECT_EQ(decompressed(compressed, order).bytes, pattern(format, order).bytes);
      }
    }
  }
}

TEST(Compress, NamesTheFirstNumberTooMany) {
  HostMatrix a = pattern({100, 47, Type::f16}, Order::column);
  for (const int column : {44, 45, 46}) a.set(70, column, 0x8000);
  EXPECT_NO_THROW(compress(a.view())) << "a negative zero is a zero";
  for (const int column : {0, 1, 2, 3}) a.set(71, column, column == 1 ? 0 : 0x7E00);
  EXPECT_THAT([&] { compress(a.view()); }, refused_with("compress_test.cpp:", "not 2:4", "A(71, 3)"));
  for (const int column : {44, 45, 46}) a.set(70, column, 1);
  EXPECT_THAT([&] { compress(a.view()); }, refused_with("A(70, 46)"));
}

TEST(Compress, RefusesMatricesThatDoNotFit) {
  const Bytes compressed = stored(stored_files[1].first);
  EXPECT_THAT([] { compress(HostMatrix{{4, 4, Type::f32}}.view()); }, refused_with("not f32"));
  EXPECT_THAT([] { compress(HostMatrix{{1, 1 << 18, Type::s8}}.view()); }, refused_with("262140 columns"));
  EXPECT_THAT([] { compress(row_major<s8>(nullptr, 4, 4)); }, refused_with("null"));
  EXPECT_THAT([&] { decompress(compressed, HostMatrix{{19, 132, Type::s8}}.view()); },
              refused_with("19 x 132", "19 x 133"));
}

TEST(Compress, RefusesTruncationsAndChangedBytes) {
  Bytes bytes = stored(stored_files[1].first);
  for (size_t i = 0; i < bytes.size(); i += i < 256 ? 1 : 61) {
    ASSERT_THAT([&] { check_compressed({bytes.data(), i}); }, refused_with("cut short")) << i;
    bytes[i] ^= std::byte{0x10};
    const char* const verdict = i < 8 ? "not sparse weights" : i < 12 ? "upgrade Weft" : "the sparse weights are";
    ASSERT_THAT([&] { check_compressed(bytes); }, refused_with(verdict)) << i;
    bytes[i] ^= std::byte{0x10};
  }
  bytes.push_back({});
  EXPECT_THAT([&] { check_compressed(bytes); }, refused_with("too long"));
}

TEST(Compress, RefusesWrongContentsUnderARightChecksum) {
  const auto with_byte = [](size_t at, int value) {
    return [=] {
      Bytes bytes = stored(stored_files[1].first);
      bytes[at] = static_cast<std::byte>(value);
      const uint32_t checksum = library::checksum_of(bytes);
      std::memcpy(&bytes[12], &checksum, sizeof checksum);
      check_compressed(bytes);
    };
  };
  EXPECT_THAT(with_byte(128 + 4096, 0x54), refused_with("damaged", "row 0, from column 4"));
  EXPECT_THAT(with_byte(128 + 16 * 19, 1), refused_with("damaged", "(19, 0) is past the edge"));
}

}  // namespace
}  // namespace weft::test

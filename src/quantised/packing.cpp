// Packed weights: writing, checking and reading them. docs/quantised.md gives the format byte by byte.
#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <cstring>

#include "checks.hpp"

namespace weft {
namespace {

static_assert(std::endian::native == std::endian::little, "the format is little-endian");

using Magic = std::array<char, 8>;
constexpr Magic magic = {'W', 'E', 'F', 'T', '-', 'Q', 'W', '\n'};

struct Header {
  Magic magic;
  uint32_t version;
  uint32_t checksum;  // of everything after it
  int64_t k, n;
  std::int32_t bits, group_size;
  uint32_t is_bf16, has_zero_points;
  std::array<u8, 80> reserved;
};
static_assert(sizeof(Header) == packing::header_bytes);

// The CRC-32 of zlib and PNG, eight bytes at a time.
uint32_t checksum_of(std::span<const std::byte> packed) {
  static const auto tables = [] {
    std::array<std::array<uint32_t, 256>, 8> result = {};
    for (uint32_t byte = 0; byte < 256; ++byte) {
      uint32_t crc = byte;
      for (auto& table : result) {
        for (int bit = 0; bit < 8; ++bit) crc = crc >> 1 ^ (crc & 1) * 0xEDB88320;
        table[byte] = crc;
      }
    }
    return result;
  }();
  uint32_t crc = ~0U;
  for (size_t at = offsetof(Header, k); at < packed.size(); at += 8) {  // every section is a multiple of 8 bytes
    uint64_t word = 0;
    std::memcpy(&word, &packed[at], 8);
    word ^= crc;
    crc = 0;
    for (int i = 0; i < 8; ++i) crc ^= tables[7 - i][word >> 8 * i & 0xFF];
  }
  return ~crc;
}

// visit(index among the row-major values, byte, shift within it)
template <int Bits, class Visit>
void for_each_value(const WeightFormat& format, Visit visit) {
  constexpr int depth = packing::block_depth(Bits), width = packing::strip_columns;
  const packing::Sections sections(format);
  for (int64_t first_k = 0; first_k < format.k; first_k += depth) {
    for (int64_t strip = 0; strip < sections.strips; ++strip) {
      const int64_t block =
          packing::header_bytes + 4 * (strip * sections.strip_words + first_k / depth * packing::block_words);
      for (int k = 0; k < depth && first_k + k < format.k; ++k) {
        for (int column = 0; column < width && strip * width + column < format.n; ++column) {
          const auto bit = packing::Block<Bits>{}(column, k) * Bits;
          visit((first_k + k) * format.n + strip * width + column, block + bit / 8, bit % 8);
        }
      }
    }
  }
}

template <class Visit>
void for_each_value(const WeightFormat& format, Visit visit) {
  format.bits == 4 ? for_each_value<4>(format, visit) : for_each_value<8>(format, visit);
}

// visit(index among the row-major scales, the scale's first byte, the zero point's)
template <class Visit>
void for_each_group(const WeightFormat& format, Visit visit) {
  const packing::Sections sections(format);
  const int64_t row_bytes = 4 * sections.row_words;
  for (int64_t group = 0; group < format.groups(); ++group) {
    for (int column = 0; column < format.n; ++column) {
      const int64_t scale = sections.rows_offset() + group * sections.rows_per_group * row_bytes +
                            2 * int64_t{packing::RowOrder{}(column)};
      visit(group * format.n + column, scale, scale + row_bytes);
    }
  }
}

}  // namespace

std::vector<std::byte> pack_weights(const QuantisedWeights& weights, Where where) {
  library::check_contents(weights, "pack_weights", where);
  const WeightFormat& format = weights.format;
  std::vector<std::byte> packed(format.packed_bytes());
  for_each_value(format,
                 [&](int64_t i, int64_t byte, int shift) { packed[byte] |= std::byte{weights.values[i]} << shift; });
  for_each_group(format, [&](int64_t i, int64_t scale, int64_t zero) {
    const std::uint16_t bits = library::to_bits(weights.scales[i], format.type);
    std::memcpy(&packed[scale], &bits, sizeof bits);
    if (format.zero_points) packed[zero] = std::byte{weights.zeros[i]};
  });
  Header header = {magic,
                   packing::version,
                   0,
                   format.k,
                   format.n,
                   format.bits,
                   format.group_size,
                   format.type == Type::bf16 ? 1U : 0U,
                   format.zero_points ? 1U : 0U,
                   {}};
  std::memcpy(packed.data(), &header, sizeof header);
  header.checksum = checksum_of(packed);
  std::memcpy(packed.data(), &header, sizeof header);
  return packed;
}

WeightFormat check_weights(std::span<const std::byte> packed, Where where) {
  Header header = {};
  std::ranges::copy(packed.first(std::min(packed.size(), sizeof header)), reinterpret_cast<std::byte*>(&header));
  if (packed.size() >= sizeof magic && header.magic != magic)
    refuse(where, "these are not packed weights: they do not start with WEFT-QW");
  if (header.version > packing::version) {
    refuse(where,
           "the packed weights are in version %lld of the format, and this release reads up to %lld; upgrade Weft",
           header.version, packing::version);
  }
  if (packed.size() < sizeof header)
    refuse(where, "the packed weights are cut short: %lld bytes, and the header alone has %lld", packed.size(),
           sizeof header);
  if (header.version == 0 || header.is_bf16 > 1 || header.has_zero_points > 1 ||
      header.reserved != decltype(header.reserved){}) {
    refuse(where, "the packed weights are damaged: the header has a version, type or flag that does not exist");
  }
  const WeightFormat format = {header.k,
                               header.n,
                               header.bits,
                               header.group_size,
                               header.is_bf16 == 1 ? Type::bf16 : Type::f16,
                               header.has_zero_points == 1};
  library::check_format(format, "the packed weights are damaged", where);
  if (const auto size = static_cast<int64_t>(packed.size()); size != format.packed_bytes()) {
    refuse(where,
           size < format.packed_bytes() ? "the packed weights are cut short: %lld bytes, but the header calls for %lld"
                                        : "the packed weights are too long: %lld bytes, but the header calls for %lld",
           size, format.packed_bytes());
  }
  if (const uint32_t found = checksum_of(packed); found != header.checksum)
    refuse(where, "the packed weights are damaged: their checksum is %08llx, not %08llx", found, header.checksum);
  return format;
}

QuantisedWeights unpack_weights(std::span<const std::byte> packed, Where where) {
  const WeightFormat format = check_weights(packed, where);
  const int64_t scales = format.groups() * format.n;
  QuantisedWeights weights = {format, std::vector<u8>(format.k * format.n), std::vector<float>(scales),
                              std::vector<u8>(format.zero_points ? scales : 0)};
  for_each_value(format, [&](int64_t i, int64_t byte, int shift) {
    weights.values[i] = static_cast<u8>(packed[byte] >> shift) & ((1 << format.bits) - 1);
  });
  for_each_group(format, [&](int64_t i, int64_t scale, int64_t zero) {
    std::uint16_t bits = 0;
    std::memcpy(&bits, &packed[scale], sizeof bits);
    weights.scales[i] = library::from_bits(bits, format.type);
    if (format.zero_points) weights.zeros[i] = static_cast<u8>(packed[zero]);
  });
  return weights;
}

}  // namespace weft

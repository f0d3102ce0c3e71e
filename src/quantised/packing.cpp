// Packed weights: writing, checking and reading them. docs/quantised.md gives the format byte by byte.
#include <cstring>

#include "../stored.hpp"
#include "checks.hpp"

namespace weft {
namespace {

struct Header {
  library::StoredPrefix prefix;
  int64_t k, n;
  std::int32_t bits, group_size;
  uint32_t is_bf16, has_zero_points;
  std::array<u8, 80> reserved;
};
static_assert(sizeof(Header) == packing::header_bytes);

constexpr library::StoredFormat<Header> stored = {
    "packed weights", {'W', 'E', 'F', 'T', '-', 'Q', 'W', '\n'}, packing::version};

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
  stored.seal({{},
               format.k,
               format.n,
               format.bits,
               format.group_size,
               format.type == Type::bf16 ? 1U : 0U,
               format.zero_points ? 1U : 0U,
               {}},
              packed);
  return packed;
}

WeightFormat check_weights(std::span<const std::byte> packed, Where where) {
  const Header header = stored.open(packed, where);
  if (header.prefix.version == 0 || header.is_bf16 > 1 || header.has_zero_points > 1 ||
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
  stored.check_whole(header, format.packed_bytes(), packed, where);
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

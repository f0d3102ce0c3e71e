// Compressed 2:4 matrices: writing, checking and reading them. docs/sparse.md gives the format byte by byte.
#include "../stored.hpp"
#include "checks.hpp"

namespace weft {
namespace {

using compression::Blocks;
using compression::Group;
using compression::header_bytes;

struct Header {
  library::StoredPrefix prefix;
  int64_t m, k;
  uint32_t type;  // an index into stored_types
  std::array<u8, 92> reserved;
};
static_assert(sizeof(Header) == header_bytes);

constexpr library::StoredFormat<Header> stored = {
    "sparse weights", {'W', 'E', 'F', 'T', '-', 'S', 'P', '\n'}, compression::version};
constexpr std::array stored_types = {Type::f16, Type::bf16, Type::s8};

// For each set of places that are not zero, as a mask, the nibble of two places that cover it; 0 if two cannot.
constexpr std::array<u8, 16> nibble_for = {0x4, 0x4, 0x4, 0x4, 0x8, 0x8, 0x9, 0, 0xC, 0xC, 0xD, 0, 0xE, 0, 0, 0};

template <int Bytes>
using Bits = std::conditional_t<Bytes == 2, std::uint16_t, u8>;

// Pruning by a mask leaves negative zeros.
template <class T>
bool is_zero(T bits) {
  return (sizeof(T) == 2 ? bits & 0x7FFF : bits) == 0;
}

// visit(row, first column, Group) in row-major order, padding included.
template <int Bytes, class Visit>
void for_each_group(Blocks<Bytes> blocks, Visit visit) {
  const int groups = blocks.per_strip * compression::Block<Bytes>::depth / 4;
  for (int row = 0; groups > 0 && row < blocks.strips * compression::strip_rows; ++row) {
    for (int group = 0; group < groups; ++group) visit(row, 4 * group, blocks.group(row, group));
  }
}

// visit(row, column, bits) for each stored value. Throws at positions that the tensor cores do not take.
template <int Bytes, class Visit>
void for_each_kept(Blocks<Bytes> blocks, std::span<const std::byte> compressed, Visit visit) {
  const std::byte* const first = compressed.data() + header_bytes;
  for_each_group(blocks, [&](int row, int column, Group at) {
    const int nibble = static_cast<int>(first[at.positions]) >> at.shift & 15;
    if (nibble % 4 >= nibble / 4) throw Error("the positions for row %d, from column %d, do not increase", row, column);
    Bits<Bytes> values[2];
    std::memcpy(values, first + at.values, sizeof values);
    visit(row, column + nibble % 4, values[0]);
    visit(row, column + nibble / 4, values[1]);
  });
}

template <int Bytes>
auto elements_of(const AnyMatrix& a) {
  return [first = static_cast<Bits<Bytes>*>(const_cast<void*>(a.data)), down = a.order == Order::row ? a.ld : 1,
          along = a.order == Order::row ? 1 : a.ld](int row, int column) -> Bits<Bytes>& {
    return first[row * down + column * along];
  };
}

SparseFormat format_of_host_matrix(const AnyMatrix& a) {
  const SparseFormat format = {a.rows, a.columns, a.type};
  library::check_format(format);
  detail::check_geometry("A", a);
  if (a.batch_count != 1 || a.indirect) throw Error("A must be one matrix, not a batch");
  library::check_on_host("A", a);
  return format;
}

template <int Bytes>
void fill_blocks(Blocks<Bytes> blocks, const AnyMatrix& a, std::byte* first) {
  const auto element = elements_of<Bytes>(a);
  for_each_group(blocks, [&](int row, int column, Group at) {
    Bits<Bytes> four[4] = {};
    unsigned mask = 0;
    for (int i = 0; i < 4 && row < a.rows && column + i < a.columns; ++i) {
      const bool kept = !is_zero(element(row, column + i));
      four[i] = kept ? element(row, column + i) : 0;
      mask |= unsigned{kept} << i;
    }
    const u8 nibble = nibble_for[mask];
    if (nibble == 0) {
      throw Error("A is not 2:4 sparse: A(%d, %d) is the third that is not zero in columns %d to %d of its row", row,
                  column + (mask % 8 == 7 ? 2 : 3), column, column + 3);
    }
    const Bits<Bytes> values[] = {four[nibble % 4], four[nibble / 4]};
    std::memcpy(first + at.values, values, sizeof values);
    first[at.positions] |= std::byte{nibble} << at.shift;
  });
}

}  // namespace

std::vector<std::byte> compress(const AnyMatrix& a, Where where) {
  return detail::checking("compress", where, [&] {
    const SparseFormat format = format_of_host_matrix(a);
    std::vector<std::byte> compressed(format.compressed_bytes());
    format.visit([&](auto blocks) { fill_blocks(blocks, a, compressed.data() + header_bytes); });
    const auto type = static_cast<uint32_t>(std::ranges::find(stored_types, a.type) - stored_types.begin());
    stored.seal({{}, format.m, format.k, type, {}}, compressed);
    return compressed;
  });
}

SparseFormat check_compressed(std::span<const std::byte> compressed, Where where) {
  constexpr const char* damaged = "the sparse weights are damaged";
  const Header header = stored.open(compressed, where);
  const SparseFormat format = detail::checking(damaged, where, [&] {
    if (header.prefix.version == 0 || header.type >= stored_types.size() ||
        header.reserved != decltype(header.reserved){})
      throw Error("the header has a version, type or flag that does not exist");
    const SparseFormat found = {header.m, header.k, stored_types[header.type]};
    library::check_format(found);
    return found;
  });
  stored.check_whole(header, format.compressed_bytes(), compressed, where);
  // Another program may have written them, and given wrong contents a right checksum.
  const auto check_padding = [&](int row, int column, auto bits) {
    if ((row >= format.m || column >= format.k) && bits != 0)
      throw Error("(%d, %d) is past the edge, but is not zero", row, column);
  };
  detail::checking(damaged, where,
                   [&] { format.visit([&](auto blocks) { for_each_kept(blocks, compressed, check_padding); }); });
  return format;
}

void decompress(std::span<const std::byte> compressed, const AnyMatrix& a, Where where) {
  const SparseFormat format = check_compressed(compressed, where);
  detail::checking("decompress", where, [&] {
    if (a.read_only) throw Error("A was made from a pointer to const, and cannot be written");
    if (format_of_host_matrix(a) == format) return;
    using detail::LongLong;
    throw Error("A is %lld x %lld of %s, but the sparse weights are %lld x %lld of %s", LongLong{a.rows},
                LongLong{a.columns}, name_of(a.type), LongLong{format.m}, LongLong{format.k}, name_of(format.type));
  });
  if (a.empty()) return;
  for (int64_t line = 0; line < a.line_count(); ++line)
    std::memset(static_cast<char*>(const_cast<void*>(a.data)) + bytes_of(a.type, line * a.ld), 0,
                bytes_of(a.type, a.line_length()));
  format.visit([&]<int Bytes>(Blocks<Bytes> blocks) {
    for_each_kept(blocks, compressed, [element = elements_of<Bytes>(a)](int row, int column, Bits<Bytes> bits) {
      if (bits != 0) element(row, column) = bits;
    });
  });
}

}  // namespace weft

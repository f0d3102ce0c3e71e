// What the stored formats share: a header that starts with a name, a version and a checksum, and how they are checked.
#pragma once

#include <algorithm>
#include <array>
#include <bit>
#include <cstring>
#include <gemm/problem.hpp>
#include <span>

namespace weft::library {

static_assert(std::endian::native == std::endian::little, "the stored formats are little-endian");

// For a matrix that is to be stored.
inline void check_on_host(const char* name, const AnyMatrix& x) {
  if (x.empty()) return;
  detail::check_address(name, x.data, bytes_of(x.type));
  cudaPointerAttributes attributes{};
  if (cudaPointerGetAttributes(&attributes, x.data) != cudaSuccess) cudaGetLastError();  // there may be no GPU
  if (attributes.type == cudaMemoryTypeDevice)
    throw Error("%s at %p is device memory; it must be on the host", name, x.data);
}

struct StoredPrefix {
  std::array<char, 8> magic;  // the name and a line feed
  uint32_t version;
  uint32_t checksum;  // of everything after it
};

// The CRC-32 of zlib and PNG, eight bytes at a time.
inline uint32_t checksum_of(std::span<const std::byte> bytes) {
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
  for (size_t at = sizeof(StoredPrefix); at < bytes.size(); at += 8) {
    uint64_t word = 0;
    std::memcpy(&word, &bytes[at], 8);
    word ^= crc;
    crc = 0;
    for (int i = 0; i < 8; ++i) crc ^= tables[7 - i][word >> 8 * i & 0xFF];
  }
  return ~crc;
}

// Header starts with a StoredPrefix called `prefix`. Every section after it is a multiple of 8 bytes.
template <class Header>
struct StoredFormat {
  const char* noun;  // for messages, in the plural
  std::array<char, 8> magic;
  uint32_t version;

  // Puts the header in front of finished contents.
  void seal(Header header, std::span<std::byte> bytes) const {
    header.prefix = {magic, version, 0};
    std::memcpy(bytes.data(), &header, sizeof header);
    header.prefix.checksum = checksum_of(bytes);
    std::memcpy(bytes.data(), &header, sizeof header);
  }

  // Throws unless the bytes start with a whole header of this format, in a version that is not newer.
  [[nodiscard]] Header open(std::span<const std::byte> bytes, Where where) const {
    Header header = {};
    std::ranges::copy(bytes.first(std::min(bytes.size(), sizeof header)), reinterpret_cast<std::byte*>(&header));
    if (bytes.size() >= sizeof magic && header.prefix.magic != magic)
      throw Error("these are not %s: they do not start with %.7s", noun, magic.data()).at(where);
    if (header.prefix.version > version) {
      throw Error("the %s are in version %u of the format, and this release reads up to %u; upgrade Weft", noun,
                  header.prefix.version, version)
          .at(where);
    }
    if (bytes.size() < sizeof header)
      throw Error("the %s are cut short: %zu bytes, and the header alone has %zu", noun, bytes.size(), sizeof header)
          .at(where);
    return header;
  }

  // Throws unless there are as many bytes as the header calls for, and they have its checksum.
  void check_whole(const Header& header, size_t expected, std::span<const std::byte> bytes, Where where) const {
    if (bytes.size() != expected) {
      throw Error("the %s are %s: %zu bytes, but the header calls for %zu", noun,
                  bytes.size() < expected ? "cut short" : "too long", bytes.size(), expected)
          .at(where);
    }
    if (const uint32_t found = checksum_of(bytes); found != header.prefix.checksum)
      throw Error("the %s are damaged: their checksum is %08x, not %08x", noun, found, header.prefix.checksum)
          .at(where);
  }
};

}  // namespace weft::library

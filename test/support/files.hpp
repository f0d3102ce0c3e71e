// For tests of stored formats.
#pragma once

#include <cstddef>
#include <fstream>
#include <string>
#include <vector>

namespace weft::test {

using Bytes = std::vector<std::byte>;

inline Bytes bytes_in_file(const std::string& path) {
  std::ifstream file(path, std::ios::binary);
  Bytes bytes;
  for (char byte = 0; file.get(byte);) bytes.push_back(static_cast<std::byte>(byte));
  return bytes;
}

}  // namespace weft::test

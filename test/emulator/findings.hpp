// What the tests of planted bugs share.
#pragma once

#include <gtest/gtest.h>

#include <atoms/emulator/emulator.hpp>
#include <atoms/launch.hpp>
#include <fstream>
#include <string>
#include <support/errors.hpp>
#include <tensor/buffer.hpp>

namespace weft::test {

// Each test runs under several seeds: a finding must not depend on a lucky order, nor a clean run on a tame one.
class Seeded : public testing::TestWithParam<int> {
  void SetUp() override { emulator::settings() = {.seed = static_cast<uint64_t>(GetParam())}; }
};

inline auto seeds() { return testing::Range(0, 4); }

// "file:line" of the caller's line that ends in the comment `// [label]`, as a report would give it.
inline std::string line_of(const std::string& label, Where caller = {}) {
  std::ifstream source(caller.file);
  int number = 1;
  for (std::string line; std::getline(source, line); ++number)
    if (line.ends_with("// [" + label + "]"))
      return std::string(std::strrchr(caller.file, '/')) + ":" + std::to_string(number);
  return "no line is labelled " + label;
}

}  // namespace weft::test

// Holds the emulator to what an H100 gave, on machines that have none.
#include <gtest/gtest.h>

#include <atoms/emulator/emulator.hpp>
#include <fstream>
#include <map>

#include "cases.hpp"

namespace weft::conformance {
namespace {

std::map<std::string, uint64_t> recorded_digests() {
  std::map<std::string, uint64_t> digests;
  std::ifstream file(WEFT_RECORDING);
  for (std::string name; file >> name;) file >> std::hex >> digests[name];
  return digests;
}

class Recording : public testing::TestWithParam<int> {};

TEST_P(Recording, MatchesTheEmulator) {
  emulator::settings().seed = GetParam();
  const auto digests = recorded_digests();
  const Cases cases = all_cases();
  EXPECT_EQ(digests.size(), cases.size());
  for (const Case& each : cases) {
    ASSERT_TRUE(digests.contains(each.name)) << each.name << " is not recorded; run conformance_record on an H100";
    EXPECT_EQ(digest(each.run()), digests.at(each.name)) << each.name;
  }
}

INSTANTIATE_TEST_SUITE_P(Seed, Recording, testing::Range(0, 4));

}  // namespace
}  // namespace weft::conformance

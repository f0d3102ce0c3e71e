// Each instruction gives on the GPU, bit for bit, what it gives in the emulator.
#include <gtest/gtest.h>

#include <algorithm>
#include <cstdio>
#include <filesystem>

#include "cases.hpp"

namespace weft::conformance {
namespace {

// A program is wholly real or wholly emulated, so the emulator's answer comes from the one built beside this.
Bytes emulate(const Case& each) {
  const auto program = std::filesystem::read_symlink("/proc/self/exe").replace_filename("conformance_record_emulated");
  Bytes bytes;
  std::FILE* output = popen(("'" + program.string() + "' " + each.name).c_str(), "r");  // NOLINT(cert-env33-c)
  if (output == nullptr) return bytes;
  for (int byte = 0; (byte = std::fgetc(output)) != EOF;) bytes.push_back(static_cast<unsigned char>(byte));
  EXPECT_EQ(pclose(output), 0) << each.name;
  return bytes;
}

TEST(Conformance, HardwareGivesWhatTheEmulatorGives) {
  if (!device_has_every_instruction()) GTEST_SKIP() << "needs an H100 or H200, and a build for sm_90a";
  for (const Case& each : all_cases()) {
    const Bytes real = each.run();
    const Bytes emulated = emulate(each);
    EXPECT_TRUE(real == emulated) << each.name << " first differs at byte "
                                  << std::ranges::mismatch(real, emulated).in1 - real.begin();
  }
}

}  // namespace
}  // namespace weft::conformance

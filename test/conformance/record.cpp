// With the name of a case, writes its result to stdout. With none, prints the digests that make up h100.txt.
#include <cinttypes>
#include <cstdio>

#include "cases.hpp"

int main(int argc, char** argv) try {
  for (const weft::conformance::Case& each : weft::conformance::all_cases()) {
    if (argc == 1) {
      std::printf("%s %016" PRIx64 "\n", each.name.c_str(), weft::conformance::digest(each.run()));
    } else if (each.name == argv[1]) {
      const weft::conformance::Bytes bytes = each.run();
      return std::fwrite(bytes.data(), 1, bytes.size(), stdout) == bytes.size() ? 0 : 1;
    }
  }
  if (argc == 1) return 0;
  std::fprintf(stderr, "there is no case named %s\n", argv[1]);
  return 1;
} catch (const std::exception& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 1;
}

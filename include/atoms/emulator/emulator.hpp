// Controls the CPU emulator from a program that was built for it. See docs/emulator.md.
#pragma once

#include <cstdint>
#include <cstdio>
#include <string>
#include <vector>

namespace weft::emulator {

// Each starts from the environment variable named beside it. Change them between launches.
struct Settings {
  std::uint64_t seed = 0;     // WEFT_EMULATOR_SEED. 0 runs threads and blocks in order; any other shuffles them.
  int multiprocessors = 4;    // WEFT_EMULATOR_SMS. Few, so that small problems make persistent kernels loop.
  int capability = 90;        // WEFT_SM, if the program is compiled with it.
  bool count = false;         // WEFT_EMULATOR_COUNT. Gathers the memory counters.
  bool print_counts = false;  // WEFT_EMULATOR_COUNT. Prints them to stderr after each launch.
};

Settings& settings();

enum class Traffic : std::uint8_t { global_load, global_store, shared_load, shared_store };

// The traffic of one kind from one source line. A request is one instruction of one warp.
struct Count {
  std::string site;
  Traffic traffic;
  std::int64_t requests = 0;
  std::int64_t sectors = 0;         // Global memory: the 32-byte sectors that the requests touched.
  std::int64_t wavefronts = 0;      // Shared memory: the passes that the requests needed.
  std::int64_t bank_conflicts = 0;  // Shared memory: passes beyond those of a conflict-free request.
};

// Of the last launch, if Settings::count was set.
const std::vector<Count>& counts();

void print_counts(std::FILE* file = stdout);

}  // namespace weft::emulator

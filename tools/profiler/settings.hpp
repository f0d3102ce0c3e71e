// The command line.
#pragma once

#include "kernel_filter.hpp"
#include "workload.hpp"

namespace weft::profiler {

enum class Mode : std::uint8_t { profile, enumerate, overhead, accuracy, device_info };

struct TimingSettings {
  double milliseconds = 40;  // for each provider or kernel
  int64_t iterations = 0;    // if set, a number of calls replaces the duration
  int64_t warmup_iterations = 0;
};

struct Settings {
  Mode mode = Mode::profile;
  bool emulator = false;
  int device = 0;

  std::string operation = "gemm";
  Sweep sweep;
  std::string workloads_path;
  std::vector<std::string> suites;
  size_t random_count = 0;
  uint64_t seed = 1;

  KernelFilter filter;
  std::vector<int64_t> split_k = {0};
  double within = 0;  // 0: no filter
  int max_sms = 0;
  size_t workspace_mib = 0;

  bool weft = true;
  bool cublas = true;
  bool verify = true;
  TimingSettings timing;
  std::string output_path;
};

// Empty after printing the help. Throws a weft::Error for a bad command line.
std::optional<Settings> parse_command_line(int argc, const char* const* argv);

// The problems that the settings ask for.
Workload load_workload(const Settings& settings, const KernelChoice& kernels);

}  // namespace weft::profiler

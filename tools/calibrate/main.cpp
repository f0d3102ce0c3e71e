// weft-calibrate: prints the table of include/gemm/calibration.hpp, fitted to the profiler's timings.
#include <CLI/CLI.hpp>
#include <algorithm>
#include <array>
#include <bit>
#include <fstream>
#include <kernel_names.hpp>
#include <sstream>

#include "fit.hpp"

namespace weft::calibrate {
namespace {

template <class Costs>
void print_row(const Costs& costs) {
  const char* separator = "{";
  for (const float coefficient : std::bit_cast<std::array<float, sizeof(Costs) / sizeof(float)>>(costs)) {
    std::printf("%s%.4g", separator, coefficient);
    separator = ", ";
  }
  std::printf("},");
}

void print_table(const Calibration& calibration) {
  std::printf("inline constexpr Calibration h100_calibration = {\n    ");
  print_row(calibration.shared);
  std::printf("\n    {\n");
  for (int kernel = 0; kernel < kernel_total; ++kernel) {
    std::printf("        ");
    print_row(calibration.kernels[kernel]);
    std::printf("  // %s\n", library::info_of({.kernel = kernel}).name);
  }
  std::printf("    }};\n");
  std::fflush(stdout);  // before the report on stderr
}

// How much slower than the fastest timing is the one that the model ranks first.
void report_regret(const std::vector<TimedProblem>& problems, const Calibration& calibration) {
  double log_sum = 0;
  for (const TimedProblem& timed : problems) {
    const Problem& p = timed.problem;
    const auto predicted = [&](const Timing& timing) { return predicted_microseconds(p, timing, calibration); };
    const Timing& picked = *std::ranges::min_element(timed.timings, {}, predicted);
    const Timing& fastest = *std::ranges::min_element(timed.timings, {}, &Timing::microseconds);
    log_sum += std::log(picked.microseconds / fastest.microseconds);
    if (picked.microseconds < 1.12 * fastest.microseconds) continue;
    std::fprintf(stderr, "%dx%dx%dx%d: picks %s (%.1f us, predicted %.1f) over %s (%.1f, %.1f)\n", p.m, p.n, p.k,
                 p.batches, picked.description.c_str(), picked.microseconds, predicted(picked),
                 fastest.description.c_str(), fastest.microseconds, predicted(fastest));
  }
  std::fprintf(stderr, "over %zu problems, the model's pick takes %.3fx the time of the fastest\n", problems.size(),
               std::exp(log_sum / static_cast<double>(problems.size())));
}

std::vector<TimedProblem> read_files(const std::vector<std::string>& paths) {
  std::vector<TimedProblem> problems;
  for (const std::string& path : paths) {
    std::ostringstream text;
    text << std::ifstream(path).rdbuf();
    try {
      std::ranges::move(read_timings(text.str()), std::back_inserter(problems));
    } catch (const Error& error) {
      throw Error("%s: %s", path.c_str(), error.what());
    }
  }
  return problems;
}

}  // namespace
}  // namespace weft::calibrate

int main(int argc, char** argv) try {
  using namespace weft::calibrate;
  CLI::App app("Fits the cost model to timings of named kernels, and prints the table for gemm/calibration.hpp");
  std::vector<std::string> paths;
  bool check_only = false, keep_shared = false;
  app.add_option("files", paths, "Written by weft-profiler --kernels=... --output")
      ->required()
      ->check(CLI::ExistingFile);
  app.add_flag("--check", check_only, "Only report how well the built-in table picks");
  app.add_flag("--keep-shared", keep_shared, "Leave alone the costs that all kernels share, when only some were timed");
  CLI11_PARSE(app, argc, argv);
  const std::vector<TimedProblem> problems = read_files(paths);
  const weft::Calibration calibration =
      check_only ? weft::h100_calibration : fit(problems, weft::h100_calibration, keep_shared);
  if (!check_only) print_table(calibration);
  report_regret(problems, calibration);
  return 0;
} catch (const std::exception& error) {
  std::fprintf(stderr, "weft-calibrate: %s\n", error.what());
  return 2;
}

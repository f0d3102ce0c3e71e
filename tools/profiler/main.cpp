// weft-profiler: see docs/profiler.md.
#include <unistd.h>

#include <cerrno>
#include <cstring>
#include <filesystem>

#include "output_file.hpp"
#include "session.hpp"
#include "text.hpp"

namespace weft::profiler {
namespace {

enum ExitStatus : std::uint8_t { success, incorrect_result, failure };

void print(const std::string& text) {
  std::fputs(text.c_str(), stdout);
  std::fflush(stdout);
}

// The emulator replaces the CUDA runtime, so it needs a program of its own.
[[noreturn]] void switch_to_emulated_program(char** argv) {
  const std::string path = std::filesystem::read_symlink("/proc/self/exe").replace_filename("weft-profiler-emulated");
  execv(path.c_str(), argv);
  throw Error("--device=emulator: cannot run %s: %s", path.c_str(), std::strerror(errno));
}

std::vector<const KernelInfo*> all_kernels() {
  std::vector<const KernelInfo*> kernels(gemm_kernel_count());
  for (size_t i = 0; i < kernels.size(); ++i) kernels[i] = &gemm_kernel(static_cast<int>(i));
  return kernels;
}

void enumerate(const std::vector<const KernelInfo*>& kernels) {
  int width = 0;
  for (const KernelInfo* kernel : kernels) width = std::max(width, static_cast<int>(std::strlen(kernel->name)));
  constexpr const char* line = "%-*s  %-12s %-5s %-8s %-11s %-10s %-6s %-7s %s\n";
  print(format(line, width, "kernel", "inputs", "accum", "op_class", "cta", "inst", "stages", "cluster", "sm"));
  const auto dims = [](Dims shape) { return format("%dx%dx%d", shape.m, shape.n, shape.k); };
  for (const KernelInfo* kernel : kernels) {
    std::string inputs;
    for (const Type type : input_types(*kernel)) inputs += format("%s%s", inputs.empty() ? "" : ",", name_of(type));
    print(format(line, width, kernel->name, inputs.c_str(), name_of(kernel->accumulator),
                 kernel->tensor_cores ? "tensorop" : "simt", dims(kernel->tile).c_str(),
                 dims(kernel->instruction).c_str(), std::to_string(kernel->stages).c_str(),
                 std::to_string(kernel->cluster).c_str(), format("%d-%d", kernel->min_sm, kernel->max_sm).c_str()));
  }
}

// The stream lasts as long as the process.
cudaStream_t open_device(int device) {
  int devices = 0;
  if (const cudaError_t status = cudaGetDeviceCount(&devices); status != cudaSuccess) {
    throw Error("no usable GPU (%s); --device=emulator verifies small problems on the CPU", cudaGetErrorString(status));
  }
  if (device >= devices) throw Error("--device: there is no GPU %d; the last is %d", device, devices - 1);
  check_cuda(cudaSetDevice(device), "select the GPU");
  cudaStream_t stream = nullptr;
  check_cuda(cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking), "create a stream");
  return stream;
}

template <class Work>
auto naming_errors(const Problem& problem, Work work) try {
  return work();
} catch (const Error& error) {
  throw Error("%s: %s", problem.label().c_str(), without_location(error.what()).c_str());
}

ExitStatus profile(const Settings& settings, const KernelChoice& kernels, const Workload& workload, Bench& bench,
                   cudaStream_t stream) {
  Session session(settings, kernels, workload, bench, stream);
  std::optional<OutputFile> output;
  if (!settings.output_path.empty()) output.emplace(settings.output_path).write(csv_line(csv_header(workload)));

  ScreenReport screen(workload, !kernels.forced.empty() || settings.split_k != std::vector<int64_t>{0});
  print("On " + split(bench.describe(), '\n')[0] + "; seed " + std::to_string(settings.seed) + '\n');
  if (!built_for_emulator) print(screen.heading());
  for (const Problem& problem : workload.problems) {
    const Outcome outcome = naming_errors(problem, [&] { return session.run(problem); });
    print(screen.add(outcome));
    if (!output) continue;
    for (const Result& result : outcome.results) output->write(csv_line(csv_row(workload, outcome, result)));
  }
  print(screen.summary());
  if (output) output->finish();
  return screen.any_incorrect() ? incorrect_result : success;
}

void check_files(const Settings& settings, const Workload& workload) {
  std::error_code missing;
  if (std::filesystem::equivalent(settings.workloads_path, settings.output_path, missing)) {
    throw Error("--output would replace the workload file %s", settings.workloads_path.c_str());
  }
  // A misspelt optional column would otherwise default in silence.
  std::string unread;
  for (const std::string& column : workload.other_columns) unread += (unread.empty() ? "" : ", ") + quote(column);
  if (!unread.empty()) std::fprintf(stderr, "weft-profiler: not reading the columns %s\n", unread.c_str());
}

ExitStatus run(int argc, char** argv) {
  const std::optional<Settings> settings = parse_command_line(argc, argv);
  if (!settings) return success;
  if (settings->emulator && !built_for_emulator) switch_to_emulated_program(argv);
  if (!settings->emulator && built_for_emulator) throw Error("this program only serves --device=emulator");

  const KernelChoice kernels = choose_kernels(settings->filter, all_kernels());
  if (settings->mode == Mode::enumerate) {
    enumerate(kernels.forced.empty() ? all_kernels() : kernels.forced);
    return success;
  }
  const Workload workload = load_workload(*settings, kernels);
  check_files(*settings, workload);

  cudaStream_t stream = open_device(settings->device);
  const std::unique_ptr<Bench> bench = make_bench(*settings, stream);
  if (settings->mode == Mode::profile) return profile(*settings, kernels, workload, *bench, stream);
  if (settings->mode == Mode::device_info) {
    print(bench->describe());
    return success;
  }
  const bool accuracy = settings->mode == Mode::accuracy;
  if (!accuracy && workload.problems.size() != 1)
    throw Error("--mode=overhead takes one problem, not %zu", workload.problems.size());
  for (const Problem& problem : workload.problems) {
    print(naming_errors(problem, [&] {
      if (const std::string reason = bench->obstacle(problem); !reason.empty()) throw Error("%s", reason.c_str());
      return accuracy ? bench->measure_accuracy(problem) : bench->measure_overhead(problem);
    }));
  }
  return success;
}

}  // namespace
}  // namespace weft::profiler

int main(int argc, char** argv) {
  try {
    return weft::profiler::run(argc, argv);
  } catch (const std::exception& error) {
    std::fprintf(stderr, "weft-profiler: %s\n", weft::profiler::without_location(error.what()).c_str());
    return weft::profiler::failure;
  }
}

#include "settings.hpp"

#include <CLI/CLI.hpp>
#include <algorithm>
#include <cstdio>
#include <random>

#include "text.hpp"

namespace weft::profiler {
namespace {

using Items = std::vector<std::string>;

// Adds a flag that takes a comma-separated list. An error from `store` is reported under the flag's name.
template <class Store>
CLI::Option* add_list(CLI::App& app, const std::string& names, const char* help, Store store) {
  const auto read = [store, name = split(names, ',')[0]](const Items& items) {
    try {
      store(items);
    } catch (const Error& error) {
      throw Error("%s: %s", name.c_str(), error.what());
    }
  };
  return app.add_option_function<Items>(names, read, help)->delimiter(',')->allow_extra_args(false)->type_name("LIST");
}

CLI::Option* add_sizes(CLI::App& app, const std::string& names, std::vector<int64_t>& sizes, const char* help,
                       int64_t least = 1) {
  return add_list(app, names, help, [&sizes, least](const Items& items) { sizes = parse_sizes(items, least); });
}

CLI::Option* add_scalars(CLI::App& app, const std::string& names, std::vector<float>& scalars, const char* help) {
  return add_list(app, names, help, [&scalars](const Items& items) { scalars = parse_scalars(items); });
}

template <class Value, class Parse>
CLI::Option* add_parsed(CLI::App& app, const std::string& names, std::vector<Value>& values, Parse parse,
                        const char* help) {
  return add_list(app, names, help, [&values, parse](const Items& items) {
    for (const std::string& item : items) values.push_back(parse(item));
  });
}

// Adds a flag that takes one of `words`, in any letter case.
CLI::Option* add_word(CLI::App& app, const std::string& names, const Items& words, const char* help,
                      const std::function<void(const std::string&)>& store) {
  return app.add_option_function<std::string>(names, store, help)->transform(CLI::IsMember(words, CLI::ignore_case));
}

void add_problem_flags(CLI::App& app, Settings& settings) {
  app.option_defaults()->group("Problems (a LIST is a,b,c; a number in it may be start:end:step)");
  Sweep& sweep = settings.sweep;
  app.add_option("--operation", settings.operation, "gemm, or another that docs/profiler.md lists [gemm]")
      ->transform(lower_case);
  const std::vector<CLI::Option*> shape = {
      add_sizes(app, "--m", sweep.m, "Rows of A and D [1024; 128 in the emulator]"),
      add_sizes(app, "--n", sweep.n, "Columns of B and D [as for m]"),
      add_sizes(app, "--k", sweep.k, "Columns of A and rows of B [as for m]"),
      add_sizes(app, "--batch_count,--batch-count", sweep.batch_count, "Matrices in a strided batch [1]"),
      add_scalars(app, "--alpha", sweep.alpha, "D = alpha * A * B + beta * C [1]"),
      add_scalars(app, "--beta", sweep.beta, "[0]"),
      add_parsed(app, "--A", sweep.a, parse_operand, "Type and order, as in f16:column [bf16:row]"),
      add_parsed(app, "--B", sweep.b, parse_operand, "[the type of A, column]"),
      add_parsed(app, "--C,--D", sweep.c, parse_operand, "Of both C and D [the type of A, or bf16 or s32; row]"),
      add_parsed(app, "--precision", sweep.precision, parse_precision, "standard, strict, fast or tf32 [standard]"),
      add_parsed(app, "--scales", sweep.scales, parse_scales, "Of fp8 inputs: none, tensor, row or block [none]"),
      add_parsed(app, "--variant", sweep.variant, trimmed, "Of an operation other than gemm"),
      app.add_option("--random", settings.random_count, "Draw this many problems, with sizes log-uniform in 1..16384")
          ->check(CLI::Range(size_t{1}, max_problems))};
  CLI::Option* file = app.add_option("--workloads", settings.workloads_path, "Read the problems from a CSV file");
  file->type_name("FILE");
  for (CLI::Option* flag : shape) file->excludes(flag);
  add_list(app, "--suites,--suite", "Only these suites of the file", [&](const Items& items) {
    settings.suites = items;
  })->needs(file);
  app.add_option("--seed", settings.seed, "For the data and --random [1; a new one each time for --random]");
}

// Each is a word of the variant, such as h=56.
void add_conv_flags(CLI::App& app, Sweep& sweep) {
  app.option_defaults()->group("For --operation=conv2d and conv3d, with --n images and --k filters");
  const auto add = [&](const std::string& name, const char* help) {
    add_list(app, "--" + name, help, [&sweep, name](const Items& items) {
      Items& words = sweep.words.emplace_back();
      const std::string start = name + '=';
      if (name == "conv_kind") {
        for (const std::string& item : items) words.push_back(start + item);
      } else {
        for (const int64_t size : parse_sizes(items, 0)) words.push_back(start + std::to_string(size));
      }
    })->excludes("--workloads");
  };
  add("conv_kind", "fprop, dgrad or wgrad [fprop]");
  add("c", "Input channels [64]");
  const std::pair<Items, const char*> families[] = {
      {{"h", "w", "d"}, "The input's sides [16]; left out, the other two are as the first"},
      {{"r", "s", "t"}, "The filter's [1]"},
      {{"pad_h", "pad_w", "pad_d"}, "[0]"},
      {{"stride_h", "stride_w", "stride_d"}, "[1]"},
      {{"dilation_h", "dilation_w", "dilation_d"}, "[1]"}};
  for (const auto& [names, help] : families) {
    for (const std::string& name : names) add(name, name == names[0] ? help : "");
  }
}

void add_kernel_flags(CLI::App& app, Settings& settings) {
  app.option_defaults()->group("Kernels (without these, the cost model picks)");
  KernelFilter& filter = settings.filter;
  add_list(app, "--kernels", "Time each kernel whose name matches; * and ? are wildcards; auto adds the model's choice",
           [&](const Items& items) { filter.patterns = items; });
  add_word(app, "--op_class,--op-class,--opcode-class", {"tensorop", "simt"}, "With or without tensor cores",
           [&](const std::string& word) { filter.tensor_cores = word == "tensorop"; });
  add_list(app, "--accum,--accumulator-type", "The accumulator's type", [&](const Items& items) {
    if (items.size() != 1) throw Error("give one type");
    filter.accumulator = parse_type(items[0]);
  })->type_name("TYPE");
  add_sizes(app, "--cta_m", filter.cta_m, "A block's tile");
  add_sizes(app, "--cta_n", filter.cta_n, "");
  add_sizes(app, "--cta_k", filter.cta_k, "");
  add_sizes(app, "--inst_m", filter.inst_m, "The instruction's shape");
  add_sizes(app, "--inst_n", filter.inst_n, "");
  add_sizes(app, "--inst_k", filter.inst_k, "");
  add_sizes(app, "--stages", filter.stages, "Pipeline stages");
  add_sizes(app, "--cluster", filter.cluster, "Blocks in a cluster");
  add_sizes(app, "--split_k_slices,--split-k-slices", settings.split_k, "Pieces to cut K into; 0 lets the model pick",
            0);
  app.add_option("--within", settings.within, "Leave out kernels predicted to take more than this many times the best")
      ->check(CLI::Range(1.0, 1e9));
  app.add_option("--max-sms", settings.max_sms, "A cap on the SMs that Weft uses")->check(CLI::Range(0, 100000));
  app.add_option("--workspace-mib", settings.workspace_mib, "Lend Weft a workspace of this size")
      ->check(CLI::Range(0, 1 << 20));
}

void add_run_flags(CLI::App& app, Settings& settings) {
  constexpr int64_t max_iterations = 10000000;
  app.option_defaults()->group("Running");
  add_word(app, "--mode", {"profile", "enumerate", "overhead", "accuracy"},
           "Time the GPU, list the kernels, time the host, or measure errors", [&](const std::string& word) {
             if (word == "enumerate") settings.mode = Mode::enumerate;
             if (word == "overhead") settings.mode = Mode::overhead;
             if (word == "accuracy") settings.mode = Mode::accuracy;
           });
  app.add_flag_callback(
         "--device-info", [&] { settings.mode = Mode::device_info; }, "Describe the GPU")
      ->excludes("--mode");
  add_list(app, "--device", "A GPU's number, or emulator to verify on the CPU [0]", [&](const Items& items) {
    if (items.size() != 1) throw Error("give one device");
    settings.emulator = lower_case(items[0]) == "emulator";
    if (!settings.emulator) settings.device = static_cast<int>(parse_size(items[0], 0));
  })->type_name("DEVICE");
  add_list(app, "--providers", "[weft,cublas]", [&](const Items& items) {
    settings.weft = std::ranges::count(items, "weft") > 0;
    settings.cublas = std::ranges::count(items, "cublas") > 0;
  })->transform(CLI::IsMember({"weft", "cublas"}, CLI::ignore_case));
  app.add_option("--verification-enabled", settings.verify, "Check each result before timing it [true]");
  app.add_option("--profiling-duration", settings.timing.milliseconds, "Milliseconds to time each side for [40]")
      ->check(CLI::Range(0.0, 600000.0));
  app.add_option("--profiling-iterations", settings.timing.iterations, "Time at least this many calls instead")
      ->check(CLI::Range(int64_t{0}, max_iterations));
  app.add_option("--warmup-iterations", settings.timing.warmup_iterations, "Calls before timing [one slice's worth]")
      ->check(CLI::Range(int64_t{0}, max_iterations));
  app.add_option("--output", settings.output_path, "Write the results as CSV")->type_name("FILE");
}

void keep_suites(std::vector<Problem>& problems, const Items& suites) {
  const auto suite_of = [](const Problem& problem) { return lower_case(problem.suite); };
  for (const std::string& suite : suites) {
    if (std::ranges::count(problems, lower_case(suite), suite_of) == 0) {
      throw Error("--suites: the file has no suite %s", quote(suite).c_str());
    }
  }
  std::erase_if(problems,
                [&](const Problem& problem) { return std::ranges::count(suites, suite_of(problem), lower_case) == 0; });
}

// Naming only kernels is enough: if none of them takes the default type, one that the first takes is used.
void default_to_kernel_type(Sweep& sweep, const KernelChoice& kernels) {
  const auto takes_default = [](const KernelInfo* kernel) { return kernel->takes(Type::bf16); };
  if (!sweep.a.empty() || !sweep.b.empty()) return;
  if (kernels.forced.empty() || std::ranges::any_of(kernels.forced, takes_default)) return;
  sweep.a = {{input_types(*kernels.forced[0]).front(), {}}};
}

// cuBLAS splits K when D is small, which lowers its error, so both a small and a large D are measured.
Workload accuracy_workload(Sweep sweep) {
  if (sweep.a.empty() && sweep.b.empty()) sweep.a = {{Type::f32, {}}, {Type::e4m3, {}}};
  const bool squares = sweep.m.empty() && sweep.n.empty();
  if (sweep.m.empty()) sweep.m = {64, 2048};
  if (sweep.n.empty()) sweep.n = {64, 2048};
  if (sweep.k.empty()) sweep.k = {16, 128, 4096, 65536};
  Workload workload = sweep_workload(sweep);
  std::erase_if(workload.problems, [&](const Problem& problem) { return squares && problem.m != problem.n; });
  for (Problem& problem : workload.problems) {
    if (sweep.c.empty() && bits_of(problem.c.type) < 32) problem.c.type = Type::f32;
  }
  return workload;
}

}  // namespace

std::optional<Settings> parse_command_line(int argc, const char* const* argv) {
  Settings settings;
  CLI::App app("Verifies Weft's GEMM and times it against cuBLAS.", "weft-profiler");
  app.get_formatter()->column_width(44);
  add_problem_flags(app, settings);
  add_conv_flags(app, settings.sweep);
  add_kernel_flags(app, settings);
  add_run_flags(app, settings);
  try {
    app.parse(argc, argv);
  } catch (const CLI::CallForHelp&) {
    std::fputs(app.help().c_str(), stdout);
    return {};
  } catch (const CLI::ParseError& error) {
    throw Error("%s (--help lists the flags)", error.what());
  }
  if (settings.random_count > 0 && app.count("--seed") == 0) settings.seed = std::random_device()();
  if (settings.emulator) {
    if (!settings.weft) throw Error("--providers: cuBLAS does not run in the emulator");
    settings.cublas = false;
  }
  if (settings.operation != "gemm" && settings.mode != Mode::profile)
    throw Error("--operation: only gemm has other modes");
  if (settings.operation.starts_with("conv")) {
    if (settings.sweep.m.empty()) settings.sweep.m = {1};
    if (settings.sweep.n.empty()) settings.sweep.n = {32};
    if (settings.sweep.k.empty()) settings.sweep.k = {64};
  } else if (!settings.sweep.words.empty()) {
    throw Error("--%s is for --operation=conv2d and conv3d", split(settings.sweep.words[0][0], '=')[0].c_str());
  }
  return settings;
}

Workload load_workload(const Settings& settings, const KernelChoice& kernels) {
  if (!settings.workloads_path.empty()) {
    Workload workload = read_workload(settings.workloads_path);
    if (!settings.suites.empty()) keep_suites(workload.problems, settings.suites);
    return workload;
  }
  Sweep sweep = settings.sweep;
  if (settings.mode == Mode::accuracy) return accuracy_workload(sweep);
  default_to_kernel_type(sweep, kernels);
  if (settings.random_count > 0) return random_workload(settings.random_count, settings.seed, sweep);
  for (std::vector<int64_t>* sizes : {&sweep.m, &sweep.n, &sweep.k}) {
    if (sizes->empty()) sizes->push_back(settings.emulator ? 128 : 1024);
  }
  return sweep_workload(sweep);
}

}  // namespace weft::profiler

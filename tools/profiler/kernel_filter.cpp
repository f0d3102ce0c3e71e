#include "kernel_filter.hpp"

#include <fnmatch.h>

#include <algorithm>
#include <set>

#include "text.hpp"

namespace weft::profiler {
namespace {

bool has_properties(const KernelInfo& kernel, const KernelFilter& filter) {
  const auto allows = [](const std::vector<int64_t>& values, int value) {
    return values.empty() || std::ranges::count(values, value) > 0;
  };
  return filter.tensor_cores.value_or(kernel.tensor_cores) == kernel.tensor_cores &&
         filter.accumulator.value_or(kernel.accumulator) == kernel.accumulator && allows(filter.cta_m, kernel.tile.m) &&
         allows(filter.cta_n, kernel.tile.n) && allows(filter.cta_k, kernel.tile.k) &&
         allows(filter.inst_m, kernel.instruction.m) && allows(filter.inst_n, kernel.instruction.n) &&
         allows(filter.inst_k, kernel.instruction.k) && allows(filter.stages, kernel.stages) &&
         allows(filter.cluster, kernel.cluster);
}

std::vector<const KernelInfo*> named(const std::string& pattern, std::span<const KernelInfo* const> kernels) {
  std::vector<const KernelInfo*> matches;
  for (const KernelInfo* kernel : kernels) {
    if (pattern == kernel->name) return {kernel};
    if (fnmatch(('*' + pattern + '*').c_str(), kernel->name, FNM_CASEFOLD) == 0) matches.push_back(kernel);
  }
  if (matches.empty()) {
    throw Error("--kernels: no kernel matches %s; --mode=enumerate lists them", quote(pattern).c_str());
  }
  return matches;
}

}  // namespace

KernelChoice choose_kernels(const KernelFilter& filter, std::span<const KernelInfo* const> kernels) {
  KernelChoice choice;
  std::set<const KernelInfo*> by_name;
  for (const std::string& pattern : filter.patterns) {
    if (pattern == "auto") {
      choice.automatic = true;
    } else {
      for (const KernelInfo* kernel : named(pattern, kernels)) by_name.insert(kernel);
    }
  }
  if (choice.automatic && by_name.empty()) return choice;

  for (const KernelInfo* kernel : kernels) {
    if ((by_name.empty() || by_name.contains(kernel)) && has_properties(*kernel, filter)) {
      choice.forced.push_back(kernel);
    }
  }
  if (choice.forced.empty()) throw Error("no kernel has all the given properties; --mode=enumerate lists the kernels");
  if (by_name.empty() && choice.forced.size() == kernels.size()) return {true, {}};
  return choice;
}

}  // namespace weft::profiler

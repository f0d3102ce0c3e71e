// Picks kernels by name and by property.
#pragma once

#include <gemm/library.hpp>
#include <span>

#include "problem.hpp"

namespace weft::profiler {

// An empty list allows everything.
struct KernelFilter {
  std::vector<std::string> patterns;  // "auto" stands for the cost model's choice
  std::optional<bool> tensor_cores;
  std::optional<Type> accumulator;
  std::vector<int64_t> cta_m, cta_n, cta_k, inst_m, inst_n, inst_k, stages, cluster;
};

struct KernelChoice {
  bool automatic = false;  // time the cost model's choice
  std::vector<const KernelInfo*> forced;
};

// A pattern that is a kernel's name selects that one; any other selects the names that contain it, with * and ? as
// wildcards. No filter at all means the cost model's choice. Throws if a pattern, or the whole, selects nothing.
KernelChoice choose_kernels(const KernelFilter& filter, std::span<const KernelInfo* const> kernels);

}  // namespace weft::profiler

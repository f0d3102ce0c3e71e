// The precompiled kernels, as the host code calls them.
#pragma once

#include <gemm/choice.hpp>
#include <gemm/launch_context.hpp>

namespace weft::library {

struct CompiledKernel {
  const void* entry;
  void (*launch)(const Problem&, const Dealing&, const LaunchContext&);
};

// Each is instantiated in a file of its own, so that they compile in parallel.
template <int Index>
CompiledKernel compiled_kernel();

void launch_tiny(const Problem& problem, const Dealing& dealing, const LaunchContext& context);
// Copies each input whose `packed` is not empty.
void launch_repack(const Problem& problem, const AnyMatrix& packed_a, const AnyMatrix& packed_b,
                   const LaunchContext& context);
void launch_sum(const Problem& problem, const AnyMatrix& pieces, int count, const LaunchContext& context);

// An entry that every build has.
const void* any_entry();

}  // namespace weft::library

// The precompiled kernels, as the host code calls them.
#pragma once

#include <gemm/choice.hpp>
#include <gemm/launch_context.hpp>

namespace weft::library {

struct CompiledKernel {
  const void* entry;
  void (*launch)(const Problem&, const Dealing&, const LaunchContext&);
};

// Instantiated by weft_add_numbered_kernels, in CMakeLists.txt.
template <int Index>
CompiledKernel compiled_kernel();

void launch_tiny(const Problem& problem, const Dealing& dealing, const LaunchContext& context);
void launch_thin(const Problem& problem, const Dealing& dealing, const LaunchContext& context);
void launch_general(const Problem& problem, const Dealing& dealing, const LaunchContext& context);
void launch_sum(const Problem& problem, const AnyMatrix& pieces, int count, const LaunchContext& context);

// Launches the copies of the operands that `which` names, and returns the problem on them.
Problem prepare(const Problem& problem, Math math, const Preparation& which, char* workspace,
                const LaunchContext& context);

// The 16-bit cases of those two.
void launch_float_sum(const Problem& problem, const AnyMatrix& pieces, int count, const LaunchContext& context);
void launch_repack(const Problem& prepared, const Preparation& which, const LaunchContext& context);

// An entry that every build has.
const void* any_entry();

}  // namespace weft::library

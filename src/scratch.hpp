// Workspace for a call that has a slower way to do without it.
#pragma once

#include <gemm/problem.hpp>

#include "workspace.hpp"

namespace weft::library {

// The caller's workspace if there is one, or else what `borrowed` can get. Null if that is too little.
inline char* find_scratch(size_t bytes, const Problem& problem, const GemmOptions& options, int device,
                          BorrowedWorkspace& borrowed, Where where, const char* call = "gemm") {
  const auto borrow = [&] { return borrowed.borrow(bytes, device, options.stream); };
  return take_workspace(bytes, problem, options.workspace, borrow, where, call);
}

}  // namespace weft::library

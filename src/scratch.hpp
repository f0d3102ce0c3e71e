// Workspace for a call that has a slower way to do without it.
#pragma once

#include <gemm/problem.hpp>

#include "workspace.hpp"

namespace weft::library {

// The caller's workspace if there is one, or else what `borrowed` can get. Null if that is too little.
inline char* find_scratch(size_t bytes, const Problem& problem, const GemmOptions& options, int device,
                          BorrowedWorkspace& borrowed, Where where) {
  if (options.workspace.data == nullptr) {
    if (options.workspace.bytes > 0)
      refuse(where, "gemm: the workspace of %lld bytes is a null pointer", options.workspace.bytes);
    return static_cast<char*>(borrowed.borrow(bytes, device, options.stream));
  }
  const Workspace lent = options.workspace.aligned_part();
  if (lent.bytes < bytes) return nullptr;
  check_workspace(problem, {lent.data, bytes}, where);
  return static_cast<char*>(lent.data);
}

}  // namespace weft::library

// One way to compute a problem: a kernel of Weft's, or an algorithm of cuBLAS's.
#pragma once

#include <functional>
#include <gemm/library.hpp>

#include "operands.hpp"
#include "result.hpp"

namespace weft::profiler {

// Queues the GEMM on the session's stream. Throws a weft::Error if it is refused.
using Call = std::function<void(const Matrices&)>;

inline Call weft_call(GemmOptions options) {
  return [options](const Matrices& matrices) mutable {
    options.c = matrices.c;
    gemm(matrices.a, matrices.b, matrices.d, options);
  };
}

struct Contender {
  Result result;
  Call call;              // empty if the problem is not supported
  bool in_place = false;  // reads C from D
};

}  // namespace weft::profiler

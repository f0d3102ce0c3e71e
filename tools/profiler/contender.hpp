// One way to compute a problem: a kernel of Weft's, or an algorithm of cuBLAS's.
#pragma once

#include <functional>
#include <gemm/library.hpp>

#include "operands.hpp"
#include "result.hpp"

namespace weft::profiler {

// Queues a GEMM on the session's stream. Throws a weft::Error if it is refused.
using Call = std::function<void(const Matrices&)>;

inline GemmOptions with_operands(GemmOptions options, const Matrices& matrices) {
  options.c = matrices.c;
  options.scale_a = matrices.scale_a;
  options.scale_b = matrices.scale_b;
  return options;
}

inline Call weft_call(const GemmOptions& options) {
  return [options](const Matrices& x) { gemm(x.a, x.b, x.d, with_operands(options, x)); };
}

struct Contender {
  Result result;
  // Queues the work for the given turn, which picks a copy of the operands. Empty if the problem is not supported.
  std::function<void(int64_t turn)> call;
  bool in_place = false;  // reads C from D

  Contender(Provider provider, const std::string& name, std::function<void(int64_t)> call = {})
      : call(std::move(call)) {
    result.provider = provider;
    result.operation = result.description = name;
  }

  // Makes the call of turn 0, and sets the disposition. `find_fault`, if given, says what is wrong with the output.
  void try_out(cudaStream_t stream, const std::function<std::string()>& find_fault);
};

// `operands` must outlive the result.
inline std::function<void(int64_t)> rotating(const Call& call, const Operands& operands) {
  return [call, &operands](int64_t turn) { call(operands[turn]); };
}

}  // namespace weft::profiler

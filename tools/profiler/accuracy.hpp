// The error of each precision, beside cuBLAS's.
#pragma once

#include "operation.hpp"

namespace weft::profiler {

// A line for each family of inputs, with the relative Frobenius error against fp64 on a sample of D.
std::string measure_errors(const Problem& problem, const Lab& lab);

}  // namespace weft::profiler

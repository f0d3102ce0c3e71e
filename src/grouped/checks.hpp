// Grouped calls, checked and put in the kernels' terms. Both throw weft::Error unless the call is valid.
#pragma once

#include <gemm/grouped.hpp>
#include <gemm/problem.hpp>
#include <vector>

namespace weft::library {

// A batch of one problem for each group. What the groups share has a batch stride of 0. D is row-major.
Problem ragged_problem(const AnyMatrix& a, const AnyMatrix& b, const AnyMatrix& d, const Groups& groups,
                       const GemmOptions& options, Where where);

// Those that are not empty, each with a row-major D.
std::vector<Problem> listed_problems(std::span<const GemmOperands> products, const GemmOptions& options, Where where);

}  // namespace weft::library

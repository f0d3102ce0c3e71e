// The list of problems: from a file, from the flags, or drawn at random.
#pragma once

#include "problem.hpp"

namespace weft::profiler {

// The columns that describe a problem, in the order of the output.
inline const std::vector<std::string> problem_columns = {
    "suite", "m", "n", "k", "batch_count", "A", "B", "C", "alpha", "beta", "precision", "scales", "variant"};

struct Workload {
  std::vector<Problem> problems;
  std::vector<std::string> other_columns;  // the names of Problem::other_cells
};

// Throws a weft::Error that names the row and the column of a bad cell.
Workload parse_workload(std::string_view text);
Workload read_workload(const std::string& path);

// The values of the flags. Every combination is a problem.
struct Sweep {
  std::vector<int64_t> m, n, k;
  std::vector<int64_t> batch_count = {1};
  std::vector<float> alpha = {1};
  std::vector<float> beta = {0};
  std::vector<OperandSpec> a, b, c;  // left out: the type of A or B, else bf16; row, column and row
  std::vector<Precision> precision;
  std::vector<Scales> scales;
  std::vector<std::string> variant;
  std::vector<std::vector<std::string>> words;  // one of each list joins the variant
};

// Each item is a number, or start:end or start:end:step with the end included.
std::vector<int64_t> parse_sizes(const std::vector<std::string>& items, int64_t least = 1);
std::vector<float> parse_scalars(const std::vector<std::string>& items);

Workload sweep_workload(const Sweep& sweep);

// Sizes log-uniform in 1..16384, and in every other problem rounded up to multiples of 64. A and B take either
// order. Whatever `sweep` gives is drawn from there instead.
Workload random_workload(size_t count, uint64_t seed, const Sweep& sweep);

}  // namespace weft::profiler

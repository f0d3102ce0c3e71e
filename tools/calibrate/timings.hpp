// The profiler's timings of named kernels, as the cost model sees them.
#pragma once

#include <gemm/selection.hpp>
#include <string>
#include <vector>

namespace weft::calibrate {

struct Timing {
  Variant variant;
  int split_k;
  double microseconds;
  std::string description;
};

struct TimedProblem {
  Problem problem;
  std::vector<Timing> timings;

  [[nodiscard]] double fastest() const;
};

// From the text of a file written by weft-profiler --output. Throws weft::Error, naming the row, if it is not one.
std::vector<TimedProblem> read_timings(const std::string& text);

}  // namespace weft::calibrate

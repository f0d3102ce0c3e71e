#pragma once

#include <algorithm>
#include <vector>

namespace weft::profiler {

// The value below which `fraction` of `values` lie, interpolated. `values` must not be empty.
inline double quantile(std::vector<double> values, double fraction) {
  std::ranges::sort(values);
  const double position = fraction * static_cast<double>(values.size() - 1);
  const auto below = static_cast<size_t>(position);
  const size_t above = std::min(below + 1, values.size() - 1);
  return values[below] + (position - static_cast<double>(below)) * (values[above] - values[below]);
}

}  // namespace weft::profiler

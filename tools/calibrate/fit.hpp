// Fits the cost model's coefficients to timings.
#pragma once

#include "timings.hpp"

namespace weft::calibrate {

// Infinite if the model would never make this choice.
double predicted_microseconds(const Problem& problem, const Timing& timing, const Calibration& calibration);

// Coordinate descent from `start` on the logarithms of the coefficients, so each keeps its sign and a zero stays zero.
// Kernels that were not timed keep theirs.
Calibration fit(const std::vector<TimedProblem>& problems, const Calibration& start, bool keep_shared);

}  // namespace weft::calibrate

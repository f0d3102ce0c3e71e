// Which kernel a convolution gets, and how its tiles are dealt out.
#pragma once

#include <gemm/choice.hpp>

#include "kernels.hpp"

namespace weft::library {

struct ConvChoice {
  int kernel = -1;  // in conv_catalogue
  ConvCopies copies = ConvCopies::none;
  Dealing dealing = {};
  bool leaves_sums = false;    // in the workspace, for a second kernel to write the result
  size_t workspace_bytes = 0;  // the copies, then those sums
  float nanoseconds = INFINITY;
};

// Throws if the options rule out every kernel.
ConvChoice choose_conv(const ConvProblem& problem, bool fused, const DeviceFacts& device, const GemmOptions& options,
                       size_t most_workspace);

}  // namespace weft::library

// How one kernel of a call is started. Plain C++.
#pragma once

#include <driver_types.h>

#include "../layout/error.hpp"

namespace weft {

struct LaunchContext {
  cudaStream_t stream;
  bool overlaps;    // the kernel was compiled to wait for the one before it, so it may start early
  void* workspace;  // for stream-K
  Where where;
};

}  // namespace weft

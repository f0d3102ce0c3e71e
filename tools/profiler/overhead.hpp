// What a call costs the host.
#pragma once

#include <driver_types.h>

#include "settings.hpp"

namespace weft::profiler {

// A table of each provider's first call, and of its time a call for `problem` repeated and for shapes it has never
// seen. Nothing in the process may have called either provider before.
std::string measure_host_time(const Problem& problem, const Settings& settings, cudaStream_t stream);

}  // namespace weft::profiler

// What the library keeps for each device.
#pragma once

#include <gemm/choice.hpp>

#include "kernels.hpp"

namespace weft::library {

struct Device {
  int index;
  DeviceFacts facts;
};

// The calling thread's current device. Throws if there is none, or the library has no code for it.
const Device& current_device(Where where);

const CompiledKernel& catalogue_kernel(int index);

}  // namespace weft::library

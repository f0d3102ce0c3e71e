// Turns the status of a CUDA runtime call into a weft::Error.
#pragma once

#include <cuda_runtime_api.h>

#include "../layout/error.hpp"

namespace weft {

inline bool gpu_available() {
  int devices = 0;
  if (cudaGetDeviceCount(&devices) == cudaSuccess) return devices > 0;
  cudaGetLastError();
  return false;
}

// `action` completes "could not ...".
inline void check_cuda(cudaError_t status, const char* action, Where where = {}) {
  if (status == cudaSuccess) return;
  cudaGetLastError();  // or the next launch would report this failure as its own
  const bool no_gpu = status == cudaErrorNoDevice || status == cudaErrorInsufficientDriver;
  throw Error("could not %s: %s%s", action, no_gpu ? "no usable GPU: " : "", cudaGetErrorString(status)).at(where);
}

// A function of the driver as of CUDA 12.0, or null. Asking the runtime for it spares users a link to libcuda.
template <class Function>
Function* driver_function(const char* name) {
  void* function = nullptr;
  if (cudaGetDriverEntryPointByVersion(name, &function, 12000, cudaEnableLegacyStream, nullptr) != cudaSuccess)
    cudaGetLastError();
  return reinterpret_cast<Function*>(function);
}

inline int device_attribute(cudaDeviceAttr attribute, int device, Where where = {}) {
  int answer = 0;
  check_cuda(cudaDeviceGetAttribute(&answer, attribute, device), "query the GPU", where);
  return answer;
}

// Times 10, as in sm_90.
inline int compute_capability(int device, Where where = {}) {
  return device_attribute(cudaDevAttrComputeCapabilityMajor, device, where) * 10 +
         device_attribute(cudaDevAttrComputeCapabilityMinor, device, where);
}

}  // namespace weft

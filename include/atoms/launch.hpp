// Launches a kernel on the GPU or, in an emulated build, on the CPU. It replaces <<<...>>>, which only nvcc can parse.
#pragma once

#include <cuda_runtime_api.h>

#include "../layout/error.hpp"
#include "ptx/base.hpp"

namespace weft {

struct Launch {
  dim3 grid = 1;  // In blocks, and a multiple of `cluster`.
  dim3 block = 1;
  size_t shared_bytes = 0;  // For dynamic_shared.
  cudaStream_t stream = nullptr;
  dim3 cluster = 1;
  bool programmatic = false;  // May start before the previous kernel ends; see ptx::griddepcontrol_wait. From sm_90.
  Where where = {};           // NOLINT(readability-redundant-member-init): this is what records the line of the caller.
};

// The launch's `shared_bytes`, as one object aligned to 1024 bytes (the period of the widest swizzle).
template <class Storage>
WEFT_DEVICE Storage& dynamic_shared() {
#ifdef WEFT_EMULATED
  return *static_cast<Storage*>(emulator::dynamic_shared());
#else
  extern __shared__ __align__(1024) unsigned char weft_dynamic_shared[];
  return *reinterpret_cast<Storage*>(weft_dynamic_shared);
#endif
}

namespace detail {

inline void check_launch_status(cudaError_t status, const Launch& l) {
  if (status == cudaSuccess) return;
  cudaGetLastError();  // The exception carries it; left set, it would be blamed on the user's next call.
  throw Error(
      "cannot launch (%u,%u,%u) blocks of (%u,%u,%u) threads in clusters of (%u,%u,%u), with %zu bytes of "
      "dynamic shared memory: %s",
      l.grid.x, l.grid.y, l.grid.z, l.block.x, l.block.y, l.block.z, l.cluster.x, l.cluster.y, l.cluster.z,
      l.shared_bytes, cudaGetErrorString(status))
      .at(l.where);
}

// Raises the kernel's limit to all that the device has, so that threads that race here write the same value.
inline void allow_large_shared(const void* kernel, const Launch& l) {
  int device = 0;
  int most = 0;
  cudaFuncAttributes attributes{};
  check_launch_status(cudaGetDevice(&device), l);
  check_launch_status(cudaDeviceGetAttribute(&most, cudaDevAttrMaxSharedMemoryPerBlockOptin, device), l);
  check_launch_status(cudaFuncGetAttributes(&attributes, kernel), l);
  const size_t needed = l.shared_bytes + attributes.sharedSizeBytes;
  if (needed > static_cast<size_t>(most))
    refuse(l.where, "the kernel needs %lld bytes of shared memory, but the device allows a block %lld", needed, most);
  const int dynamic = most - static_cast<int>(attributes.sharedSizeBytes);
  check_launch_status(cudaFuncSetAttribute(kernel, cudaFuncAttributeMaxDynamicSharedMemorySize, dynamic), l);
}

#ifndef WEFT_EMULATED
// Whether this thread has not yet launched `kernel` on the current device with this much shared memory.
// A small cache: a collision only repeats the opt-in.
inline bool is_new_request(const void* kernel, size_t shared_bytes) {
  struct Request {
    const void* kernel;
    size_t shared_bytes;
    int device;
  };
  static thread_local Request seen[61];
  int device = 0;
  cudaGetDevice(&device);
  Request& slot = seen[(reinterpret_cast<std::uintptr_t>(kernel) + device) % 61];
  if (slot.kernel == kernel && slot.device == device && slot.shared_bytes >= shared_bytes) return false;
  slot = {kernel, shared_bytes, device};
  return true;
}

struct LaunchAttributes {
  cudaLaunchAttribute list[2];
  unsigned count = 0;

  explicit LaunchAttributes(const Launch& l) {
    if (l.cluster.x * l.cluster.y * l.cluster.z != 1) {
      list[count].id = cudaLaunchAttributeClusterDimension;
      list[count++].val.clusterDim = {l.cluster.x, l.cluster.y, l.cluster.z};
    }
    if (l.programmatic) {
      list[count].id = cudaLaunchAttributeProgrammaticStreamSerialization;
      list[count++].val.programmaticStreamSerializationAllowed = 1;
    }
  }
};

inline void launch_on_device(const void* kernel, const Launch& l, void** arguments) {
  LaunchAttributes attributes(l);
  const cudaLaunchConfig_t config{l.grid, l.block, l.shared_bytes, l.stream, attributes.list, attributes.count};
  if (l.shared_bytes > 48 * 1024 && is_new_request(kernel, l.shared_bytes)) allow_large_shared(kernel, l);
  cudaError_t status = cudaLaunchKernelExC(&config, kernel, arguments);
  // Static shared memory also counts towards the 48 KiB, and a device reset forgets the opt-in.
  if (status == cudaErrorInvalidValue && l.shared_bytes > 0) {
    cudaGetLastError();
    allow_large_shared(kernel, l);
    status = cudaLaunchKernelExC(&config, kernel, arguments);
  }
  check_launch_status(status, l);
}
#endif

// Keeps launch from deducing from its arguments, so that they convert as in an ordinary call.
template <class T>
struct Parameter {
  using Type = T;
};

}  // namespace detail

// Throws weft::Error if the launch is refused. An emulated launch runs to the end, and throws what it finds.
template <class... Parameters>
void launch(void (*kernel)(Parameters...), const Launch& how,
            const typename detail::Parameter<Parameters>::Type&... arguments) {
  const void* entry = reinterpret_cast<const void*>(kernel);
#ifdef WEFT_EMULATED
  detail::allow_large_shared(entry, how);
  // Uninstrumented, because it reads the arguments from the host's stack.
  const auto body = [&]() __attribute__((no_sanitize("thread"))) { kernel(arguments...); };
  emulator::run_kernel(entry, how, [](const void* call) { (*static_cast<decltype(body)*>(call))(); }, &body);
#else
  const void* pointers[] = {&arguments..., nullptr};
  detail::launch_on_device(entry, how, const_cast<void**>(pointers));
#endif
}

}  // namespace weft

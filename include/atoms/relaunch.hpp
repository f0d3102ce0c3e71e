// launch() for a kernel that is known at compile time, in less host time from its second launch on.
//
// The runtime takes over a microsecond longer than the driver to launch a kernel with a name as long as a GEMM's.
#pragma once

#include "../tensor/cuda_status.hpp"
#include "launch.hpp"

namespace weft {
#ifndef WEFT_EMULATED
namespace detail {

// The driver's handle for a kernel that the runtime has launched. It is good in that one context.
class LaunchedKernel {
 public:
  void remember(const void* kernel, const Launch& l) {
    shared_bytes_ = l.shared_bytes;
    context_ = current_context();
    if (cudaGetFuncBySymbol(&function_, kernel) == cudaSuccess) return;
    cudaGetLastError();
    function_ = nullptr;
  }

  // False if nothing was launched. The runtime then launches it, or says why it cannot.
  bool launch_again(const Launch& l, void** arguments) const {
    if (function_ == nullptr || l.shared_bytes > shared_bytes_ || context_ == no_context) return false;
    if (context_ != current_context()) return false;
    static const auto launch =
        driver_function<int(const Configuration*, cudaFunction_t, void**, void**)>("cuLaunchKernelEx");
    LaunchAttributes attributes(l);
    Configuration configuration = {l.grid,   l.block,         static_cast<unsigned>(l.shared_bytes),
                                   l.stream, attributes.list, attributes.count};
#ifdef CUDA_API_PER_THREAD_DEFAULT_STREAM
    if (l.stream == nullptr) configuration.stream = cudaStreamPerThread;
#endif
    return launch != nullptr && launch(&configuration, function_, arguments, nullptr) == 0;
  }

 private:
  // CUlaunchConfig, declared here because <cuda.h> is slow to parse.
  struct Configuration {
    dim3 grid, block;
    unsigned shared_bytes;
    cudaStream_t stream;
    cudaLaunchAttribute* attributes;
    unsigned count;
  };

  static constexpr unsigned long long no_context = ~0ULL;

  // No two contexts share a number, not even a device's before and after a reset.
  static unsigned long long current_context() {
    static const auto get_id = driver_function<int(void*, unsigned long long*)>("cuCtxGetId");
    unsigned long long id = 0;
    return get_id != nullptr && get_id(nullptr, &id) == 0 ? id : no_context;
  }

  cudaFunction_t function_ = nullptr;
  unsigned long long context_ = no_context;
  size_t shared_bytes_ = 0;
};

}  // namespace detail
#endif

template <auto kernel, class Params>
void relaunch(const Launch& how, const Params& params) {
  static_assert(std::is_same_v<decltype(kernel), void (*)(Params)>, "weft: the kernel must take one Params");
#ifdef WEFT_EMULATED
  launch(kernel, how, params);
#else
  static thread_local detail::LaunchedKernel launched;
  void* arguments[] = {const_cast<Params*>(&params)};
  if (launched.launch_again(how, arguments)) return;
  launch(kernel, how, params);
  launched.remember(reinterpret_cast<const void*>(kernel), how);
#endif
}

}  // namespace weft

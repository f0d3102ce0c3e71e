// Loops over device memory: kernels on a GPU, plain loops in the emulator. They share no code with Weft's kernels.
#pragma once

#include <algorithm>
#include <gemm/matrix.hpp>
#include <tensor/cuda_status.hpp>

namespace weft::profiler {

WEFT_HOST_DEVICE float load(Type type, const void* data, int64_t index) {
  switch (type) {
    case Type::f16: return static_cast<const f16*>(data)[index];
    case Type::bf16: return static_cast<const bf16*>(data)[index];
    default: break;
  }
  return static_cast<const float*>(data)[index];
}

WEFT_HOST_DEVICE void store(Type type, void* data, int64_t index, float value) {
  switch (type) {
    case Type::f16: static_cast<f16*>(data)[index] = value; break;
    case Type::bf16: static_cast<bf16*>(data)[index] = value; break;
    default: static_cast<float*>(data)[index] = value; break;
  }
}

#ifdef WEFT_EMULATED

template <class Body>
void for_each_index(int64_t count, cudaStream_t stream, Body body) {
  check_cuda(cudaStreamSynchronize(stream), "finish the work on the stream");
  for (int64_t index = 0; index < count; ++index) body(index);
}

inline void lower_to(unsigned long long* least, unsigned long long value) { *least = std::min(*least, value); }

#else

template <class Body>
__global__ void for_each_index_kernel(int64_t count, Body body) {
  const int64_t threads = int64_t{gridDim.x} * blockDim.x;
  for (int64_t index = int64_t{blockIdx.x} * blockDim.x + threadIdx.x; index < count; index += threads) body(index);
}

template <class Body>
void for_each_index(int64_t count, cudaStream_t stream, Body body) {
  constexpr int threads = 128;
  cudaLaunchConfig_t config{};
  config.gridDim = static_cast<unsigned>(std::min<int64_t>(count / threads + 1, 1 << 15));
  config.blockDim = threads;
  config.stream = stream;
  check_cuda(cudaLaunchKernelEx(&config, for_each_index_kernel<Body>, count, body), "launch a profiler kernel");
}

WEFT_DEVICE void lower_to(unsigned long long* least, unsigned long long value) {
  if (value < *least) atomicMin(least, value);
}

#endif

}  // namespace weft::profiler

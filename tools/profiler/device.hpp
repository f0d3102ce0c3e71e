// Loops over device memory: kernels on a GPU, plain loops in the emulator. They share no code with Weft's kernels.
#pragma once

#include <algorithm>
#include <gemm/matrix.hpp>
#include <tensor/cuda_status.hpp>
#include <tensor/element.hpp>

namespace weft::profiler {

struct Position {
  int64_t batch, row, column;
};

WEFT_HOST_DEVICE int64_t offset_of(const AnyMatrix& matrix, Position at) {
  return at.batch * matrix.batch_stride +
         (matrix.order == Order::row ? at.row * matrix.ld + at.column : at.column * matrix.ld + at.row);
}

WEFT_HOST_DEVICE cf64 element(const AnyMatrix& matrix, Position at) {
  return load_element(matrix.type, matrix.data, offset_of(matrix, at));
}

#ifdef WEFT_EMULATED

template <class Body>
void for_each_index(int64_t count, cudaStream_t stream, Body body) {
  check_cuda(cudaStreamSynchronize(stream), "finish the work on the stream");
  for (int64_t index = 0; index < count; ++index) body(index);
}

inline void lower_to(unsigned long long* least, unsigned long long value) { *least = std::min(*least, value); }
inline void add_to(double* sum, double value) { *sum += value; }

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
WEFT_DEVICE void add_to(double* sum, double value) { atomicAdd(sum, value); }

#endif

}  // namespace weft::profiler

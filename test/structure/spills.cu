// Holds more values across a barrier than it has registers.
__global__ void __maxnreg__(24) reverse(float* data) {
  constexpr int count = 64;
  float values[count];
#pragma unroll
  for (int i = 0; i < count; ++i) values[i] = data[threadIdx.x * count + i];
  __syncthreads();
#pragma unroll
  for (int i = 0; i < count; ++i) data[threadIdx.x * count + i] = values[count - 1 - i];
}

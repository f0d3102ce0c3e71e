// The program in which a test makes gdb stop.
#include <atoms/launch.hpp>
#include <tensor/buffer.hpp>

namespace {

__device__ void store(unsigned* out, unsigned square) { out[threadIdx.x] = square; }

__global__ void square_indices(unsigned* out) {
  __syncthreads();
  store(out + blockIdx.x * blockDim.x, threadIdx.x * threadIdx.x);
}

}  // namespace

int main() try {
  weft::Buffer<unsigned> out(64);
  weft::launch(square_indices, {.grid = 2, .block = 32}, out.device());
} catch (const weft::Error&) {
  return 1;
}

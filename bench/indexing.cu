// Five ways of indexing, each through a layout and by hand. bench/count-instructions compares their SASS.
#include <layout/layout.hpp>

using namespace weft;

// A thread's place in a tensor-core accumulator, from its index.
extern "C" __global__ void fragment_layout(float* out) {
  using Fragment = Layout<Shape<_4, _8, _4>, Stride<_2, Int<72>, Int<16 * 72>>>;
  out[Fragment{}(threadIdx.x)] = 1;
}
extern "C" __global__ void fragment_by_hand(float* out) {
  const unsigned thread = threadIdx.x;
  out[thread % 4 * 2 + thread / 4 % 8 * 72 + thread / 32 * (16 * 72)] = 1;
}

// A row and column of a swizzled tile.
extern "C" __global__ void swizzled_layout(short* out) {
  const auto tile = composition(Swizzle<3, 3, 3>{}, Layout<Shape<_128, _64>, Stride<_64, _1>>{});
  out[tile(threadIdx.y, threadIdx.x)] = 1;
}
extern "C" __global__ void swizzled_by_hand(short* out) {
  const unsigned offset = threadIdx.y * 64 + threadIdx.x;
  out[offset ^ (offset >> 3 & 0x38)] = 1;
}

// An element of a row-major matrix of any size.
extern "C" __global__ void matrix_layout(float* out, int m, int n, int ld) {
  out[make_layout(make_shape(m, n), make_stride(ld, _1{}))(blockIdx.x, threadIdx.x)] = 1;
}
extern "C" __global__ void matrix_by_hand(float* out, int /*m*/, int /*n*/, int ld) {
  out[int64_t{blockIdx.x} * ld + threadIdx.x] = 1;
}

// A thread's element of a block's tile of that matrix.
extern "C" __global__ void tiled_layout(float* out, int m, int n, int ld) {
  const auto tiles = zipped_divide(make_layout(make_shape(m, n), make_stride(ld, _1{})), Shape<_32, _8>{});
  out[tiles(threadIdx.x, make_coord(blockIdx.x, blockIdx.y))] = 1;
}
extern "C" __global__ void tiled_by_hand(float* out, int /*m*/, int /*n*/, int ld) {
  const int64_t row = int64_t{blockIdx.x} * 32 + threadIdx.x % 32;
  const int64_t column = int64_t{blockIdx.y} * 8 + threadIdx.x / 32;
  out[row * ld + column] = 1;
}

// The index-th element of a strided tensor of run-time shape.
extern "C" __global__ void strided_layout(float* out, int n0, int n1, int n2, int s0, int s1, int s2) {
  const unsigned index = blockIdx.x * blockDim.x + threadIdx.x;
  out[make_layout(make_shape(n0, n1, n2), make_stride(s0, s1, s2))(index)] = 1;
}
extern "C" __global__ void strided_by_hand(float* out, int n0, int n1, int /*n2*/, int s0, int s1, int s2) {
  const unsigned index = blockIdx.x * blockDim.x + threadIdx.x;
  const int i = index % n0, j = index / n0 % n1;
  const unsigned k = index / n0 / n1;
  out[int64_t{i} * s0 + int64_t{j} * s1 + int64_t{k} * s2] = 1;
}

// The expected counts are Nsight Compute's for these same kernels on an H100; docs/emulator.md has the command.
#include <gtest/gtest.h>

#include <array>
#include <atoms/launch.hpp>
#include <atoms/ptx/cp_async.hpp>
#include <atoms/ptx/ldmatrix.hpp>
#include <atoms/ptx/mma.hpp>
#include <tensor/buffer.hpp>

#ifdef WEFT_EMULATED
#include "findings.hpp"
#endif

namespace weft::test {
namespace {

// Of a whole kernel: global load and store sectors, then shared load and store wavefronts, then their conflicts.
using Totals = std::array<int64_t, 6>;

template <class... Parameters, class... Arguments>
void expect_totals([[maybe_unused]] const Totals& expected, void (*kernel)(Parameters...), const Launch& how,
                   const Arguments&... arguments) {
#ifdef WEFT_EMULATED
  emulator::settings() = {.seed = 1, .count = true};
#endif
  launch(kernel, how, arguments...);
#ifdef WEFT_EMULATED
  Totals totals{};
  for (const emulator::Count& count : emulator::counts()) {
    totals.at(static_cast<size_t>(count.traffic)) += count.sectors + count.wavefronts;
    totals.at(count.traffic == emulator::Traffic::shared_load ? 4 : 5) += count.bank_conflicts;
  }
  EXPECT_EQ(totals, expected);
#endif
}

constexpr int side = 128;

__global__ void transpose_directly(const float* in, float* out) {
  const unsigned column = blockIdx.x * 32 + threadIdx.x;
  for (unsigned i = 0; i < 32; i += 8) {
    const unsigned row = blockIdx.y * 32 + threadIdx.y + i;
    out[column * side + row] = in[row * side + column];
  }
}

template <int Pitch>
__global__ void transpose_in_tiles(const float* in, float* out) {
  __shared__ float tile[32][Pitch];
  const unsigned x = threadIdx.x;
  const unsigned y = threadIdx.y;
  const unsigned left = blockIdx.x * 32;
  const unsigned top = blockIdx.y * 32;
  for (unsigned i = 0; i < 32; i += 8) tile[y + i][x] = in[(top + y + i) * side + left + x];
  __syncthreads();
  for (unsigned i = 0; i < 32; i += 8) out[(left + y + i) * side + top + x] = tile[x][y + i];  // [column]
}

void check_transpose(void (*kernel)(const float*, float*), const Totals& expected) {
  Buffer<float> in(side * side);
  Buffer<float> out(side * side);
  in.fill_random(1);
  expect_totals(expected, kernel, {.grid = {side / 32, side / 32}, .block = {32, 8}}, in.device(), out.device());
  out.download();
  for (int i = 0; i < side * side; ++i) ASSERT_EQ(out[i], in[i % side * side + i / side]);
}

TEST(Counters, DirectTranspose) { check_transpose(transpose_directly, {2048, 16384, 0, 0, 0, 0}); }
TEST(Counters, PaddedTranspose) { check_transpose(transpose_in_tiles<33>, {2048, 2048, 512, 512, 0, 0}); }

TEST(Counters, TiledTranspose) {
  check_transpose(transpose_in_tiles<32>, {2048, 2048, 16384, 512, 15872, 0});
#ifdef WEFT_EMULATED
  for (const emulator::Count& count : emulator::counts()) {
    if (count.bank_conflicts == 0) continue;
    EXPECT_THAT(count.site, testing::EndsWith(line_of("column")));
    EXPECT_EQ(count.requests, side * side / 32);
  }
#endif
}

// D = A * transpose(B), a 32 x 16 tile to a block of four warps, 64 of K at a time.
template <bool Swizzled, bool Async = false>
__global__ void multiply(const f16* a, const f16* b, float* d) {
  __shared__ __align__(128) uint4 tiles[48][8];
  const auto chunk = [&](unsigned row, unsigned column) { return &tiles[row][Swizzled ? column ^ row % 8 : column]; };
  const unsigned lane = threadIdx.x % 32;
  const unsigned m = threadIdx.x / 64 * 16;
  const unsigned n = threadIdx.x / 32 % 2 * 8;
  float acc[4] = {};
  for (unsigned k = 0; k < side; k += 64) {
    for (unsigned row = threadIdx.x / 8; row < 48; row += 16) {
      const f16* source = row < 32 ? a + (blockIdx.y * 32 + row) * side : b + (blockIdx.x * 16 + row - 32) * side;
      const uint4* vector = reinterpret_cast<const uint4*>(source + k) + lane % 8;
      if constexpr (Async && WEFT_SM >= 80) {
        ptx::cp_async<16>(ptx::shared_address(chunk(row, lane % 8)), vector);
      } else {
        *chunk(row, lane % 8) = *vector;
      }
    }
    if constexpr (Async && WEFT_SM >= 80) {
      ptx::cp_async_commit();
      ptx::cp_async_wait<0>();
    }
    __syncthreads();
    for (unsigned step = 0; step < 8; step += 2) {
      uint32_t left[4];
      uint32_t right[2];
      ptx::ldmatrix(left, ptx::shared_address(chunk(m + lane % 16, step + lane / 16)));
      ptx::ldmatrix(right, ptx::shared_address(chunk(32 + n + lane % 8, step + lane / 8 % 2)));
      ptx::mma<16, 8, 8, f16>(acc, left, right);
      ptx::mma<16, 8, 8, f16>(acc, left + 2, right + 1);
    }
    __syncthreads();
  }
  float* corner = d + (blockIdx.y * 32 + m + lane / 4) * side + blockIdx.x * 16 + n + lane % 4 * 2;
  for (int i = 0; i < 2; ++i)
    *reinterpret_cast<float2*>(corner + 8 * side * i) = make_float2(acc[2 * i], acc[2 * i + 1]);
}

void check_gemm(void (*kernel)(const f16*, const f16*, float*), const Totals& expected) {
  Buffer<f16> a(side * side);
  Buffer<f16> b(side * side);
  Buffer<float> d(side * side);
  const auto small_integer = [](uint64_t seed, int i) { return static_cast<int>(random_bits(seed, i) % 9) - 4; };
  for (int i = 0; i < side * side; ++i) {
    a[i] = f16(small_integer(1, i));
    b[i] = f16(small_integer(2, i));
  }
  a.upload();
  b.upload();
  expect_totals(expected, kernel, {.grid = {side / 16, side / 32}, .block = 128}, a.device(), b.device(), d.device());
  d.download();
  for (int i = 0; i < side * side; ++i) {
    int sum = 0;
    for (int k = 0; k < side; ++k) sum += small_integer(1, i / side * side + k) * small_integer(2, i % side * side + k);
    ASSERT_EQ(d[i], sum);
  }
}

TEST(Counters, PlainGemm) { check_gemm(multiply<false>, {12288, 2048, 49152, 3072, 43008, 0}); }
TEST(Counters, SwizzledGemm) { check_gemm(multiply<true>, {12288, 2048, 6144, 3072, 0, 0}); }
TEST(Counters, SwizzledGemmWithCpAsync) { check_gemm(multiply<true, true>, {12288, 2048, 6144, 3072, 0, 0}); }

// Lane i reads element i / divisor % modulus * stride.
template <class Vector>
__global__ void gather(const Vector* in, Vector* out, unsigned divisor, unsigned modulus, unsigned stride) {
  __shared__ Vector table[128];
  table[threadIdx.x] = in[threadIdx.x];
  __syncthreads();
  if (threadIdx.x < 32) out[threadIdx.x] = table[threadIdx.x / divisor % modulus * stride];
}

template <class Vector>
void check_gather(unsigned divisor, unsigned modulus, unsigned stride, int64_t wavefronts, int64_t conflicts) {
  constexpr int64_t bytes = sizeof(Vector);
  Buffer<float> in(32 * bytes);
  Buffer<float> out(8 * bytes);
  in.fill_random(1);
  expect_totals({4 * bytes, bytes, wavefronts, bytes, conflicts, 0}, gather<Vector>, {.block = 128},
                reinterpret_cast<const Vector*>(in.device()), reinterpret_cast<Vector*>(out.device()), divisor, modulus,
                stride);
  out.download();
  EXPECT_EQ(out[31 * bytes / 4], in[31 / divisor % modulus * stride * bytes / 4]);
}

TEST(Counters, WideLoads) {
  check_gather<float2>(1, 32, 1, 2, 0);
  check_gather<float2>(1, 32, 2, 4, 2);
  check_gather<float2>(2, 32, 1, 1, 0);
  check_gather<float2>(1, 2, 1, 1, 0);
  check_gather<float2>(1, 16, 1, 2, 0);
  check_gather<float4>(1, 32, 1, 4, 0);
  check_gather<float4>(1, 32, 4, 16, 12);
  check_gather<float4>(2, 32, 1, 2, 0);
  check_gather<float4>(32, 32, 1, 2, 0);
  check_gather<float4>(1, 8, 1, 4, 0);
  check_gather<float4>(2, 32, 2, 4, 2);
}

}  // namespace
}  // namespace weft::test

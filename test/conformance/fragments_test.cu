// The thread-value layouts that CuTe publishes for the tensor-core instructions are Weft's, and give right products.
#include <gtest/gtest.h>

#include <atoms/fragments.hpp>
#include <atoms/launch.hpp>
#include <atoms/ptx/mbarrier.hpp>
#include <atoms/ptx/mma.hpp>
#include <atoms/ptx/wgmma.hpp>
#include <vector>

#include "cases.hpp"

namespace weft::conformance {
namespace {

// A flattened layout from thread + threads * value to a column-major index, evaluated without the library.
struct Published {
  std::vector<int> extents, strides;

  [[nodiscard]] int size() const {
    int product = 1;
    for (const int extent : extents) product *= extent;
    return product;
  }
  int operator()(int index) const {
    int result = 0;
    for (size_t i = 0; i < extents.size(); index /= extents[i++]) result += index % extents[i] * strides[i];
    return result;
  }
};

const Published mma_a8{{4, 8, 2, 2}, {32, 1, 16, 8}}, mma_a16{{4, 8, 2, 2, 2}, {32, 1, 16, 8, 128}};
const Published mma_b8{{4, 8, 2}, {16, 1, 8}}, mma_b16{{4, 8, 2, 2}, {16, 1, 8, 64}};
const Published mma_c{{4, 8, 2, 2}, {32, 1, 16, 8}};
const Published wgmma_a{{4, 8, 4, 2, 2, 2}, {128, 1, 16, 64, 8, 512}};
Published wgmma_c(int n) { return {{4, 8, 4, 2, 2, n / 8}, {128, 1, 16, 64, 8, 512}}; }

template <class L>
void expect_same(const L& layout, const Published& published) {
  ASSERT_EQ(static_cast<int>(size(layout)), published.size());
  for (int i = 0; i < published.size(); ++i) ASSERT_EQ(layout(i), published(i)) << i;
}

TEST(Fragments, AreThePublishedOnes) {
  expect_same(fragment::MmaA<8, 2>{}, mma_a8);
  expect_same(fragment::MmaA<16, 2>{}, mma_a16);
  expect_same(fragment::MmaB<8, 2>{}, mma_b8);
  expect_same(fragment::MmaB<16, 2>{}, mma_b16);
  expect_same(fragment::MmaC{}, mma_c);
  expect_same(fragment::WgmmaA<2>{}, wgmma_a);
  expect_same(fragment::WgmmaC<8>{}, wgmma_c(8));
  expect_same(fragment::WgmmaC<128>{}, wgmma_c(128));
  expect_same(fragment::WgmmaC<256>{}, wgmma_c(256));
}

// Small integers, so that every product is exact.
int element(uint64_t operand, int index) { return static_cast<int>(random_bits(operand, index) % 15) - 7; }

// Each thread's values, one thread after another.
template <class T>
Buffer<T> deal(uint64_t operand, const Published& layout, int threads) {
  const int each = layout.size() / threads;
  Buffer<T> values(layout.size());
  for (int i = 0; i < layout.size(); ++i) values[i] = T(element(operand, layout(i / each + threads * (i % each))));
  values.upload();
  return values;
}

template <class T>
void expect_product(void (*kernel)(const uint32_t*, const uint32_t*, float*), int threads, const Published& a,
                    const Buffer<T>& b, const Published& c) {
  const int rows = threads / 2;
  const int columns = c.size() / rows;
  const int depth = a.size() / rows;
  const int each = c.size() / threads;
  const Buffer<T> dealt = deal<T>(1, a, threads);
  Buffer<float> acc(c.size());
  launch(kernel, {.block = threads, .shared_bytes = b.bytes()}, reinterpret_cast<const uint32_t*>(dealt.device()),
         reinterpret_cast<const uint32_t*>(b.device()), acc.device());
  acc.download();
  for (int i = 0; i < c.size(); ++i) {
    const int index = c(i / each + threads * (i % each));
    int sum = 0;
    for (int k = 0; k < depth; ++k) sum += element(1, index % rows + rows * k) * element(2, index / rows + columns * k);
    ASSERT_EQ(acc[i], sum) << "thread " << i / each << ", value " << i % each;
  }
}

#define WEFT_OPERANDS \
  [[maybe_unused]] const uint32_t *a, [[maybe_unused]] const uint32_t *b, [[maybe_unused]] float *acc

template <int K, class T>
__global__ void multiply_in_warp(WEFT_OPERANDS) {
#if WEFT_SM >= 80
  ptx::mma<16, 8, K, T>(acc + 4 * threadIdx.x, a + K / 4 * threadIdx.x, b + K / 8 * threadIdx.x);
#endif
}

template <int N>
__global__ void __launch_bounds__(128) multiply_in_warpgroup(WEFT_OPERANDS) {
#if WEFT_HAS_WGMMA
  auto& tile = dynamic_shared<uint32_t[8 * N]>();
  for (unsigned i = threadIdx.x; i < 8 * N; i += 128) tile[i] = b[i];
  ptx::fence_proxy_async();
  __syncthreads();
  const uint64_t descriptor = uint64_t{8} << 32 | N << 16 | (ptx::shared_address(tile) & 0x3ffff) >> 4;
  float values[N / 2] = {};
  uint32_t own[4];
  for (int i = 0; i < 4; ++i) ptx::pin(own[i] = a[4 * threadIdx.x + i]);
  WEFT_UNROLL
  for (float& value : values) ptx::pin(value);
  ptx::wgmma_fence();
  ptx::wgmma<N, f16, f16, false>(values, own, descriptor, false);
  ptx::wgmma_commit();
  ptx::wgmma_wait<0>();
  WEFT_UNROLL
  for (int i = 0; i < N / 2; ++i) {
    ptx::pin(values[i]);
    acc[N / 2 * threadIdx.x + i] = values[i];
  }
#endif
}

// Unswizzled and K-major: rows of eight values, all N for the first half of K and then all N for the second.
template <int N>
void expect_wgmma_product() {
  const Published tile{{8, N, 2}, {N, 1, 8 * N}};
  expect_product(multiply_in_warpgroup<N>, 128, wgmma_a, deal<f16>(2, tile, 1), wgmma_c(N));
}

TEST(Fragments, GiveRightProducts) {
  if (!device_has_every_instruction()) GTEST_SKIP() << "needs an H100 or H200, and a build for sm_90a";
  expect_product(multiply_in_warp<8, f16>, 32, mma_a8, deal<f16>(2, mma_b8, 32), mma_c);
  expect_product(multiply_in_warp<16, f16>, 32, mma_a16, deal<f16>(2, mma_b16, 32), mma_c);
  expect_product(multiply_in_warp<16, bf16>, 32, mma_a16, deal<bf16>(2, mma_b16, 32), mma_c);
  expect_wgmma_product<8>();
  expect_wgmma_product<128>();
  expect_wgmma_product<256>();
}

}  // namespace
}  // namespace weft::conformance

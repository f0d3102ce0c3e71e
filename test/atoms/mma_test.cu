// The MMA atoms, tiled. Inputs are small integers, so every sum is exact.
#include <cuda_fp8.h>
#include <gmock/gmock.h>

#include <atoms/launch.hpp>
#include <atoms/mma_sync.hpp>
#include <atoms/ptx/bulk.hpp>
#include <atoms/ptx/mbarrier.hpp>
#include <atoms/shared_layouts.hpp>
#include <atoms/wgmma.hpp>
#include <support/device.hpp>

namespace weft::test {
namespace {

template <int Rows, int Columns, class T>
WEFT_DEVICE auto column_major(T* data) {
  return make_tensor(data, Shape<Int<Rows>, Int<Columns>>{});
}

// The numbers in a matrix's elements: two to a byte if they have 4 bits.
template <class T>
struct SmallIntegers {
  static constexpr int each = bits_of(type_of<T>) == 4 ? 2 : 1;
  static constexpr int least = type_of<T> == Type::u8 ? 241 : type_of<T> == Type::u4 ? 1 : -7;
  uint64_t seed;

  int operator()(int index, int half) const { return static_cast<int>(random_bits(seed + half, index) % 15) + least; }

  [[nodiscard]] Buffer<T> uploaded(int size) const {
    Buffer<T> buffer(size);
    for (int i = 0; i < size; ++i) {
      if constexpr (each == 2) {
        for (int half = 0; half < 2; ++half) buffer[i].set(half, (*this)(i, half));
      } else {
        buffer[i] = T(static_cast<float>((*this)(i, 0)));
      }
    }
    buffer.upload();
    return buffer;
  }
};

// `kernel` computes C (M,N) = A (M,K) * B (N,K), all column-major. It starts from the old C, which `overwrite`
// must discard.
template <class TA, class TB, class Sum>
void expect_product(void (*kernel)(const TA*, const TB*, Sum*), int threads, int m, int n, int k) {
  const SmallIntegers<TA> a{1};
  const SmallIntegers<TB> b{3};
  const Buffer<TA> a_buffer = a.uploaded(m * k);
  const Buffer<TB> b_buffer = b.uploaded(n * k);
  Buffer<Sum> c = counting_buffer<Sum>(m * n);
  launch(kernel, {.block = threads}, a_buffer.device(), b_buffer.device(), c.device());

  std::vector<float> expected(m * n);
  for (int i = 0; i < m * n; ++i) {
    for (int j = 0; j < k; ++j) {
      for (int half = 0; half < a.each; ++half)
        expected[i] += static_cast<float>(a(j * m + i % m, half) * b(j * n + i / m, half));
    }
  }
  EXPECT_EQ(downloaded(c), expected) << name_of(type_of<TA>) << ", " << m << " x " << n << " x " << k;
}

template <class Mma, int M, int N, int K, int MinSm>
__global__ void multiply_in_registers(const typename Mma::ElementA* a, const typename Mma::ElementB* b,
                                      typename Mma::ElementC* c) {
  if constexpr (WEFT_SM >= MinSm) {
    const Mma mma;
    const auto slice = mma.get_slice(static_cast<int>(threadIdx.x));
    Tensor a_registers = mma.make_fragment_A(Shape<Int<M>, Int<K>>{});
    Tensor b_registers = mma.make_fragment_B(Shape<Int<N>, Int<K>>{});
    Tensor sums = mma.make_fragment_C(Shape<Int<M>, Int<N>>{});
    copy(slice.partition_A(column_major<M, K>(a)), a_registers);
    copy(slice.partition_B(column_major<N, K>(b)), b_registers);
    copy(slice.partition_C(column_major<M, N>(c)), sums);
    gemm(mma, a_registers(_, _, 0), b_registers(_, _, 0), sums, true);
    for_each_index(size<2>(a_registers) - _1{},
                   [&](int k) { gemm(mma, a_registers(_, _, k + 1), b_registers(_, _, k + 1), sums); });
    copy(sums, slice.partition_C(column_major<M, N>(c)));
  }
}

template <class Mma, int M, int N, int K, int MinSm = 75>
void expect_product_in_registers() {
  expect_product(multiply_in_registers<Mma, M, N, K, MinSm>, Mma::thread_count, M, N, K);
}

TEST(Fma, Multiplies) {
  expect_product_in_registers<TiledMma<Fma<float>, Layout<Shape<_3, _5>>>, 6, 15, 3>();
  expect_product_in_registers<TiledMma<Fma<f16, 2, 4, float>, Layout<Shape<_4, _2>, Stride<_2, _1>>>, 16, 16, 4>();
}

TEST(MmaSync, MultipliesF16) {
  expect_product_in_registers<TiledMma<MmaSync<f16, 8>>, 16, 8, 16>();
  expect_product_in_registers<TiledMma<MmaSync<f16>, Layout<Shape<_2, _3>, Stride<_3, _1>>>, 96, 48, 32>();
}

TEST(MmaSync, MultipliesBf16) {
  if (capability() < 80) GTEST_SKIP() << "needs sm_80";
  expect_product_in_registers<TiledMma<MmaSync<bf16>, Layout<Shape<_2, _2>>>, 64, 32, 32, 80>();
}

template <class Atom>
void expect_atom_multiplies() {
  if (capability() < Atom::first_sm) return;
  expect_product_in_registers<TiledMma<Atom>, 16, 16, 2 * Atom::k, Atom::first_sm>();
}

TEST(MmaSync, MultipliesEveryOtherType) {
  expect_atom_multiplies<MmaSync<s8, 32, u8>>();
  expect_atom_multiplies<MmaSync<u4, 32, s4>>();
  expect_atom_multiplies<MmaSync<e4m3, 32, e5m2>>();
  expect_atom_multiplies<MmaSync<tf32>>();
  expect_atom_multiplies<MmaSync<double>>();
  expect_atom_multiplies<MmaSync<double, 16>>();
}

template <class T, class TB, int M, int N, int K, Major AMajor, Major BMajor, OperandA source>
__global__ void multiply_by_wgmma(const T* a, const TB* b, ptx::SumOf<T>* c) {
  if constexpr (WEFT_HAS_WGMMA) {
    using Mma = TiledMma<Wgmma<T, N, source, TB>, Layout<Shape<Int<M / 64>, _1>>>;
    __shared__ SharedArray<T, SharedLayout<T, AMajor, M, K>> a_memory;
    __shared__ SharedArray<TB, SharedLayout<TB, BMajor, N, K>> b_memory;
    const int thread = static_cast<int>(threadIdx.x);
    for (int i = thread; i < M * K; i += Mma::thread_count) a_memory.tensor()(i) = a[i];
    for (int i = thread; i < N * K; i += Mma::thread_count) b_memory.tensor()(i) = b[i];
    ptx::fence_proxy_async();
    __syncthreads();

    const auto slice = Mma::get_slice(thread);
    const Tensor a_share = [&] {
      if constexpr (source == OperandA::shared) {
        return make_descriptors(slice.partition_A(a_memory.tensor()));
      } else {
        Tensor fragment = Mma::make_fragment_A(Shape<Int<M>, Int<K>>{});
        copy(slice.partition_A(a_memory.tensor()), fragment);
        return fragment;
      }
    }();
    const Tensor b_share = make_descriptors(slice.partition_B(b_memory.tensor()));
    Tensor sums = Mma::make_fragment_C(Shape<Int<M>, Int<N>>{});
    copy(slice.partition_C(column_major<M, N>(c)), sums);
    wgmma_begin(sums);
    gemm(Mma{}, a_share, b_share, sums, true);
    wgmma_commit();
    wgmma_wait<0>(sums);
    copy(sums, slice.partition_C(column_major<M, N>(c)));
  }
}

class WgmmaTest : public testing::Test {
 protected:
  void SetUp() override {
    if (capability() != 90) GTEST_SKIP() << "needs sm_90a";
  }

  template <class T, int M, int N, int K, Major AMajor, Major BMajor, OperandA source = OperandA::shared, class TB = T>
  static void expect_multiplies() {
    expect_product(multiply_by_wgmma<T, TB, M, N, K, AMajor, BMajor, source>, 2 * M, M, N, K);
  }
};

// The length of the contiguous side sets the swizzle: 16 elements give 32 bytes, 32 give 64, and 64 give 128.
TEST_F(WgmmaTest, KMajorInEverySwizzle) {
  expect_multiplies<f16, 64, 8, 48, Major::k, Major::k>();
  expect_multiplies<bf16, 64, 24, 32, Major::k, Major::k>();
  expect_multiplies<bf16, 128, 40, 128, Major::k, Major::k>();
}

TEST_F(WgmmaTest, MnMajorInEverySwizzle) {
  expect_multiplies<f16, 64, 24, 32, Major::mn, Major::mn>();  // B has none
  expect_multiplies<bf16, 64, 48, 32, Major::k, Major::mn>();
  expect_multiplies<f16, 64, 96, 32, Major::k, Major::mn>();
  expect_multiplies<bf16, 128, 128, 32, Major::mn, Major::mn>();
}

TEST_F(WgmmaTest, AFromRegisters) {
  expect_multiplies<f16, 64, 16, 32, Major::k, Major::k, OperandA::registers>();
  expect_multiplies<bf16, 128, 64, 32, Major::k, Major::mn, OperandA::registers>();
}

TEST_F(WgmmaTest, EveryOtherType) {
  expect_multiplies<tf32, 64, 8, 32, Major::k, Major::k>();
  expect_multiplies<tf32, 64, 8, 16, Major::k, Major::k, OperandA::registers>();
  expect_multiplies<e5m2, 64, 8, 64, Major::k, Major::k, OperandA::shared, e4m3>();
  expect_multiplies<u8, 64, 16, 128, Major::k, Major::k, OperandA::registers, s8>();
}

}  // namespace
}  // namespace weft::test

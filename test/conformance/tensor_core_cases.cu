// mma.sync and wgmma on raw registers and raw shared memory, so that no layout of Weft's comes into it.
#include <cuda_fp8.h>

#include <atoms/launch.hpp>
#include <atoms/ptx/mbarrier.hpp>
#include <atoms/ptx/mma.hpp>
#include <atoms/ptx/sparse.hpp>
#include <atoms/ptx/wgmma.hpp>
#include <cmath>
#include <cstring>
#include <utility>

#include "cases.hpp"

namespace weft::conformance {
namespace {

using namespace ptx;

// Values of both signs times a power of two from `least` to `most`. One in `special_period` is 0, infinite or NaN.
struct Spread {
  const char* name;
  int least, most, special_period;
};

template <class T>
Buffer<T> random_values(int count, uint64_t seed, Spread spread) {
  using Wide = std::conditional_t<std::is_same_v<T, double>, double, float>;
  Buffer<T> values(count);
  constexpr float specials[] = {0, -0.F, INFINITY, -INFINITY, NAN};
  for (int i = 0; i < count; ++i) {
    const int exponent =
        spread.least + static_cast<int>(random_uniform(seed + 100, i, 0, spread.most - spread.least + 1));
    const auto draw = static_cast<int>(random_uniform(seed + 200, i, 0, 5 * spread.special_period));
    const auto ordinary = static_cast<Wide>(std::ldexp(random_uniform(seed, i, -1, 1), exponent));
    if constexpr (is_integer(type_of<T>)) {
      const uint64_t bits = random_bits(seed, i);
      std::memcpy(&values[i], &bits, sizeof(T));
    } else {
      values[i] = T(spread.special_period != 0 && draw < 5 ? specials[draw] : ordinary);
    }
  }
  values.upload();
  return values;
}

constexpr Spread uniform{"uniform", 0, 0, 0};

// Words that each thread is given, of which the last third are for B.
template <class T>
constexpr int words_each = std::is_same_v<T, double> ? 12 : 6;

constexpr int dense = -1;  // in place of a selector

// Valid metadata that differs from thread to thread.
WEFT_DEVICE uint32_t own_metadata() {
  uint32_t word = 0;
  for (int i = 0; i < 8; ++i) word = word << 4 | (0xED9C84 >> random_bits(5, 8 * threadIdx.x + i) % 6 * 4 & 15);
  return word;
}

template <int M, int K, class A, class B, int Selector>
__global__ void multiply_in_warps([[maybe_unused]] const MmaWord<A>* as, [[maybe_unused]] const MmaWord<A>* bs,
                                  [[maybe_unused]] SumOf<A>* acc) {
  if constexpr (WEFT_SM >= (Selector == dense ? first_with_mma(M, K, type_of<A>) : first_with_sparse_mma)) {
    const unsigned own = words_each<A> * threadIdx.x;
    SumOf<A> values[4];
    for (int i = 0; i < 4; ++i) values[i] = acc[4 * threadIdx.x + i];
    if constexpr (Selector == dense) {
      mma<M, 8, K, A, B>(values, as + own, bs + own + words_each<A> * 2 / 3);
    } else {
      sparse_mma<A, Selector>(values, as + own, bs + own + 2, own_metadata());
    }
    for (int i = 0; i < 4; ++i) acc[4 * threadIdx.x + i] = values[i];
  }
}

template <class A, class B>
std::string name_pair() {
  return name_of(type_of<A>) + (std::is_same_v<A, B> ? "" : std::string("_") + name_of(type_of<B>));
}

template <int K, class A, class B = A, int M = 16, int Selector = dense>
void add_mma(Cases& cases, Spread spread = uniform) {
  const std::string shape =
      (Selector != dense ? "sparse" + std::to_string(Selector) + "_" : "") + (M == 8 ? "m8k" : "k") + std::to_string(K);
  cases.push_back({"mma_" + shape + "_" + name_pair<A, B>() + "_" + spread.name, [=] {
                     using Word = MmaWord<A>;
                     constexpr int threads = 512;
                     constexpr int count = threads * words_each<A> * sizeof(Word) / sizeof(A);
                     const auto a = random_values<A>(count, 1, spread);
                     const auto b = random_values<B>(count, 1, spread);
                     auto acc = random_values<SumOf<A>>(
                         4 * threads, 2, {"", 2 * spread.least, std::min(2 * spread.most, 127), spread.special_period});
                     launch(multiply_in_warps<M, K, A, B, Selector>, {.block = threads},
                            reinterpret_cast<const Word*>(a.device()), reinterpret_cast<const Word*>(b.device()),
                            acc.device());
                     return bytes_in(acc);
                   }});
}

constexpr int tile_words = 12 * 1024;

// The descriptors' addresses are relative to the tile.
struct Descriptors {
  uint64_t a, b;
  bool accumulate = true;
};

constexpr uint64_t descriptor(uint64_t start, uint64_t leading, uint64_t stride, int swizzle, uint64_t base = 0) {
  constexpr uint64_t modes[] = {0, 3, 2, 0, 1};
  const uint64_t mode = modes[swizzle / 32];
  return start >> 4 | leading >> 4 << 16 | stride >> 4 << 32 | base << 49 | mode << 62;
}

enum class From : std::uint8_t { shared, shared_transposed, registers };

template <int N, class T, From A, bool TransposedB, class TB, int Selector>
__global__ void __launch_bounds__(128)
    multiply_in_warpgroup([[maybe_unused]] const uint32_t* in, [[maybe_unused]] SumOf<T>* acc,
                          [[maybe_unused]] Descriptors d) {
#if WEFT_HAS_WGMMA
  auto& tile = dynamic_shared<uint32_t[tile_words]>();
  for (unsigned i = threadIdx.x; i < tile_words; i += 128) tile[i] = in[i];
  fence_proxy_async();
  __syncthreads();
  const uint64_t start = (shared_address(tile) & 0x3ffff) >> 4;
  SumOf<T> values[N / 2];
  uint32_t a[4];
  WEFT_UNROLL
  for (int i = 0; i < N / 2; ++i) pin(values[i] = acc[i * 128 + threadIdx.x]);
  for (int i = 0; i < 4; ++i) pin(a[i] = in[i * 128 + threadIdx.x]);
  uint32_t metadata = Selector == dense ? 0 : own_metadata();
  pin(metadata);
  wgmma_fence();
  if constexpr (Selector != dense) {
    sparse_wgmma<N, T, TransposedB, Selector>(values, d.a + start, d.b + start, metadata, d.accumulate);
  } else if constexpr (A == From::registers) {
    wgmma<N, T, TB, TransposedB>(values, a, d.b + start, d.accumulate);
  } else {
    wgmma<N, T, TB, A == From::shared_transposed, TransposedB>(values, d.a + start, d.b + start, d.accumulate);
  }
  wgmma_commit();
  wgmma_wait<0>();
  WEFT_UNROLL
  for (int i = 0; i < N / 2; ++i) {
    pin(values[i]);
    acc[i * 128 + threadIdx.x] = values[i];
  }
#endif
}

template <int N, class T, From A = From::shared, bool TransposedB = false, class TB = T, int Selector = dense>
void add_wgmma(Cases& cases, const std::string& name, Descriptors descriptors, Spread spread = uniform) {
  cases.push_back({"wgmma_" + name, [=] {
                     const auto tile = random_values<T>(4 * tile_words / sizeof(T), 3, spread);
                     auto acc = random_values<SumOf<T>>(64 * N, 4, spread);
                     launch(multiply_in_warpgroup<N, T, A, TransposedB, TB, Selector>,
                            {.block = 128, .shared_bytes = sizeof(uint32_t) * tile_words},
                            reinterpret_cast<const uint32_t*>(tile.device()), acc.device(), descriptors);
                     return bytes_in(acc);
                   }});
}

constexpr Descriptors usual{descriptor(0, 16, 1024, 128), descriptor(8192, 16, 1024, 128)};

template <int... Index>
void add_every_width(Cases& cases, std::integer_sequence<int, Index...> /*widths*/) {
  (add_wgmma<8 * (Index + 1), bf16>(cases, "n" + std::to_string(8 * (Index + 1)), usual), ...);
}

void add_descriptor_cases(Cases& cases, int swizzle) {
  const std::string name = "swizzle" + std::to_string(swizzle);
  // Offsets that differ from each other and from the dense ones, so that a swapped field shows.
  const Descriptors apart{descriptor(1024, 3072, 2048, swizzle), descriptor(4096, 2048, 1024, swizzle)};
  add_wgmma<128, bf16>(cases, name, apart);
  add_wgmma<128, bf16, From::shared_transposed, false>(cases, name + "_m_major", apart);
  add_wgmma<128, bf16, From::shared, true>(cases, name + "_n_major", apart);
  add_wgmma<72, f16, From::shared_transposed, true>(cases, name + "_mn_major_f16", apart);
  add_wgmma<40, bf16, From::registers, true>(cases, name + "_a_in_registers", apart);
  if (swizzle >= 64) add_wgmma<128, bf16>(cases, name + "_second_k_step", {apart.a + 2, apart.b + 2});
  if (swizzle != 0) {
    add_wgmma<128, bf16>(cases, name + "_within_a_period", {apart.a + 8, apart.b + 24});
    add_wgmma<128, bf16>(cases, name + "_base_offset",
                         {descriptor(128, 16, 1024, swizzle, 1), descriptor(8192 + 384, 16, 1024, swizzle, 3)});
  }
}

// Both sources of A, on one pair of types.
template <class A, class B = A>
void add_wgmma_pair(Cases& cases, Spread spread = uniform) {
  const std::string name = name_pair<A, B>() + "_" + spread.name;
  add_wgmma<48, A, From::shared, false, B>(cases, name, usual, spread);
  add_wgmma<8, A, From::registers, false, B>(cases, name + "_a_in_registers", usual, spread);
}

void add_fp8_cases(Cases& cases) {
  for (const Spread spread :
       {uniform, Spread{"wide", -8, 8, 0}, Spread{"subnormal", -16, -5, 0}, Spread{"special", 0, 0, 80}}) {
    add_wgmma_pair<e4m3>(cases, spread);
    add_wgmma_pair<e5m2, e4m3>(cases, spread);
    add_mma<32, e4m3>(cases, spread);
    add_mma<32, e5m2, e4m3>(cases, spread);
    add_mma<16, e4m3, e5m2>(cases, spread);
  }
}

void add_integer_cases(Cases& cases) {
  add_wgmma_pair<s8>(cases);
  add_wgmma_pair<u8, s8>(cases);
  add_mma<32, s8>(cases);
  add_mma<16, u8, s8>(cases);
  add_mma<16, s8, u8, 8>(cases);
  add_mma<64, s4>(cases);
  add_mma<32, u4, s4>(cases);
  add_mma<32, s4, u4, 8>(cases);
}

template <int N, class T, bool TransposedB, int Selector>
void add_sparse_wgmma(Cases& cases, const std::string& name, Descriptors descriptors, Spread spread = uniform) {
  add_wgmma<N, T, From::shared, TransposedB, T, Selector>(cases, "sparse_" + name, descriptors, spread);
}

void add_sparse_cases(Cases& cases) {
  for (const Spread spread : {uniform, Spread{"wide", -12, 12, 0}, Spread{"special", 0, 0, 40}}) {
    add_mma<32, f16, f16, 16, 0>(cases, spread);
    add_mma<32, bf16, bf16, 16, 1>(cases, spread);
    add_sparse_wgmma<16, f16, false, 1>(cases, std::string("f16_") + spread.name, usual, spread);
  }
  add_mma<64, s8, s8, 16, 0>(cases);
  for (const int swizzle : {0, 64, 128}) {
    const std::string name = "swizzle" + std::to_string(swizzle);
    const Descriptors apart{descriptor(1024, 3072, 2048, swizzle), descriptor(4096, 2048, 1024, swizzle)};
    add_sparse_wgmma<48, s8, false, 0>(cases, name + "_s8", apart);
    add_sparse_wgmma<72, bf16, true, 0>(cases, name + "_n_major", apart);
  }
}

}  // namespace

void add_tensor_core_cases(Cases& cases) {
  for (const Spread spread :
       {uniform, Spread{"wide", -12, 12, 0}, Spread{"subnormal", -22, -10, 0}, Spread{"special", 0, 0, 40}}) {
    add_mma<8, f16>(cases, spread);
    add_mma<16, f16>(cases, spread);
    add_wgmma<64, f16>(cases, std::string("f16_") + spread.name, usual, spread);
  }
  for (const Spread spread : {uniform, Spread{"wide", -30, 30, 0}, Spread{"underflow", -76, -62, 0},
                              Spread{"overflow", 60, 65, 0}, Spread{"special", 0, 0, 40}}) {
    add_mma<8, bf16>(cases, spread);
    add_mma<16, bf16>(cases, spread);
    add_wgmma<64, bf16>(cases, std::string("bf16_") + spread.name, usual, spread);
    add_mma<4, tf32>(cases, spread);
    add_mma<8, tf32>(cases, spread);
    add_wgmma_pair<tf32>(cases, spread);
  }
  for (const Spread spread : {uniform, Spread{"wide", -30, 30, 0}, Spread{"underflow", -540, -510, 0}}) {
    add_mma<4, double, double, 8>(cases, spread);
    add_mma<4, double>(cases, spread);
    add_mma<8, double>(cases, spread);
    add_mma<16, double>(cases, spread);
  }
  add_fp8_cases(cases);
  add_integer_cases(cases);
  add_sparse_cases(cases);
  add_every_width(cases, std::make_integer_sequence<int, 32>{});
  for (const int swizzle : {0, 32, 64, 128}) add_descriptor_cases(cases, swizzle);
  add_wgmma<128, bf16>(cases, "overwriting", {usual.a, usual.b, false});
  add_wgmma<256, f16, From::registers>(cases, "a_in_registers_f16", usual);
}

}  // namespace weft::conformance

// Sizes beyond the emulator: offsets past 2^31, grids past 65535, and the shapes on which other libraries have hung.
#include "harness.hpp"

namespace weft::test {
namespace {

// Device memory with no host copy, of which a test reads and writes a few pieces.
class HugeMemory {
 public:
  explicit HugeMemory(int64_t bytes) {
    if (cudaMalloc(&data_, bytes) == cudaSuccess) {
      check_cuda(cudaMemset(data_, 0, bytes), "clear memory");
    } else {
      cudaGetLastError();
    }
  }
  HugeMemory(const HugeMemory&) = delete;
  HugeMemory& operator=(const HugeMemory&) = delete;
  ~HugeMemory() { cudaFree(data_); }

  [[nodiscard]] char* data() const { return static_cast<char*>(data_); }

 private:
  void* data_ = nullptr;
};

void copy_on_device(const void* to, const void* from, size_t bytes) {
  check_cuda(cudaMemcpy(const_cast<void*>(to), from, bytes, cudaMemcpyDeviceToDevice), "copy a piece");
}

// A is zero but for its last rows, which lie past 2^31 elements.
TEST(Large, OffsetsInA) {
  constexpr int64_t m = 35783;
  constexpr int64_t last_rows = 3;
  for (const auto& [type, k] : {std::pair{Type::f32, 65133},
                                {Type::bf16, 65133},
                                {Type::bf16, 65136},
                                {Type::s8, 65133},
                                {Type::e4m3, 65136}}) {
    const Type output = type == Type::s8 ? Type::s32 : type == Type::e4m3 ? Type::f32 : type;
    const int64_t row_bytes = int64_t{k} * bytes_of(type);
    const HugeMemory memory(m * row_bytes);
    if (memory.data() == nullptr) GTEST_SKIP() << "needs 10 GB of device memory";
    Problem tail({.m = last_rows, .n = 1, .k = k, .input = type, .output = output});
    copy_on_device(memory.data() + (m - last_rows) * row_bytes, tail.a.view().data, last_rows * row_bytes);
    GuardedMatrix d(output, m, 1);
    d.upload();

    gemm(AnyMatrix{memory.data(), type, Order::row, m, k, k}, tail.b.view(), d.view());
    d.download();
    int64_t not_zero = 0;
    for (int64_t i = 0; i < m - last_rows; ++i) not_zero += d.get(i, 0) == 0 ? 0 : 1;
    EXPECT_EQ(not_zero, 0);
    for (int64_t i = 0; i < last_rows; ++i) tail.d.set(i, 0, d.get(m - last_rows + i, 0));
    EXPECT_TRUE(matches({tail.d}, product_of(tail.a, tail.b))) << name_of(type) << " k=" << k;
  }
}

TEST(Large, OffsetsInABatchOfD) {
  constexpr int64_t size = 512;
  constexpr int64_t batch_count = 8209;
  constexpr int64_t matrix_bytes = size * size * sizeof(f16);
  const HugeMemory memory(batch_count * matrix_bytes);
  if (memory.data() == nullptr) GTEST_SKIP() << "needs 5 GB of device memory";
  GuardedMatrix a(Type::f16, size, 1, batch_count);
  GuardedMatrix b(Type::f16, 1, size, batch_count);
  a.fill_random(1);
  b.fill_random(2);
  a.upload();
  b.upload();

  gemm(a.view(), b.view(), row_major(reinterpret_cast<f16*>(memory.data()), size, size).batched(batch_count));
  GuardedMatrix piece(Type::f16, size, size);
  for (const int64_t batch : {0, 4096, 8192, 8208}) {
    copy_on_device(piece.view().data, memory.data() + batch * matrix_bytes, matrix_bytes);
    piece.download();
    EXPECT_TRUE(matches({piece}, product_of(a, b, batch))) << "matrix " << batch;
  }
}

TEST(Large, OffsetsInOneD) {
  constexpr int64_t m = 47000;
  constexpr int64_t k = 8;
  for (const int64_t n : {47000, 47001}) {
    const HugeMemory memory(m * n * int64_t{sizeof(bf16)});
    if (memory.data() == nullptr) GTEST_SKIP() << "needs 5 GB of device memory";
    auto* const d = reinterpret_cast<bf16*>(memory.data());
    Problem last_row({.m = 1, .n = n, .k = k});
    GuardedMatrix a(Type::bf16, m, k);
    a.fill_random(9);
    for (int j = 0; j < k; ++j) a.set(m - 1, j, last_row.a.get(0, j));
    a.upload();

    gemm(a.view(), last_row.b.view(), row_major(d, m, n));
    copy_on_device(last_row.d.view().data, d + (m - 1) * n, n * sizeof(bf16));
    EXPECT_TRUE(last_row.verify());
  }
}

TEST(Large, Grids) {
  EXPECT_TRUE(computes({.m = 16, .n = 16, .k = 8, .batch_count = 65536}));
  EXPECT_TRUE(computes(
      {.m = 3, .n = 2, .k = 2, .batch_count = 70001, .input = Type::f32, .d = {.batching = Batching::pointers}}));
  for (const Mix mix :
       {Mix{Type::f16, Type::f16}, {Type::f32, Type::f32}, {Type::s8, Type::s32}, {Type::cf64, Type::cf64}}) {
    EXPECT_TRUE(computes(Case{.m = (1 << 21) + 1, .n = 2, .k = 2}.in(mix)));
    EXPECT_TRUE(computes(Case{.m = 2, .n = (1 << 21) + 1, .k = 2}.in(mix)));
  }
  // The kernels that prepare operands have grids too.
  for (const Mix mix : {Mix{Type::f32, Type::f32, Precision::fast}, {Type::s4, Type::s32}}) {
    EXPECT_TRUE(every_family_computes(Case{.m = 3, .n = 2, .k = 5, .batch_count = 65537}.in(mix)));
    EXPECT_TRUE(every_family_computes(Case{.m = (1 << 21) + 1, .n = 2, .k = 2, .a = {Order::column}}.in(mix)));
  }
}

TEST(Large, EveryTypeOverManyTiles) {
  for (const Mix mix : main_mixes) {
    EXPECT_TRUE(computes(Case{.m = 2176, .n = 2304, .k = 544, .beta = 1}.in(mix)));
    EXPECT_TRUE(computes(Case{.m = 1031, .n = 1033, .k = 1035, .a = {Order::column}, .b = {Order::row}}.in(mix)));
    EXPECT_TRUE(computes(Case{.m = 16, .n = 640, .k = 8192}.in(mix)));
  }
}

TEST(Large, Fp8WithScales) {
  const Case test =
      Case{.m = 8352, .n = 1536, .k = 4096, .scale_a = Scaling{Span::one}, .scale_b = Scaling{Span::one}}.in(
          {Type::e4m3, Type::bf16});
  EXPECT_TRUE(computes(test));
  Case blocks = test;
  blocks.m = 2200;
  blocks.scale_a = {Span::one, true};
  blocks.scale_b = {Span::block, true};
  EXPECT_TRUE(computes(blocks));
}

TEST(Large, LongK) {
  EXPECT_TRUE(computes({.m = 512, .n = 4096, .k = 14336}));
  EXPECT_TRUE(computes({.m = 3088, .n = 1, .k = 4736, .beta = 1}));
  EXPECT_TRUE(computes({.m = 16, .n = 2560, .k = 8192, .beta = 1}));
}

TEST(Large, ManyTilesForEachBlock) {
  EXPECT_TRUE(computes({.m = 3336, .n = 3080, .k = 328, .beta = 1}));
  EXPECT_TRUE(computes({.m = 2049, .n = 2051, .k = 1027, .input = Type::f16, .b = {Order::row}}));
}

}  // namespace
}  // namespace weft::test

// weft::launch and encode_tensor_map take and refuse the same things on the GPU and in the emulator.
#include <gtest/gtest.h>

#include <atoms/launch.hpp>
#include <atoms/ptx/tensor_map.hpp>
#include <atoms/relaunch.hpp>
#include <string>
#include <support/errors.hpp>
#include <tensor/buffer.hpp>
#include <thread>

namespace weft::test {
namespace {

int attribute(cudaDeviceAttr which) {
  int value = 0;
  check_cuda(cudaDeviceGetAttribute(&value, which, 0), "read an attribute");
  return value;
}

__global__ void touch_last_byte(int* out, int64_t bytes) {
  auto* shared = &dynamic_shared<char>();
  if (threadIdx.x == 0) shared[bytes - 1] = 9;
  __syncthreads();
  if (threadIdx.x == 1) *out = shared[bytes - 1] + static_cast<int>(ptx::shared_address(shared) % 1024);
}

TEST(Launch, GivesAlignedSharedMemoryUpToTheLimit) {
  const int most = attribute(cudaDevAttrMaxSharedMemoryPerBlockOptin);
  for (const int bytes : {16, 50000, most, 50000}) {
    Buffer<int> out(1);
    launch(touch_last_byte, {.block = 2, .shared_bytes = static_cast<size_t>(bytes)}, out.device(), bytes);
    out.download();
    EXPECT_EQ(out[0], 9) << bytes;
  }
}

TEST(Launch, RefusesTooMuchSharedMemoryEveryTime) {
  const Launch how{.shared_bytes = 300000};
  const std::string line = "launch_test.cu:" + std::to_string(__LINE__ - 1);
  const std::string most = std::to_string(attribute(cudaDevAttrMaxSharedMemoryPerBlockOptin));
  for (int attempt = 0; attempt < 2; ++attempt)
    EXPECT_THAT([&] { launch(touch_last_byte, how, nullptr, 0); }, refused_with(line, "300000", most));
  EXPECT_EQ(cudaGetLastError(), cudaSuccess);
}

TEST(Launch, RefusesImpossibleShapes) {
  EXPECT_THAT([] { launch(touch_last_byte, {.block = 2048}, nullptr, 0); }, refused_with("(2048,1,1) threads"));
  EXPECT_THAT([] { launch(touch_last_byte, {.grid = 0}, nullptr, 0); }, refused_with("(0,1,1) blocks"));
  EXPECT_THAT([] { launch(touch_last_byte, {.grid = 3, .cluster = 2}, nullptr, 0); },
              refused_with("clusters of (2,1,1)"));
  EXPECT_EQ(cudaGetLastError(), cudaSuccess);
}

struct Addition {
  int* total;
  int shared_bytes;
};

__global__ void add_through_shared(Addition addition) {
  auto* shared = &dynamic_shared<char>();
  shared[addition.shared_bytes - 1] = 1;
  atomicAdd(addition.total, shared[addition.shared_bytes - 1]);
}

void expect_relaunches(int shared_bytes) {
  Buffer<int> total(1);
  total.fill(0);
  for (const int blocks : {1, 20, 300})
    relaunch<add_through_shared>({.grid = dim3(blocks), .shared_bytes = static_cast<size_t>(shared_bytes)},
                                 Addition{total.device(), shared_bytes});
  total.download();
  EXPECT_EQ(total[0], 321) << shared_bytes;
}

TEST(Relaunch, FollowsEachLaunchAndThread) {
  for (const int shared_bytes : {16, 50000, 16}) expect_relaunches(shared_bytes);
  std::thread(expect_relaunches, 50000).join();
}

TEST(Relaunch, RefusesAsLaunchDoes) {
  expect_relaunches(16);
  EXPECT_THAT([] { relaunch<add_through_shared>({.block = 2048}, Addition{}); },
              refused_with("launch_test.cu", "(2048,1,1) threads"));
  EXPECT_EQ(cudaGetLastError(), cudaSuccess);
  expect_relaunches(16);
}

#ifndef WEFT_EMULATED
TEST(Relaunch, OutlivesADeviceReset) {
  expect_relaunches(50000);
  ASSERT_EQ(cudaDeviceReset(), cudaSuccess);
  expect_relaunches(50000);
}
#endif

TEST(TensorMap, NamesTheBrokenRule) {
  Buffer<char> memory(4096);
  const auto encode_after = [&](auto change) {
    ptx::TensorMapDescription tensor{memory.device(), 2, 2, {64, 8}, {2, 128}, {64, 8}, 128};
    change(tensor);
    return [tensor] { ptx::encode_tensor_map(tensor); };
  };
  EXPECT_THAT(encode_after([&](auto& t) { t.base = memory.device() + 2; }), refused_with("aligned to 16 bytes"));
  EXPECT_THAT(encode_after([](auto& t) { t.rank = 6; }), refused_with("1 to 5 dimensions, not 6"));
  EXPECT_THAT(encode_after([](auto& t) { t.extents[1] = 0; }), refused_with("extents", "dimension 1 has 0"));
  EXPECT_THAT(encode_after([](auto& t) { t.byte_strides[1] = 130; }), refused_with("strides", "130 bytes"));
  EXPECT_THAT(encode_after([](auto& t) { t.box[1] = 257; }), refused_with("box sides", "257"));
  EXPECT_THAT(encode_after([](auto& t) { t.box[0] = 12; }), refused_with("multiple of 16 bytes, not 24"));
  EXPECT_THAT(encode_after([](auto& t) { t.swizzle_bytes = 64; }), refused_with("128 bytes is wider", "64 bytes"));
  if (attribute(cudaDevAttrComputeCapabilityMajor) < 9) return;
  // A new thread has no CUDA context yet.
  std::thread([&] { EXPECT_NO_THROW(encode_after([](auto&) {})()); }).join();
}

__device__ int doubled;

__global__ void double_symbol() { doubled *= 2; }

TEST(Runtime, CopiesToAndFromADeviceVariable) {
  int value = 21;
  ASSERT_EQ(cudaMemcpyToSymbol(doubled, &value, sizeof value), cudaSuccess);
  launch(double_symbol, {});
  ASSERT_EQ(cudaMemcpyFromSymbol(&value, doubled, sizeof value), cudaSuccess);
  EXPECT_EQ(value, 42);
}

TEST(Runtime, TellsDeviceMemoryFromHostMemory) {
  Buffer<int> buffer(4);
  cudaPointerAttributes found{};
  ASSERT_EQ(cudaPointerGetAttributes(&found, buffer.device() + 3), cudaSuccess);
  EXPECT_EQ(found.type, cudaMemoryTypeDevice);
  ASSERT_EQ(cudaPointerGetAttributes(&found, buffer.host()), cudaSuccess);
  EXPECT_EQ(found.type, cudaMemoryTypeUnregistered);
  EXPECT_EQ(cudaMemcpy(buffer.device() + 1, buffer.host(), 16, cudaMemcpyHostToDevice), cudaErrorInvalidValue);
  EXPECT_EQ(cudaGetLastError(), cudaErrorInvalidValue);
  EXPECT_EQ(cudaGetLastError(), cudaSuccess);
}

}  // namespace
}  // namespace weft::test

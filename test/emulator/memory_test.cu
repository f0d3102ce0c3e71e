// Planted bugs in ordinary accesses. Each kernel also runs with the bug mended, and must then raise nothing.
#include <atoms/ptx/cp_async.hpp>
#include <atoms/ptx/ldmatrix.hpp>
#include <vector>

#include "findings.hpp"

namespace weft::test {
namespace {

using Memory = Seeded;
INSTANTIATE_TEST_SUITE_P(Seed, Memory, seeds());

__global__ void number_elements(int* out, unsigned count) {
  const unsigned i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < count) out[i] = static_cast<int>(i);  // [number]
}

TEST_P(Memory, GlobalStorePastTheEnd) {
  Buffer<int> out(100);
  const auto run = [&](unsigned count) { launch(number_elements, {.grid = 2, .block = 64}, out.device(), count); };
  EXPECT_THAT([&] { run(101); },
              refused_with("out-of-bounds access in weft::test::number_elements", "store of 4 bytes",
                           "byte 400 of an allocation of 400 bytes", "block 1, thread 36", line_of("number")));
  run(100);
  out.download();
  EXPECT_EQ(out[99], 99);
}

TEST_P(Memory, HostPointer) {
  std::vector<int> out(100);
  EXPECT_THAT([&] { launch(number_elements, {}, out.data(), 1); },
              refused_with("out-of-bounds access", "a host pointer", line_of("number")));
}

__global__ void copy_vector(const float* in, float4* out) {
  const float4 vector = *reinterpret_cast<const float4*>(in);  // [vector]
  *out = make_float4(vector.w, vector.z, vector.y, vector.x);
}

TEST_P(Memory, MisalignedVectorLoad) {
  Buffer<float> in(8);
  Buffer<float> out(4);
  const auto run = [&](int first) {
    launch(copy_vector, {}, in.device() + first, reinterpret_cast<float4*>(out.device()));
  };
  EXPECT_THAT([&] { run(2); }, refused_with("misaligned access", "16-byte alignment", line_of("vector")));
  run(4);
}

struct Reversal {
  int written = 64, last = 63;
  bool synchronise = true;
};

__device__ void reverse_through(int* tile, int* out, Reversal how) {
  const int thread = static_cast<int>(threadIdx.x);
  if (thread < how.written) tile[thread] = thread + static_cast<int>(blockIdx.x);  // [write]
  if (how.synchronise) __syncthreads();
  out[64 * blockIdx.x + thread] = tile[how.last - thread];  // [read]
}

__global__ void reverse_static(int* out, Reversal how) {
  __shared__ int tile[64];
  reverse_through(tile, out, how);  // [caller]
}

__global__ void reverse_dynamic(int* out, Reversal how) { reverse_through(dynamic_shared<int[64]>(), out, how); }

void reverse(void (*kernel)(int*, Reversal), Reversal how) {
  Buffer<int> out(128);
  launch(kernel, {.grid = 2, .block = 64, .shared_bytes = kernel == reverse_dynamic ? 256U : 0U}, out.device(), how);
  out.download();
  for (int i = 0; i < 128; ++i) EXPECT_EQ(out[i], 63 - i % 64 + i / 64);
}

TEST_P(Memory, SharedLoadPastTheEnd) {
  EXPECT_THAT([] { reverse(reverse_static, {.last = 64}); },
              refused_with("out-of-bounds access", "byte 256 of tile", "thread 0", line_of("read"), line_of("caller")));
  EXPECT_THAT([] { reverse(reverse_dynamic, {.last = 64}); },
              refused_with("out-of-bounds access", "byte 256 of dynamic shared memory", line_of("read")));
  reverse(reverse_static, {});
  reverse(reverse_dynamic, {});
}

TEST_P(Memory, SharedLoadBeforeTheStart) {
  EXPECT_THAT([] { reverse(reverse_static, {.last = 62}); },
              refused_with("out-of-bounds access", "byte -4 of tile", "thread 63", line_of("read")));
}

TEST_P(Memory, SharedMemoryThatNobodyWrote) {
  EXPECT_THAT([] { reverse(reverse_static, {.written = 63}); },
              refused_with("read of shared memory that nobody wrote", "byte 252 of tile", "thread 0", line_of("read")));
}

enum class Sync : std::uint8_t { none, warp, block };

__global__ void trade_with_partner(int* out, unsigned distance, Sync before_read, Sync before_reuse) {
  __shared__ int slots[64];
  const auto synchronise = [](Sync sync) {
    if (sync == Sync::warp) __syncwarp();
    if (sync == Sync::block) __syncthreads();
  };
  slots[threadIdx.x] = 0;
  __syncthreads();
  slots[threadIdx.x] = 1;  // [publish]
  synchronise(before_read);
  out[threadIdx.x] = slots[threadIdx.x ^ distance];  // [fetch]
  synchronise(before_reuse);
  slots[threadIdx.x] = 2;  // [reuse]
}

void trade(unsigned distance, Sync before_read, Sync before_reuse) {
  Buffer<int> out(64);
  launch(trade_with_partner, {.block = 64}, out.device(), distance, before_read, before_reuse);
}

TEST_P(Memory, MissingBarrierBeforeARead) {
  const auto race = refused_with("shared-memory race", "of slots", line_of("publish"), line_of("fetch"));
  EXPECT_THAT([] { trade(1, Sync::none, Sync::block); }, race);
  EXPECT_THAT([] { trade(32, Sync::warp, Sync::block); }, race);
  trade(1, Sync::warp, Sync::warp);
  trade(32, Sync::block, Sync::block);
}

TEST_P(Memory, MissingBarrierBeforeReuse) {
  EXPECT_THAT([] { trade(32, Sync::block, Sync::none); },
              refused_with("shared-memory race", line_of("fetch"), line_of("reuse")));
}

__global__ void write_own_bytes(char* out) {
  __shared__ char bytes[32];
  bytes[threadIdx.x] = static_cast<char>(threadIdx.x);
  __syncthreads();
  out[threadIdx.x] = bytes[31 - threadIdx.x];
}

TEST_P(Memory, NeighbouringBytesDoNotRace) {
  Buffer<char> out(32);
  launch(write_own_bytes, {.block = 32}, out.device());
  out.download();
  EXPECT_EQ(out[1], 30);
}

__global__ void sum_atomically(int* out, bool synchronise) {
  __shared__ int sum;
  if (threadIdx.x == 0) sum = 0;
  __syncthreads();
  atomicAdd(&sum, 1);  // [add]
  if (synchronise) __syncthreads();
  if (threadIdx.x == 0) *out = sum;  // [total]
}

TEST_P(Memory, OrdinaryLoadAmongAtomics) {
  Buffer<int> out(1);
  EXPECT_THAT([&] { launch(sum_atomically, {.block = 64}, out.device(), false); },
              refused_with("shared-memory race", line_of("add"), line_of("total")));
  launch(sum_atomically, {.block = 64}, out.device(), true);
  out.download();
  EXPECT_EQ(out[0], 64);
}

template <int Pending>
__global__ void load_two_groups(const int* in, int* out) {
  auto& stages = dynamic_shared<int[2][32]>();
  for (int stage = 0; stage < 2; ++stage) {
    ptx::cp_async<4>(ptx::shared_address(&stages[stage][threadIdx.x]), in + stage * 32 + threadIdx.x);  // [copy]
    ptx::cp_async_commit();
  }
  ptx::cp_async_wait<Pending>();
  __syncthreads();
  out[threadIdx.x] = stages[0][31 - threadIdx.x];  // [use]
}

TEST_P(Memory, CpAsyncWaitThatLeavesTooManyGroups) {
  Buffer<int> in(64);
  Buffer<int> out(32);
  in.fill(7);
  const auto run = [&](auto kernel) { launch(kernel, {.block = 32, .shared_bytes = 256}, in.device(), out.device()); };
  EXPECT_THAT([&] { run(load_two_groups<2>); },
              refused_with("missing wait", "cp.async", line_of("copy"), line_of("use")));
  run(load_two_groups<1>);
  out.download();
  EXPECT_EQ(out[0], 7);
}

__global__ void load_matrix(uint32_t* out, uint32_t pitch) {
  auto& tile = dynamic_shared<uint32_t[64]>();
  tile[threadIdx.x] = tile[threadIdx.x + 32] = 1;
  __syncwarp();
  uint32_t fragment[1];
  ptx::ldmatrix(fragment, ptx::shared_address(tile) + pitch * threadIdx.x);  // [ldmatrix]
  out[threadIdx.x] = fragment[0];
}

TEST_P(Memory, LdmatrixRows) {
  Buffer<uint32_t> out(32);
  const auto run = [&](uint32_t pitch) {
    launch(load_matrix, {.block = 32, .shared_bytes = 256}, out.device(), pitch);
  };
  EXPECT_THAT([&] { run(24); }, refused_with("misaligned access", "ldmatrix", line_of("ldmatrix")));
  EXPECT_THAT([&] { run(48); }, refused_with("out-of-bounds access", "ldmatrix of 16 bytes", line_of("ldmatrix")));
  run(32);
}

TEST_P(Memory, InstructionThatTheDeviceLacks) {
  Buffer<int> in(64);
  Buffer<int> out(32);
  emulator::settings().capability = 75;
  EXPECT_THAT([&] { launch(load_two_groups<0>, {.block = 32, .shared_bytes = 256}, in.device(), out.device()); },
              refused_with("cp.async needs sm_80, but the device is sm_75", line_of("copy")));
}

}  // namespace
}  // namespace weft::test

// Shuffles, votes, masks, atomics, barriers and flags. Every result is one that the order of threads cannot change.
#include <atoms/launch.hpp>
#include <atoms/ptx/cluster.hpp>
#include <atoms/ptx/control.hpp>
#include <atoms/ptx/flag.hpp>
#include <atoms/ptx/lop3.hpp>
#include <atoms/ptx/mbarrier.hpp>

#include "cases.hpp"

namespace weft::conformance {
namespace {

using namespace ptx;

constexpr unsigned all_lanes = ~0U;

__global__ void shuffle(const uint32_t* in, uint32_t* out) {
  const uint32_t value = in[threadIdx.x];
  const int lane = static_cast<int>(threadIdx.x);
  out += threadIdx.x * 100;
  for (int width = 2; width <= 32; width *= 4) {
    for (int operand = 1; operand < 45; operand += 7) {
      *out++ = __shfl_sync(all_lanes, value, lane * 3 + operand, width);
      *out++ = __shfl_up_sync(all_lanes, value, operand, width);
      *out++ = __shfl_down_sync(all_lanes, value, operand, width);
      *out++ = __shfl_xor_sync(all_lanes, value, operand, width);
    }
  }
  *out++ = __shfl_xor_sync(all_lanes, uint64_t{value} << 20, 5) >> 16;
  *out = __shfl_xor_sync(lane < 8 ? 0xffU : ~0xffU, value, 3);
}

// NOLINTBEGIN(readability-implicit-bool-conversion): CUDA takes predicates as int.
__global__ void vote(const uint32_t* in, uint32_t* out) {
  const bool bit = (in[threadIdx.x] >> 9 & 1) != 0;
  out += threadIdx.x * 10;
  *out++ = __ballot_sync(all_lanes, bit);
  *out++ = __ballot_sync(0x55555555U << threadIdx.x % 2, bit);
  *out++ = __any_sync(all_lanes, threadIdx.x == 40);
  *out++ = __all_sync(all_lanes, threadIdx.x != 40);
  *out++ = elect_one();
  *out++ = __syncthreads_count(bit);
  *out++ = __syncthreads_or(threadIdx.x == 40);
  *out++ = __syncthreads_and(threadIdx.x != 40);
  if (threadIdx.x % 32 >= 20) return;
  *out = __ballot_sync(all_lanes, bit);
}
// NOLINTEND(readability-implicit-bool-conversion)

__global__ void mask_words(const uint32_t* in, uint32_t* out) {
  out[threadIdx.x] = mask_and_fill(in[threadIdx.x], in[threadIdx.x + 32], in[threadIdx.x + 64]);
}

__global__ void update_atomically(const uint32_t* in, uint32_t* out) {
  __shared__ uint32_t histogram[8];
  const uint32_t value = in[blockIdx.x * blockDim.x + threadIdx.x];
  if (threadIdx.x < 8) histogram[threadIdx.x] = 0;
  __syncthreads();
  atomicAdd(&histogram[value >> 29], 1U);
  __syncthreads();
  if (threadIdx.x < 8) out[16 + 8 * blockIdx.x + threadIdx.x] = histogram[threadIdx.x];
  atomicAdd(out, value);
  atomicSub(out + 1, value);
  atomicMax(out + 2, value);
  atomicMin(reinterpret_cast<int*>(out + 3), static_cast<int>(value));
  atomicOr(out + 4, value & 0x10f0f);
  atomicXor(out + 5, value);
  atomicInc(out + 6, 36U);
  atomicDec(out + 7, 36U);
  atomicAdd(reinterpret_cast<float*>(out + 8), static_cast<float>(value >> 28));
  atomicAdd(out + 10, atomicExch(out + 9, 7U));
  for (uint32_t seen = 0, guess = 1; seen != guess;) {
    guess = seen;
    seen = atomicCAS(out + 11, guess, guess + 3);
  }
}

// The blocks take turns in reverse order, and then the first waits for all of them.
__global__ void pass_flags(const uint32_t* in, uint32_t* out) {
  griddepcontrol_wait();
  griddepcontrol_launch_dependents();
  if (threadIdx.x != 0) return;
  const uint32_t turn = gridDim.x - 1 - blockIdx.x;
  wait_flag(out, turn);
  out[2] = out[2] * 31 + in[blockIdx.x];
  st_release(out, turn + 1);
  red_release_add(out + 1, 2);
  if (blockIdx.x == 0) wait_flag(out + 1, 2 * gridDim.x);
}

__global__ void pass_wide_flags(const uint32_t* in, uint32_t* out) {
  auto* flag = reinterpret_cast<uint64_t*>(out);
  wait_flag(flag, uint64_t{blockIdx.x} << 40);
  out[2] = out[2] * 31 + in[blockIdx.x];
  st_release(flag, uint64_t{blockIdx.x + 1} << 40);
}

// One warpgroup feeds another through a slot guarded by named barriers, and that one a third through mbarriers.
__global__ void __launch_bounds__(384, 1)
    hand_over([[maybe_unused]] const uint32_t* in, [[maybe_unused]] uint32_t* out) {
#if WEFT_HAS_WGMMA
  __shared__ uint32_t first[128];
  __shared__ uint32_t second[128];
  __shared__ uint64_t barriers[2];
  const uint32_t full = shared_address(barriers);
  const uint32_t empty = full + 8;
  const uint32_t thread = threadIdx.x % 128;
  if (threadIdx.x < 2) mbarrier_init(full + 8 * threadIdx.x, 128);
  __syncthreads();
  constexpr uint32_t rounds = 5;
  if (threadIdx.x < 128) {
    setmaxnreg_dec<40>();
    for (uint32_t round = 0; round < rounds; ++round) {
      if (round != 0) named_barrier_sync(2, 256);
      first[thread] = in[round * 128 + thread];
      named_barrier_arrive(1, 256);
    }
  } else if (threadIdx.x < 256) {
    setmaxnreg_inc<232>();
    for (uint32_t round = 0; round < rounds; ++round) {
      named_barrier_sync(1, 256);
      mbarrier_wait(empty, round % 2 ^ 1);
      second[thread] = first[127 - thread];
      mbarrier_arrive(full);
      if (round + 1 != rounds) named_barrier_arrive(2, 256);
    }
  } else {
    setmaxnreg_inc<232>();
    for (uint32_t round = 0; round < rounds; ++round) {
      mbarrier_wait(full, round % 2);
      out[round * 128 + thread] = second[thread ^ 37];
      mbarrier_arrive(empty);
    }
  }
#endif
}

__global__ void report_ranks(const uint32_t* /*in*/, [[maybe_unused]] uint32_t* out) {
#if WEFT_SM >= 90
  __shared__ uint64_t barrier;
  if (threadIdx.x == 0) {
    mbarrier_init(shared_address(&barrier), 3);
    mbarrier_fence_init();
  }
  __syncwarp();
  cluster_arrive_relaxed();
  cluster_wait();
  if (threadIdx.x < 4 && threadIdx.x != cluster_rank()) mbarrier_arrive_remote(shared_address(&barrier), threadIdx.x);
  mbarrier_wait(shared_address(&barrier), 0);
  if (threadIdx.x == 0) out[blockIdx.y * gridDim.x + blockIdx.x] = cluster_rank() + 1;
#endif
}

__global__ void report_target(uint32_t* has_wgmma) { *has_wgmma = WEFT_HAS_WGMMA; }

Case make_case(const char* name, void (*kernel)(const uint32_t*, uint32_t*), const Launch& how) {
  return {name, [=] {
            const auto in = distinct_words(1024);
            Buffer<uint32_t> out(3200);
            launch(kernel, how, in.device(), out.device());
            return bytes_in(out);
          }};
}

}  // namespace

void add_thread_cases(Cases& cases) {
  cases.push_back(make_case("shuffles", shuffle, {.block = 32}));
  cases.push_back(make_case("votes", vote, {.block = 96}));
  cases.push_back(make_case("mask_and_fill", mask_words, {.block = 32}));
  cases.push_back(make_case("atomics", update_atomically, {.grid = 3, .block = 100}));
  cases.push_back(make_case("flags", pass_flags, {.grid = 4, .block = 32, .programmatic = true}));
  cases.push_back(make_case("wide_flags", pass_wide_flags, {.grid = 4}));
  cases.push_back(make_case("warp_roles", hand_over, {.block = 384}));
  cases.push_back(make_case("cluster_ranks", report_ranks, {.grid = {4, 6}, .block = 32, .cluster = {2, 2}}));
}

bool device_has_every_instruction() {
  Buffer<uint32_t> has_wgmma(1);
  launch(report_target, {}, has_wgmma.device());
  has_wgmma.download();
  return has_wgmma[0] != 0;
}

}  // namespace weft::conformance

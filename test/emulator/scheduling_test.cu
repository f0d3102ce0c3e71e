// Seeds, spins and deadlocks, and how errors leave a kernel.
#include <atoms/ptx/control.hpp>
#include <atoms/ptx/flag.hpp>
#include <atoms/ptx/mma.hpp>
#include <set>
#include <thread>
#include <vector>

#include "findings.hpp"

namespace weft::test {
namespace {

using Scheduling = Seeded;
INSTANTIATE_TEST_SUITE_P(Seed, Scheduling, seeds());

__global__ void take_tickets(unsigned* next, unsigned* tickets) {
  tickets[blockIdx.x * blockDim.x + threadIdx.x] = atomicAdd(next, 1);
}

std::vector<unsigned> tickets(unsigned blocks, unsigned threads) {
  Buffer<unsigned> next(1);
  Buffer<unsigned> taken(int64_t{blocks} * threads);
  launch(take_tickets, {.grid = blocks, .block = threads}, next.device(), taken.device());
  taken.download();
  return {taken.host(), taken.host() + taken.size()};
}

TEST(Seeds, EachGivesItsOwnRepeatableOrder) {
  std::set<std::vector<unsigned>> of_threads;
  std::set<std::vector<unsigned>> of_blocks;
  for (uint64_t seed = 0; seed < 5; ++seed) {
    emulator::settings() = {.seed = seed};
    EXPECT_EQ(tickets(3, 64), tickets(3, 64));
    of_threads.insert(tickets(1, 128));
    of_blocks.insert(tickets(16, 1));
  }
  EXPECT_EQ(of_threads.size(), 5);
  EXPECT_EQ(of_blocks.size(), 5);
}

// Each block keeps a value in a __shared__ variable while the others run.
__global__ void meet_across_grid(uint32_t* arrived, unsigned* out) {
  __shared__ unsigned own;
  if (threadIdx.x == 0) {
    own = blockIdx.x;
    ptx::red_release_add(arrived, 1);
    ptx::wait_flag(arrived, gridDim.x);  // [spin]
  }
  __syncthreads();
  out[blockIdx.x] = own;
}

TEST_P(Scheduling, MoreBlocksMeetThanFit) {
  Buffer<uint32_t> arrived(1);
  Buffer<uint32_t> out(5);
  const auto run = [&](unsigned blocks) {
    arrived.fill(0);
    launch(meet_across_grid, {.grid = blocks, .block = 32, .shared_bytes = 200000}, arrived.device(), out.device());
  };
  EXPECT_THAT([&] { run(5); },
              refused_with("deadlock", "1 more blocks cannot start", "4 resident", "which stays 4", line_of("spin")));
  run(4);
  out.download();
  for (unsigned block = 0; block < 4; ++block) EXPECT_EQ(out[block], block);
}

__global__ void wait_for_previous_block(uint64_t* flags) {
  constexpr uint64_t token = uint64_t{7} << 40;
  if (blockIdx.x != 0) ptx::wait_flag(flags + blockIdx.x - 1, token + blockIdx.x - 1);
  ptx::st_release(flags + blockIdx.x, token + blockIdx.x);
}

TEST_P(Scheduling, BlocksMayWaitForLowerOnesThoughFewFit) {
  Buffer<uint64_t> flags(30);
  launch(wait_for_previous_block, {.grid = 30, .shared_bytes = 200000}, flags.device());
  flags.download();
  EXPECT_EQ(flags[29], (uint64_t{7} << 40) + 29);
}

__global__ void take_turns(volatile unsigned* turn) {
  while (*turn != gridDim.x - 1 - blockIdx.x) __nanosleep(10);
  *turn = gridDim.x - blockIdx.x;
}

TEST_P(Scheduling, VolatileSpinLetsOthersRun) {
  Buffer<unsigned> turn(1);
  launch(take_turns, {.grid = 20}, turn.device());
  turn.download();
  EXPECT_EQ(turn[0], 20);
}

__global__ void meet_at_named_barrier(uint32_t threads) {
  if (threadIdx.x < 64) ptx::named_barrier_sync(3, threads);  // [named]
  __syncthreads();                                            // [everyone]
}

TEST_P(Scheduling, NamedBarrierWithTheWrongCount) {
  EXPECT_THAT([] { launch(meet_at_named_barrier, {.block = 96}, 96); },
              refused_with("deadlock", "threads 0-63 wait for named barrier 3: 64 of 96", line_of("named"),
                           "threads 64-95 wait for __syncthreads: 32 of 96", line_of("everyone")));
  launch(meet_at_named_barrier, {.block = 96}, 64);
}

__global__ void multiply_in_some_lanes(unsigned lanes) {
  float acc[4] = {};
  const uint32_t zeros[4] = {};
  if (threadIdx.x < lanes) ptx::mma<16, 8, 16, bf16>(acc, zeros, zeros);  // [mma]
}

TEST_P(Scheduling, HalfAWarpAtAnMma) {
  EXPECT_THAT([] { launch(multiply_in_some_lanes, {.block = 32}, 16); },
              refused_with("deadlock", "mma.sync: 16 of 32", line_of("mma")));
  launch(multiply_in_some_lanes, {.block = 32}, 32);
}

__global__ void give_up(bool by_trap) {
  __syncthreads();
  if (blockIdx.x != 1 || threadIdx.x != 5) return;
  if (by_trap) __trap();                  // [trap]
  refuse({}, "%lld does not divide", 7);  // [refusal]
}

TEST_P(Scheduling, ErrorsInAKernelLeaveThroughLaunch) {
  const Launch how{.grid = 2, .block = 8};
  EXPECT_THAT([&] { launch(give_up, how, true); }, refused_with("trap", "block 1, thread 5", line_of("trap")));
  EXPECT_THAT([&] { launch(give_up, how, false); },
              refused_with("7 does not divide", "block 1, thread 5", line_of("refusal")));
}

TEST_P(Scheduling, HostThreadsMayLaunchAtOnce) {
  const std::vector<unsigned> expected = tickets(4, 64);
  std::vector<std::jthread> threads;
  threads.reserve(3);
  for (int i = 0; i < 3; ++i) threads.emplace_back([&] { EXPECT_EQ(tickets(4, 64), expected); });
}

TEST(Host, CannotCallADeviceFunction) {
  EXPECT_THAT([] { __syncthreads(); }, refused_with("outside a kernel"));
}

}  // namespace
}  // namespace weft::test

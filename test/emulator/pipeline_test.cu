// One Hopper pipeline, in a cluster of two that share their loads by multicast, with one bug planted at a time.
#include <atoms/ptx/cluster.hpp>
#include <atoms/ptx/control.hpp>
#include <atoms/ptx/tma.hpp>
#include <atoms/ptx/wgmma.hpp>

#include "findings.hpp"

namespace weft::test {
namespace {

using namespace ptx;

enum class Bug : std::uint8_t {
  none,
  no_barrier_after_init,
  too_many_bytes,
  too_few_bytes,
  no_wait_for_empty,
  release_before_wgmma_ends,
  release_only_locally,
  no_wait_for_full,
  no_wgmma_fence,
  no_wgmma_wait,
  no_proxy_fence,
  no_wait_for_store,
  no_barrier_before_exit,
  too_many_registers
};

constexpr int side = 64, steps = 5, stages = 2;
constexpr uint32_t stage_bytes = side * side * sizeof(bf16);

struct Storage {
  bf16 tiles[stages][side * side];
  float result[side][8];
  uint64_t full[stages], empty[stages];
};

__device__ void produce(Storage& shared, const TensorMap& in, Bug bug) {
  uint32_t bytes = stage_bytes;
  if (bug == Bug::too_many_bytes) bytes += 16;
  if (bug == Bug::too_few_bytes) bytes /= 2;
  for (int step = 0; step < steps; ++step) {
    const int stage = step % stages;
    const int row = static_cast<int>(cluster_rank()) * side / 2;
    const uint32_t full = shared_address(&shared.full[stage]);
    if (bug != Bug::no_wait_for_empty || step != stages)
      mbarrier_wait(shared_address(&shared.empty[stage]), step / stages % 2 ^ 1);
    mbarrier_arrive_expect_tx(full, bytes);
    tma_load_multicast(shared_address(&shared.tiles[stage][row * side]), in, {step * side, row}, full, 0b11);  // [load]
  }
}

__device__ void release(Storage& shared, int step, Bug bug) {
  if (threadIdx.x % 128 >= 2) return;
  const uint32_t block = bug == Bug::release_only_locally ? cluster_rank() : threadIdx.x % 128;
  mbarrier_arrive_remote(shared_address(&shared.empty[step % stages]), block);
}

// Multiplies the matrix by the transpose of its own first eight rows.
__device__ void multiply(Storage& shared, float* acc, Bug bug) {
  for (int step = 0; step < steps; ++step) {
    if (bug != Bug::no_wait_for_full || step != 1)
      mbarrier_wait(shared_address(&shared.full[step % stages]), step / stages % 2);  // [full]
    const uint64_t tile = uint64_t{0x40000040} << 32 | (shared_address(shared.tiles[step % stages]) & 0x3ffff) >> 4;
    if (bug != Bug::no_wgmma_fence) wgmma_fence();
    for (int k = 0; k < 4; ++k) {
      wgmma<8, bf16, bf16, false, false>(acc, tile + 2 * k, tile + 2 * k, step + k > 0);  // [wgmma]
    }
    wgmma_commit();
    bug == Bug::release_before_wgmma_ends ? wgmma_wait<2>() : wgmma_wait<1>();
    if (step > 0) release(shared, step - 1, bug);
  }
  if (bug != Bug::no_wgmma_wait) wgmma_wait<0>();
  release(shared, steps - 1, bug);
}

__device__ void store(Storage& shared, const float* acc, float* out, Bug bug) {
  const unsigned thread = threadIdx.x % 128;
  const unsigned row = thread / 32 * 16 + thread % 32 / 4;
  for (unsigned i = 0; i < 4; ++i) shared.result[row + i / 2 * 8][thread % 4 * 2 + i % 2] = acc[i];  // [result]
  if (bug != Bug::no_proxy_fence) fence_proxy_async();
  named_barrier_sync(1, 128);
  if (thread != 0) return;
  bulk_store(out + blockIdx.x * side * 8, shared_address(shared.result), sizeof shared.result);  // [store]
  bulk_commit();
  if (bug != Bug::no_wait_for_store) bulk_wait_read<0>();
}

__global__ void pipeline(const __grid_constant__ TensorMap in, float* out, Bug bug) {
  auto& shared = dynamic_shared<Storage>();
  if (threadIdx.x == 0) {
    for (uint64_t& full : shared.full) mbarrier_init(shared_address(&full), 1);
    for (uint64_t& empty : shared.empty) mbarrier_init(shared_address(&empty), 2);
    mbarrier_fence_init();
  }
  if (bug == Bug::no_barrier_after_init) {
    __syncthreads();
  } else {
    cluster_arrive_relaxed();
    cluster_wait();
  }
  if (threadIdx.x < 128) {
    setmaxnreg_dec<40>();
    if (threadIdx.x < 32 && elect_one()) produce(shared, in, bug);
  } else {
    bug == Bug::too_many_registers ? setmaxnreg_inc<240>() : setmaxnreg_inc<232>();  // [registers]
    if (threadIdx.x < 256) {
      float acc[4];
      multiply(shared, acc, bug);
      store(shared, acc, out, bug);
    }
  }
  if (bug != Bug::no_barrier_before_exit) cluster_sync();
}

void run(Bug bug) {
  constexpr int depth = steps * side;
  Buffer<bf16> in(side * depth);
  for (int i = 0; i < in.size(); ++i) in[i] = bf16(static_cast<int>(random_bits(1, i) % 7) - 3);
  in.upload();
  Buffer<float> out(2 * side * 8);
  const TensorMap map = encode_tensor_map({in.device(), 2, 2, {depth, side}, {2, 2 * depth}, {side, side / 2}, 128});
  launch(pipeline, {.grid = 2, .block = 384, .shared_bytes = sizeof(Storage), .cluster = 2}, map, out.device(), bug);
  out.download();
  for (int i = 0; i < out.size(); ++i) {
    float expected = 0;
    for (int k = 0; k < depth; ++k)
      expected += static_cast<float>(in[i / 8 % side * depth + k]) * static_cast<float>(in[i % 8 * depth + k]);
    ASSERT_EQ(out[i], expected) << i;
  }
}

auto with(Bug bug) {
  return [bug] { run(bug); };
}

using Pipeline = Seeded;
INSTANTIATE_TEST_SUITE_P(Seed, Pipeline, seeds());

TEST_P(Pipeline, IsRightWithoutABug) { run(Bug::none); }

TEST_P(Pipeline, MulticastBeforeThePeerHasItsBarriers) {
  EXPECT_THAT(with(Bug::no_barrier_after_init), refused_with("uninitialised mbarrier", line_of("load")));
}

TEST_P(Pipeline, ExpectsTooManyBytes) {
  EXPECT_THAT(with(Bug::too_many_bytes),
              refused_with("deadlock", "block 0, threads 128-255 wait for phase 0 of the mbarrier",
                           "1 of 1 arrivals, 8192 of 8208 expected bytes", line_of("full")));
}

TEST_P(Pipeline, ExpectsTooFewBytes) {
  EXPECT_THAT(with(Bug::too_few_bytes),
              refused_with("missing wait", "still in flight", line_of("load"), line_of("wgmma")));
}

TEST_P(Pipeline, ReleasesAStageThatWgmmaIsReading) {
  EXPECT_THAT(with(Bug::release_before_wgmma_ends),
              refused_with("stage reused while still being read", line_of("load"), line_of("wgmma")));
}

TEST_P(Pipeline, ReleasesAStageToOneProducerOfTwo) {
  EXPECT_THAT(with(Bug::release_only_locally), refused_with("stage reused", line_of("load")));
}

TEST_P(Pipeline, RefillsAStageWithoutWaiting) {
  EXPECT_THAT(with(Bug::no_wait_for_empty), refused_with("too many arrivals", "already has 1 of 1 arrivals"));
}

TEST_P(Pipeline, ReadsAStageWithoutWaiting) {
  EXPECT_THAT(with(Bug::no_wait_for_full), refused_with("missing wait", line_of("load"), line_of("wgmma")));
}

TEST_P(Pipeline, LacksTheWgmmaFence) {
  EXPECT_THAT(with(Bug::no_wgmma_fence), refused_with("missing fence", "wgmma_fence", line_of("wgmma")));
}

TEST_P(Pipeline, ReadsAccumulatorsInFlight) {
  EXPECT_THAT(with(Bug::no_wgmma_wait),
              refused_with("missing wait", "accumulator", line_of("wgmma"), line_of("result")));
}

TEST_P(Pipeline, LacksTheProxyFence) {
  EXPECT_THAT(with(Bug::no_proxy_fence),
              refused_with("missing fence", "fence_proxy_async", line_of("result"), line_of("store")));
}

TEST_P(Pipeline, ExitsDuringItsStore) {
  EXPECT_THAT(with(Bug::no_wait_for_store), refused_with("missing wait", "exits while a store", line_of("store")));
}

TEST_P(Pipeline, ExitsBeforeThePeersLastArrival) {
  EXPECT_THAT(with(Bug::no_barrier_before_exit), refused_with("access to an exited block"));
}

TEST_P(Pipeline, SplitsMoreRegistersThanItHas) {
  EXPECT_THAT(with(Bug::too_many_registers), refused_with("over-budget register split", "40 + 240 + 240 = 520",
                                                          "the budget is 504", line_of("registers")));
}

template <Scope Arrival, Scope Wait>
__global__ void hand_to_peer(uint32_t* out) {
  __shared__ __align__(16) uint32_t slot[4];
  __shared__ uint64_t ready;
  mbarrier_init(shared_address(&ready), 1);
  cluster_sync();
  const uint32_t values[4] = {cluster_rank() + 5};
  const uint32_t peer = cluster_rank() ^ 1;
  st_cluster(values, mapa(shared_address(slot), peer));  // [remote]
  mbarrier_arrive_remote<Arrival>(shared_address(&ready), peer);
  mbarrier_wait<Wait>(shared_address(&ready), 0);
  out[blockIdx.x] = slot[0];  // [received]
}

TEST_P(Pipeline, PublishesToAPeerAtBlockScope) {
  Buffer<uint32_t> out(2);
  const auto hand = [&](auto kernel) { launch(kernel, {.grid = 2, .cluster = 2}, out.device()); };
  const auto race = refused_with("shared-memory race", "cluster scope", line_of("remote"), line_of("received"));
  EXPECT_THAT([&] { hand(hand_to_peer<Scope::block, Scope::cluster>); }, race);
  EXPECT_THAT([&] { hand(hand_to_peer<Scope::cluster, Scope::block>); }, race);
  hand(hand_to_peer<Scope::cluster, Scope::cluster>);
  out.download();
  EXPECT_EQ(out[0], 6);
  EXPECT_EQ(out[1], 5);
}

}  // namespace
}  // namespace weft::test

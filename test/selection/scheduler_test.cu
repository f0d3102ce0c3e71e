// The schedulers deal out every k-tile of every tile exactly once.
#include <gmock/gmock.h>

#include <gemm/scheduler.hpp>
#include <support/device.hpp>

namespace weft::test {
namespace {

using testing::Each;

constexpr Dims tile = {512, 128, 64};  // tall, so that a few rows of tiles make several bands

struct Tally {
  int* visits;   // for each k-tile of each tile
  int* balance;  // for each tile: the sums handed on, less those collected
  int rows, columns, k_tiles;
};

template <class Scheduler>
__global__ void count_work(const __grid_constant__ Schedule schedule, Tally tally) {
  Scheduler scheduler(schedule);
  for (Work work; scheduler.next(work);) {
    if (work.m >= tally.rows || work.n >= tally.columns) continue;
    const int index = (work.batch * tally.rows + work.m) * tally.columns + work.n;
    for (int k = work.k_begin; k < work.k_end; ++k) atomicAdd(tally.visits + index * tally.k_tiles + k, 1);
    atomicAdd(tally.balance + index, work.unfinished ? 1 : -work.helpers);
  }
}

template <class Scheduler>
void expect_each_once(Dealing dealing) {
  for (uint64_t seed = 0; seed < 40; ++seed) {
    const auto up_to = [&](int draw, int most) { return 1 + static_cast<int>(random_bits(seed, draw) % most); };
    const int pieces = dealing.cluster_pieces * dealing.global_pieces;
    const int rows = up_to(0, seed % 2 == 0 ? 3 : 14), columns = up_to(1, 5), k_tiles = up_to(2, 9) + pieces - 1;
    Problem problem;
    problem.m = rows * tile.m - 1;
    problem.n = columns * tile.n - 1;
    problem.k = k_tiles * tile.k - 1;
    problem.batches = up_to(3, 2);
    const Schedule schedule = make_schedule(problem, tile, dealing);
    Buffer<int> balance(problem.batches * rows * columns);
    Buffer<int> visits(balance.size() * k_tiles);
    launch(count_work<Scheduler>, {.grid = schedule.blocks()}, schedule,
           Tally{visits.device(), balance.device(), rows, columns, k_tiles});
    ASSERT_THAT(downloaded(visits), Each(1)) << "seed " << seed << ", " << schedule.blocks() << " blocks";
    ASSERT_THAT(downloaded(balance), Each(0)) << "seed " << seed << ", " << schedule.blocks() << " blocks";
  }
}

TEST(TileScheduler, CoversEveryTile) {
  expect_each_once<TileScheduler>({});
  expect_each_once<TileScheduler>({.cluster_pieces = 3});
  expect_each_once<TileScheduler>({.global_pieces = 5, .resident_blocks = 7});
  expect_each_once<TileScheduler>({.cluster_m = 2, .resident_blocks = 6});
  expect_each_once<TileScheduler>({.cluster_n = 2, .resident_blocks = 132});
}

TEST(StreamKScheduler, CoversEveryTileAndCollectsEverySum) {
  for (const int blocks : {2, 14, 132}) {
    expect_each_once<StreamKScheduler>({.resident_blocks = blocks - 1, .stream_k = true});
    expect_each_once<StreamKScheduler>({.cluster_m = 2, .resident_blocks = blocks, .stream_k = true});
  }
}

}  // namespace
}  // namespace weft::test

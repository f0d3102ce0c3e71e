// The copy atoms and the pipeline, through tensors. Kernels are empty on the GPUs that lack their instructions.
#include <atoms/cp_async.hpp>
#include <atoms/launch.hpp>
#include <atoms/ldmatrix.hpp>
#include <atoms/mma_sync.hpp>
#include <atoms/remote.hpp>
#include <atoms/shared_layouts.hpp>
#include <atoms/tma.hpp>
#include <atoms/unaligned.hpp>
#include <support/device.hpp>
#include <support/errors.hpp>

namespace weft::test {
namespace {

using Half = std::uint16_t;

// A row-major matrix of a static shape.
template <int Rows, int Columns, class T>
WEFT_HOST_DEVICE auto dense(T* data) {
  return make_tensor(make_gmem_ptr(data), Layout<Shape<Int<Rows>, Int<Columns>>, Stride<Int<Columns>, _1>>{});
}

template <class T>
WEFT_HOST_DEVICE auto pitched(T* data, int lines, int length, int pitch) {
  return make_tensor(make_gmem_ptr(data), make_shape(lines, length), make_stride(pitch, _1{}));
}

// A row-major array of `rows` x `columns`, holding element(row, column).
template <class Element>
std::vector<float> table(int rows, int columns, Element element) {
  std::vector<float> result(rows * columns);
  for (int i = 0; i < rows * columns; ++i) result[i] = static_cast<float>(element(i / columns, i % columns));
  return result;
}

WEFT_DEVICE int thread_index() { return static_cast<int>(threadIdx.x); }

// Loads a ragged matrix into a 16 x 32 tile. Writes the whole tile to `padded`, and the tile plus 1000 to `clipped`.
template <class Load, bool Asynchronous>
__global__ void copy_ragged(const Half* from, Half* padded, Half* clipped, int rows, int columns) {
  if constexpr (!Asynchronous || WEFT_SM >= 80) {
    using TileShape = Shape<_16, _32>;
    __shared__ SharedArray<Half, SharedLayout<Half, Major::k, 16, 32>> memory;
    const Tensor staged = memory.tensor();
    const Tensor coords = make_identity_tensor(TileShape{});
    const auto bounds = make_shape(rows, columns);
    const auto load = make_coalesced_copy<32, 1>(Load{}, TileShape{});
    const auto loader = load.get_slice(thread_index());
    copy_padded(load, loader.partition_S(dense<16, 32>(from)), loader.partition_D(staged), loader.partition_S(coords),
                bounds);
    if constexpr (Asynchronous) {
      ptx::cp_async_commit();
      ptx::cp_async_wait<0>();
    }
    __syncthreads();

    // Other threads than those that loaded them, with two runs each.
    const auto store = make_tiled_copy(VectorCopy<Half, 4>{}, Layout<Shape<_8, _4>>{}, Layout<Shape<_1, _8>>{});
    const auto storer = store.get_slice(thread_index());
    Tensor fragment = make_fragment_like(storer.partition_S(staged));
    copy(store, storer.partition_S(staged), fragment);
    copy(store, fragment, storer.partition_D(dense<16, 32>(padded)));
    transform(fragment, fragment, [](Half value) { return value + 1000; });
    copy_clipped(store, fragment, storer.partition_D(dense<16, 32>(clipped)), storer.partition_D(coords), bounds);
  }
}

template <class Load, bool Asynchronous>
void expect_pads_and_clips() {
  for (const auto& [rows, columns] : {std::pair{16, 32}, {11, 21}, {1, 1}, {9, 8}, {0, 5}}) {
    const auto element = [&, rows = rows, columns = columns](int added) {
      return [=](int i, int j) { return i < rows && j < columns ? 32 * i + j + 1 + added : 0; };
    };
    // It ends with the last element, so a read past the edge is out of bounds.
    Buffer<Half> from = counting_buffer<Half>(rows == 0 ? 8 : (rows - 1) * 32 + columns);
    Buffer<Half> padded = counting_buffer<Half>(16 * 32);
    Buffer<Half> clipped(16 * 32);
    launch(copy_ragged<Load, Asynchronous>, {.block = 32}, from.device(), padded.device(), clipped.device(), rows,
           columns);
    EXPECT_EQ(downloaded(padded), table(16, 32, element(0))) << rows << " x " << columns;
    EXPECT_EQ(downloaded(clipped), table(16, 32, element(1000))) << rows << " x " << columns;
  }
}

TEST(VectorCopy, PadsAndClips) {
  expect_pads_and_clips<VectorCopy<Half, 1>, false>();
  expect_pads_and_clips<VectorCopy<Half>, false>();
}

TEST(CpAsync, PadsInEachWidth) {
  if (capability() < 80) GTEST_SKIP() << "needs sm_80";
  expect_pads_and_clips<CpAsync<Half, 2>, true>();
  expect_pads_and_clips<CpAsync<Half, 4>, true>();
  expect_pads_and_clips<CpAsync<Half>, true>();
}

TEST(VectorCopy, CopyIfDecidesForEachRun) {
  alignas(16) float from[] = {1, 2, 3, 4, 5, 6};
  alignas(16) float to[6] = {};
  copy_if(VectorCopy<float, 2>{}, [](int i) { return i != 2; }, make_tensor(&from[0], _6{}), make_tensor(&to[0], _6{}));
  EXPECT_THAT(to, testing::ElementsAre(1, 2, 0, 0, 5, 6));
}

TEST(VectorCopy, RefusesRunsThatAreMisalignedOrBroken) {
  alignas(16) float memory[32] = {};
  const auto copying = [&](auto from) {
    return [&, from] { copy(VectorCopy<float>{}, from, make_tensor(memory + 16, _8{})); };
  };
  EXPECT_THAT(copying(make_tensor(memory + 1, _8{})), refused_with("copy_test.cu", "misaligned"));
  EXPECT_THAT(copying(make_tensor(&memory[0], make_layout(8, 2))), refused_with("contiguous"));
}

// Fills the A fragments of a warp by ldmatrix and, if `Stores`, empties them by stmatrix. Otherwise each value goes
// to where the MMA's own layout says it is from.
template <int Count, Major major, bool Stores>
__global__ void through_fragments(const Half* from, Half* to) {
  if constexpr (!Stores || WEFT_SM >= 90) {
    __shared__ SharedArray<Half, SharedLayout<Half, major, 32, 32>> memory;
    const Tensor staged = memory.tensor();
    const TiledMma<MmaSync<f16>> mma;
    const auto slice = mma.get_slice(thread_index());
    const Tensor source = slice.partition_A(dense<32, 32>(from));
    Tensor fragment = make_fragment_like(source);
    if constexpr (Stores) {
      const auto tiled = make_tiled_copy_A(Stmatrix < Half, Count, major == Major::mn > {}, mma);
      copy(source, fragment);
      copy(tiled, fragment, tiled.get_slice(thread_index()).partition_D(staged));
      __syncwarp();
      copy(staged(thread_index(), _), dense<32, 32>(to)(thread_index(), _));
    } else {
      const auto tiled = make_tiled_copy_A(Ldmatrix < Half, Count, major == Major::mn > {}, mma);
      copy(dense<32, 32>(from)(thread_index(), _), staged(thread_index(), _));
      __syncwarp();
      copy(tiled, tiled.get_slice(thread_index()).partition_S(staged), fragment);
      copy(fragment, slice.partition_A(dense<32, 32>(to)));
    }
  }
}

template <bool Stores>
void expect_every_form_copies() {
  Buffer<Half> from = counting_buffer<Half>(32 * 32);
  int form = 0;
  for (const auto kernel : {through_fragments<1, Major::k, Stores>, through_fragments<2, Major::k, Stores>,
                            through_fragments<4, Major::k, Stores>, through_fragments<1, Major::mn, Stores>,
                            through_fragments<2, Major::mn, Stores>, through_fragments<4, Major::mn, Stores>}) {
    Buffer<Half> to(32 * 32);
    launch(kernel, {.block = 32}, from.device(), to.device());
    EXPECT_EQ(downloaded(to), downloaded(from)) << "form " << form++;
  }
}

TEST(Ldmatrix, FillsTheFragmentsOfAnMma) { expect_every_form_copies<false>(); }

__global__ void copy_unaligned(const Half* line, int length, Half* runs) {
  UnalignedRun<Half> run;
  run.load(line + thread_index(), thread_index(), length - thread_index());
  run.store(runs + thread_index() * UnalignedRun<Half>::length);
}

TEST(UnalignedRun, LoadsFromEveryPlaceInALine) {
  constexpr int length = 41;
  for (int offset = 0; offset < 8; ++offset) {
    Buffer<Half> line = counting_buffer<Half>(offset + length);
    Buffer<Half> runs(length * 8);
    launch(copy_unaligned, {.block = length}, line.device() + offset, length, runs.device());
    EXPECT_EQ(downloaded(runs),
              table(length, 8, [&](int i, int j) { return i + j < length ? offset + i + j + 1 : 0; }));
  }
}

class Hopper : public testing::Test {
 protected:
  void SetUp() override {
    if (capability() < 90) GTEST_SKIP() << "needs sm_90";
  }
};

TEST_F(Hopper, StmatrixEmptiesTheFragmentsOfAnMma) { expect_every_form_copies<true>(); }

// Loads the tile at (1, 1) and writes all of it to `seen`, one for each block. Block 0 stores it at (1, 1) of another
// matrix.
template <class Tile, class Tma, class T>
__global__ void copy_by_tma(const __grid_constant__ Tma load, const __grid_constant__ Tma store, T* seen) {
  if constexpr (WEFT_SM >= 90) {
    constexpr int rows = decltype(size<0>(Tile{}))::value;
    constexpr int columns = decltype(size<1>(Tile{}))::value;
    __shared__ SharedArray<T, Tile> memory;
    __shared__ Mbarrier barrier;
    const Tensor staged = memory.tensor();
    const Tensor coords = local_tile(load.coordinates(), Shape<Int<rows>, Int<columns>>{}, make_coord(1, 1));
    if (thread_index() == 0) {
      barrier.init(1);
      ptx::mbarrier_fence_init();
    }
    ptx::cluster_sync();
    if (thread_index() == 0) {
      barrier.arrive_expecting(Tma::bytes);
      copy(load.load(barrier), coords, staged);
    }
    barrier.wait(0);
    const Tensor mine = dense<rows, columns>(seen + blockIdx.x * rows * columns);
    for (int i = thread_index(); i < rows * columns; i += 32) mine(i) = staged(i);
    if (thread_index() == 0 && blockIdx.x == 0) {
      copy(store.store(), staged, coords);
      ptx::bulk_commit();
      ptx::bulk_wait<0>();
    }
    ptx::cluster_sync();
  }
}

template <Major major, int Rows, int Columns, class T = Half>
void expect_tma_copies(int blocks) {
  using Tile = SharedLayout<T, major, Rows, Columns>;
  constexpr int chunk = 16 / sizeof(T);
  // The tile hangs over the last lines, and over the ends of all of them.
  constexpr int rows = 2 * Rows - (major == Major::k ? 3 : chunk);
  constexpr int columns = 2 * Columns - (major == Major::k ? chunk : 3);
  const auto matrix = [](T* data) {
    if constexpr (major == Major::k) {
      return pitched(data, rows, columns, 2 * Columns);
    } else {
      return select<1, 0>(pitched(data, columns, rows, 2 * Rows));
    }
  };
  Buffer<T> from = counting_buffer<T>(4 * Rows * Columns);
  Buffer<T> to(from.size());
  Buffer<T> seen = counting_buffer<T>(blocks * Rows * Columns);
  const auto load = make_tma_copy(matrix(from.device()), Tile{}, blocks);
  const auto store = make_tma_copy(matrix(to.device()), Tile{});
  launch(copy_by_tma<Tile, std::remove_const_t<decltype(load)>, T>, {.grid = blocks, .block = 32, .cluster = blocks},
         load, store, seen.device());

  std::vector<T> stored(from.size());
  const std::vector<float> tiles = table(blocks * Rows, Columns, [&](int i, int j) {
    const auto at = make_coord(Rows + i % Rows, Columns + j);
    return elem_less(at, make_shape(rows, columns)) ? matrix(stored.data())(at) = matrix(from.host())(at) : 0;
  });
  EXPECT_EQ(downloaded(seen), tiles);
  EXPECT_EQ(downloaded(to), std::vector<float>(stored.begin(), stored.end()));
}

TEST_F(Hopper, TmaLoadsAndStoresEverySwizzle) {
  expect_tma_copies<Major::k, 16, 24>(1);  // none
  expect_tma_copies<Major::k, 16, 16>(1);
  expect_tma_copies<Major::k, 16, 32>(1);
  expect_tma_copies<Major::k, 16, 128>(1);  // two boxes
  expect_tma_copies<Major::mn, 64, 16>(1);
}

TEST_F(Hopper, TmaMovesElementsOfEverySize) {
  expect_tma_copies<Major::k, 8, 128, u8>(1);
  expect_tma_copies<Major::k, 8, 64, float>(1);
  expect_tma_copies<Major::mn, 16, 8, double>(1);
}

TEST_F(Hopper, TmaMulticasts) {
  expect_tma_copies<Major::k, 16, 128>(2);
  expect_tma_copies<Major::mn, 32, 32>(4);
}

TEST_F(Hopper, TmaRefusesWhatItCannotAddress) {
  using Tile = SharedLayout<Half, Major::k, 16, 32>;
  Buffer<Half> memory(64 * 72);
  EXPECT_THAT([&] { make_tma_copy(pitched(memory.device(), 64, 64, 65), Tile{}); },
              refused_with("copy_test.cu", "130", "16"));
  EXPECT_THAT([&] { make_tma_copy(pitched(memory.device() + 1, 64, 64, 64), Tile{}); }, refused_with("align"));
  EXPECT_THAT([&] { make_tma_copy(pitched(memory.device(), 64, 64, 64), Tile{}, 3); },
              refused_with("16 lines", "3 shares"));
}

constexpr int stages = 3;
constexpr int pipeline_steps = 11;
constexpr int consumer_warps = 2;

// One thread streams rows through the ring. Each consumer thread folds its column, in a way that depends on the order.
template <class Tma>
__global__ void fold_rows(const __grid_constant__ Tma tma, uint32_t* results) {
  if constexpr (WEFT_SM >= 90) {
    using Row = Shape<_1, _64>;
    struct Storage {
      SharedArray<uint32_t, Layout<Shape<_1, _64, Int<stages>>, Stride<_64, _1, _64>>> rows;
      Pipeline<stages> ring;
    };
    auto& storage = dynamic_shared<Storage>();
    if (thread_index() == 0) storage.ring.init(consumer_warps);
    __syncthreads();
    if (thread_index() == 32 * consumer_warps) {
      Pipeline<stages>::Producer producer = {storage.ring};
      for (int step = 0; step < pipeline_steps; ++step) {
        const auto slot = producer.acquire(Tma::bytes);
        copy(tma.load(slot.barrier), local_tile(tma.coordinates(), Row{}, make_coord(step, 0)),
             storage.rows.tensor()(_, _, slot.stage));
      }
      producer.drain();
    } else if (thread_index() < 32 * consumer_warps) {
      Pipeline<stages>::Consumer consumer = {storage.ring};
      uint32_t folded = 0;
      for (int step = 0; step < pipeline_steps; ++step) {
        const int stage = consumer.wait();
        folded = 2 * folded + storage.rows.tensor()(0, thread_index(), stage);
        __syncwarp();
        consumer.release(stage);
      }
      results[thread_index()] = folded;
    }
  }
}

TEST_F(Hopper, PipelineDeliversEachStageInOrder) {
  Buffer<uint32_t> rows = counting_buffer<uint32_t>(pipeline_steps * 64);
  Buffer<uint32_t> results(64);
  const auto tma =
      make_tma_copy(pitched(rows.device(), pipeline_steps, 64, 64), Layout<Shape<_1, _64>, Stride<_64, _1>>{});
  launch(fold_rows<std::remove_const_t<decltype(tma)>>, {.block = 32 * (consumer_warps + 1), .shared_bytes = 1024}, tma,
         results.device());
  EXPECT_EQ(downloaded(results), table(1, 64, [&](int, int column) {
              uint32_t folded = 0;
              for (int step = 0; step < pipeline_steps; ++step) folded = 2 * folded + rows[64 * step + column];
              return folded;
            }));
}

// Each block writes out the row that the next one holds.
template <int Blocks>
__global__ void rotate_rows(float* data) {
  if constexpr (WEFT_SM >= 90) {
    __shared__ SharedArray<float, Layout<Shape<_4, _32>>> memory;
    const int rank = static_cast<int>(ptx::cluster_rank());
    const Tensor global = make_tensor(data, Shape<_4, _32, Int<Blocks>>{})(_, thread_index(), rank);
    const Tensor staged = memory.tensor()(_, thread_index());
    Tensor fragment = make_fragment_like(staged);
    copy(global, staged);
    ptx::cluster_sync();
    copy(RemoteLoad<float>{{}, (rank + 1) % Blocks}, staged, fragment);
    copy(fragment, global);
    ptx::cluster_sync();
  }
}

TEST_F(Hopper, RemoteLoadReadsAnotherBlock) {
  Buffer<float> data = counting_buffer<float>(3 * 128);
  launch(rotate_rows<3>, {.grid = 3, .block = 32, .cluster = 3}, data.device());
  EXPECT_EQ(downloaded(data), table(3, 128, [](int i, int j) { return (i + 1) % 3 * 128 + j + 1; }));
}

}  // namespace
}  // namespace weft::test

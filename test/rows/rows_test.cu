// Reductions, chained products and grids. Inputs are small integers, so every sum is exact.
#include <gmock/gmock.h>

#include <atoms/chain.hpp>
#include <atoms/grid.hpp>
#include <atoms/mma_sync.hpp>
#include <atoms/ptx/exp2.hpp>
#include <atoms/rows.hpp>
#include <cmath>
#include <support/device.hpp>

namespace weft::test {
namespace {

using ::testing::HasSubstr;
using ::testing::ThrowsMessage;

WEFT_HOST_DEVICE float small_integer(int seed, int row, int column) {
  return static_cast<float>(random_bits(seed, row * 1000 + column) % 7) - 3;
}

// A fragment with small_integer at each place of a partitioned identity tensor.
template <class T, class Places>
WEFT_DEVICE auto small_integers(int seed, const Places& places) {
  Tensor fragment = make_fragment_like<T>(places);
  transform(places, fragment, [=](auto place) { return small_integer(seed, get<0>(place), get<1>(place)); });
  return fragment;
}

TEST(Reduce, TakesEveryElementOnceForStaticAndRunTimeSizes) {
  const int numbers[] = {3, -1, 4, 1, -5, 9, 2, 6, 5, 3, 50};
  const auto square = [](int x) { return x * x; };
  EXPECT_EQ(reduce(make_tensor(numbers, Int<11>{}), 100, Plus{}), 177);
  EXPECT_EQ(reduce(make_tensor(numbers, 11), 100, Plus{}), 177);
  EXPECT_EQ(reduce(make_tensor(numbers, _3{}), 0, Plus{}, square), 26);
  EXPECT_EQ(reduce(make_tensor(numbers, _10{}), 0, Max{}), 9);
  EXPECT_EQ(reduce(make_tensor(numbers, 10), 0.0F, Min{}), -5);
  EXPECT_EQ(reduce(make_tensor(numbers, 0), 7, Plus{}), 7);
}

constexpr int rows = 64, columns = 256;

// At each of its places, a thread writes the sum of that row times the row's largest element.
template <class Tiling>
__global__ void reduce_tile(float* results) {
  const auto share = [](auto tensor) {
    if constexpr (CopyAtom<Tiling>) {
      return make_tiled_copy(VectorCopy<float, 1>{}, Tiling{}).get_slice(threadIdx.x).partition_S(tensor);
    } else {
      return Tiling::get_slice(threadIdx.x).partition_C(tensor);
    }
  };
  const Shape<Int<rows>, Int<columns>> shape;
  const Tensor places = share(make_identity_tensor(shape));
  Tensor values = small_integers<float>(1, places);
  for_each_index(size(values), [&](int i) { values(i) += get<0>(places(i)) == get<1>(places(i)) / 4 ? 9 : 0; });
  const Tensor sums = reduce_rows(Tiling{}, values, 0.0F, Plus{});
  const Tensor largest = reduce_rows(Tiling{}, values, -INFINITY, Max{});
  fill(values, 1);
  scale_rows(Tiling{}, values, sums);
  scale_rows(Tiling{}, values, largest);
  copy(values, share(make_tensor(results, shape)));
}

template <class Tiling>
void expect_row_reductions(Tiling /*tiling*/) {
  Buffer<float> results(rows * columns);
  launch(reduce_tile<Tiling>, {.block = Tiling::thread_count}, results.device());
  results.download();
  for (int row = 0; row < rows; ++row) {
    float sum = 0;
    float largest = -INFINITY;
    for (int column = 0; column < columns; ++column) {
      const float value = small_integer(1, row, column) + (row == column / 4 ? 9 : 0);
      sum += value;
      largest = std::fmax(largest, value);
    }
    for (int column = 0; column < columns; ++column) ASSERT_EQ(results[row + rows * column], sum * largest) << row;
  }
}

TEST(Rows, OfAnAccumulatorThatSpansWarps) { expect_row_reductions(TiledMma<MmaSync<f16>, Layout<Shape<_4, _4>>>{}); }

TEST(Rows, OfACopyAlongThem) {
  expect_row_reductions(make_coalesced_copy<512, 1>(VectorCopy<float>{}, Shape<Int<rows>, Int<columns>>{}));
}

TEST(Rows, OfACopyAcrossThem) {
  expect_row_reductions(make_coalesced_copy<512, 0>(VectorCopy<float>{}, Shape<Int<rows>, Int<columns>>{}));
}

// (A * B') * C', with two repeats along M, so that the accumulator's order is not the operand's.
__global__ void multiply_twice(float* result) {
  const TiledMma<MmaSync<f16>, Layout<Shape<_2, _1>>> mma;
  const auto mine = mma.get_slice(threadIdx.x);
  Tensor first = mma.make_accumulator(Shape<_64, _32>{});
  gemm(mma, small_integers<f16>(1, mine.partition_A(make_identity_tensor(Shape<_64, _16>{}))),
       small_integers<f16>(2, mine.partition_B(make_identity_tensor(Shape<_32, _16>{}))), first);
  Tensor second = mma.make_accumulator(Shape<_64, _8>{});
  gemm(mma, make_operand_A(mma, mma, first),
       small_integers<f16>(3, mine.partition_B(make_identity_tensor(Shape<_8, _32>{}))), second);
  copy(second, mine.partition_C(make_tensor(result, Shape<_64, _8>{})));
}

TEST(Chain, AnAccumulatorIsTheNextOperand) {
  Buffer<float> result(64 * 8);
  launch(multiply_twice, {.block = 64}, result.device());
  result.download();
  for (int i = 0; i < result.size(); ++i) {
    float sum = 0;
    for (int n = 0; n < 32; ++n) {
      for (int k = 0; k < 16; ++k)
        sum += small_integer(1, i % 64, k) * small_integer(2, n, k) * small_integer(3, i / 64, n);
    }
    ASSERT_EQ(result[i], sum) << i;
  }
}

__global__ void powers_of_two(float* numbers) { numbers[threadIdx.x] = ptx::exp2(numbers[threadIdx.x]); }

TEST(Exp2, IsWithinTwoUnitsAndFlushesToZero) {
  Buffer<float> numbers(256);
  numbers.fill_random(1, -125, 125);
  numbers[0] = -INFINITY;
  numbers[1] = -130;
  numbers.upload();
  const std::vector<float> exponents = downloaded(numbers);
  launch(powers_of_two, {.block = 256}, numbers.device());
  numbers.download();
  EXPECT_EQ(numbers[0], 0);
  EXPECT_EQ(numbers[1], 0);
  for (int i = 2; i < 256; ++i) EXPECT_NEAR(numbers[i] / std::exp2(double{exponents[i]}), 1, 0x1p-22);
}

TEST(Grid, CoversATensorOrSaysWhyNot) {
  const dim3 grid = grid_for(make_identity_tensor(make_shape(65, 32, make_shape(3, 5))), Shape<_32, _16>{});
  EXPECT_EQ(std::vector({grid.x, grid.y, grid.z}), std::vector({3U, 2U, 15U}));
  const Tensor wide = make_identity_tensor(make_shape(3, 1 << 20));
  const auto too_wide = [&] { grid_for(wide, Shape<_1, _16>{}); };
  EXPECT_THAT(too_wide, ThrowsMessage<Error>(HasSubstr("3 x 65536 x 1 tiles pass CUDA's limit")));
  const auto ragged = [&] { require_whole_tiles(wide, Shape<_2, _16>{}); };
  EXPECT_THAT(ragged, ThrowsMessage<Error>(HasSubstr("whole tiles of 2 x 16, but the tensor is 3 x 1048576")));
}

}  // namespace
}  // namespace weft::test

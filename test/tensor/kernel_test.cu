// The tensor layer inside kernels, on matrices whose sizes are no multiple of the tiles.
#include <gmock/gmock.h>

#include <atoms/launch.hpp>
#include <support/device.hpp>
#include <tensor/compare.hpp>
#include <tensor/reference.hpp>
#include <tensor/tensor.hpp>

namespace weft::test {
namespace {

using TileShape = Shape<_16, _16>;
using ByColumns = Layout<Shape<_8, _4>>;
using ByRows = Layout<Shape<_4, _8>, Stride<_8, _1>>;
constexpr int threads = 32;

WEFT_DEVICE auto block_coord() { return make_coord(static_cast<int>(blockIdx.x), static_cast<int>(blockIdx.y)); }

// Reads by columns and writes by rows, through a swizzled tile.
template <class From, class To>
__global__ void transpose(From from, To to) {
  __shared__ float memory[16 * 16];
  const Tensor staged = make_tensor(make_smem_ptr(&memory[0]), composition(Swizzle<3, 0, 4>{}, Layout<TileShape>{}));
  const Tensor coords = local_tile(make_identity_tensor(from.shape()), TileShape{}, block_coord());
  const auto move = [&](auto layout, const auto& source, const auto& destination) {
    const auto share = [&](const auto& tile) { return local_partition(tile, layout, threadIdx.x); };
    copy_if(inside(share(coords), from.shape()), share(source), share(destination));
  };
  move(ByColumns{}, local_tile(from, TileShape{}, block_coord()), staged);
  __syncthreads();
  move(ByRows{}, staged, local_tile(to, TileShape{}, block_coord()));
}

TEST(TensorKernel, Transposes) {
  constexpr int rows = 37;
  constexpr int columns = 21;
  constexpr int pitch = columns + 2;
  Buffer<float> source = counting_buffer<float>(rows * columns);
  Buffer<float> result(rows * pitch);
  const Tensor from = make_tensor(make_gmem_ptr(source.device()), make_shape(rows, columns));
  const Tensor to = make_tensor(make_gmem_ptr(result.device()), make_shape(rows, columns), make_stride(pitch, _1{}));
  launch(transpose<std::remove_const_t<decltype(from)>, std::remove_const_t<decltype(to)>>,
         {.grid = {3, 2}, .block = threads}, from, to);

  std::vector<float> expected(rows * pitch);
  for (int i = 0; i < rows * columns; ++i) expected[i % rows * pitch + i / rows] = source[i];
  EXPECT_EQ(downloaded(result), expected);
}

// Each thread multiplies 2 x K by 4 x K in registers. All three matrices are column-major.
__global__ void multiply(const f16* a_data, const f16* b_data, float* c_data, int m, int n, int k) {
  const auto strips = [&](const f16* data, int rows, auto height, int which) {
    const auto tiles = [&](const auto& whole) {
      return local_tile(whole, make_shape(height, _4{}), make_coord(which, _));
    };
    return [=, values = tiles(make_tensor(data, make_shape(rows, k))),
            coords = tiles(make_identity_tensor(make_shape(rows, k)))](int step) {
      Tensor fragment = make_fragment_like(values(_, _, step));
      clear(fragment);
      copy_if(inside(coords(_, _, step), make_shape(rows, k)), values(_, _, step), fragment);
      return fragment;
    };
  };
  const auto place = make_coord(static_cast<int>(threadIdx.x), static_cast<int>(threadIdx.y));
  const auto a = strips(a_data, m, _2{}, get<0>(place));
  const auto b = strips(b_data, n, _4{}, get<1>(place));
  Tensor sums = make_tensor<float>(Shape<_2, _4>{});
  clear(sums);
  for (int step = 0; step < ceil_div(k, 4); ++step) gemm(a(step), b(step), sums);

  const auto shape = make_shape(m, n);
  copy_if(inside(local_tile(make_identity_tensor(shape), sums.shape(), place), shape), sums,
          local_tile(make_tensor(c_data, shape), sums.shape(), place));
}

TEST(TensorKernel, MultipliesFragments) {
  constexpr int m = 13;
  constexpr int n = 10;
  constexpr int k = 23;
  Buffer<f16> a(m * k);
  Buffer<f16> b(n * k);
  Buffer<float> c(m * n);
  a.fill_random(1);
  b.fill_random(2);
  launch(multiply, {.block = {8, 4}}, a.device(), b.device(), c.device(), m, n, k);
  c.download();
  const ReferenceGemm expected(make_tensor(a.host(), make_shape(m, k)),
                               make_tensor(b.host(), make_shape(k, n), make_stride(n, 1)));
  const Comparison result = compare(make_tensor(c.host(), make_shape(m, n)), expected);
  EXPECT_TRUE(result.passed()) << result.describe().text;
}

__global__ void reverse_words(std::uint16_t* data, int ld) {
  const Tensor row = make_tensor(data, Shape<_2, _8>{}, make_stride(ld, _1{}))(threadIdx.x, _);
  Tensor fragment = make_fragment_like(row);
  copy(recast<uint64_t>(row), recast<uint64_t>(fragment));
  for_each_index(_4{}, [&](int i) { recast<uint32_t>(row)(i) = recast<uint32_t>(fragment)(3 - i); });
}

// nvcc is strictest about lambdas written in a function that is no template.
__global__ void double_the_odd(int* data) {
  const Tensor values = make_tensor(data, _4{});
  Tensor doubled = make_fragment_like(values);
  transform(values, doubled, [](int value) { return 2 * value; });
  copy_if([&](int i) { return values(i) % 2 == 1; }, doubled, values);
}

TEST(TensorKernel, AlgorithmsTakeLambdasOnEitherSide) {
  Buffer<int> data = counting_buffer<int>(4);
  transform(make_tensor(data.host(), 4), make_tensor(data.host(), 4), [](int value) { return value + 10; });
  data.upload();
  launch(double_the_odd, {}, data.device());
  EXPECT_THAT(downloaded(data), testing::ElementsAre(22, 12, 26, 14));
}

TEST(TensorKernel, RecastsViewsAndFragments) {
  Buffer<std::uint16_t> data = counting_buffer<std::uint16_t>(20);
  launch(reverse_words, {.block = 2}, data.device(), 12);
  EXPECT_THAT(downloaded(data),
              testing::ElementsAre(7, 8, 5, 6, 3, 4, 1, 2, 9, 10, 11, 12, 19, 20, 17, 18, 15, 16, 13, 14));
}

}  // namespace
}  // namespace weft::test

#include <algorithm>
#include <array>
#include <cmath>
#include <numeric>
#include <support/errors.hpp>
#include <tensor/host_array.hpp>
#include <tensor/tensor.hpp>
#include <vector>

namespace weft::test {
namespace {

using testing::Each;
using testing::ElementsAre;

// Each element is its own offset.
class Numbered : public testing::Test {
 protected:
  Numbered() { std::iota(numbers.begin(), numbers.end(), 0); }
  alignas(16) std::array<int, 512> numbers{};
  int* data = numbers.data();
};
using Views = Numbered;
using Tiles = Numbered;
using Algorithms = Numbered;
using Recast = Numbered;

template <class T>
auto values(const T& tensor) {
  std::vector<ElementOf<T>> result(size(tensor));
  for (int i = 0; i < size(tensor); ++i) result[i] = tensor(i);
  return result;
}

TEST_F(Views, TakeAnyKindOfCoordinate) {
  const Tensor tensor = make_tensor(data, make_shape(make_shape(_2{}, 3), 4), make_stride(make_stride(100, _1{}), 10));
  EXPECT_EQ(size(tensor), 24);
  EXPECT_EQ(tensor(make_coord(1, 2), 3), 132);
  EXPECT_EQ(tensor(5, 3), 132);
  EXPECT_EQ(tensor(23), 132);
  tensor(1, 0) = -1;
  EXPECT_EQ(data[100], -1);
}

TEST_F(Views, AShapeAloneIsColumnMajor) {
  const Tensor tensor = make_tensor(data, make_shape(3, 2));
  EXPECT_EQ(tensor(1, 1), 4);
  EXPECT_EQ(stride<1>(tensor), 3);
}

TEST_F(Views, TakeNegativeAndZeroStrides) {
  EXPECT_THAT(values(make_tensor(data + 9, make_shape(3, 2), make_stride(-2, _0{}))), ElementsAre(9, 7, 5, 9, 7, 5));
}

TEST_F(Views, SliceAtEachUnderscore) {
  const Tensor tensor = make_tensor(data, make_shape(make_shape(_2{}, 3), 4), make_stride(make_stride(100, _1{}), 10));
  EXPECT_THAT(values(tensor(3, _)), ElementsAre(101, 111, 121, 131));
  EXPECT_THAT(values(tensor(make_coord(1, _), 2)), ElementsAre(120, 121, 122));
  EXPECT_EQ(tensor(make_coord(_, 1), _)(1, 3), 131);
  EXPECT_EQ(tensor(_, 1)(5), 112);
}

TEST_F(Views, KeepTheirSwizzleWhenSliced) {
  const Tensor tensor = make_tensor(data, composition(Swizzle<3, 3, 3>{}, Layout<Shape<_8, _8>, Stride<_8, _8>>{}));
  EXPECT_EQ(tensor(_, 1)(7), 72);
  const auto layout = composition(Swizzle<2, 2, 3>{}, Layout<Shape<_12, _32>, Stride<_32, _1>>{});
  const Tensor tile = make_tensor(data, layout);
  for (int row = 0; row < 12; ++row) {
    for (int column = 0; column < 32; ++column) {
      ASSERT_EQ(tile(row, _)(column), layout(row, column));
      ASSERT_EQ(tile(_, column)(row), layout(row, column));
    }
  }
}

TEST(Offsets, PassTwoToThe31) {
  const detail::HostArray<char> untouched((int64_t{1} << 31) + 4);
  const Tensor tensor = make_tensor(untouched.data(), make_shape(536870913, _4{}), make_stride(4, _1{}));
  EXPECT_EQ(&tensor(536870912, 3) - untouched.data(), 2147483651);
  EXPECT_EQ(&local_tile(tensor, Shape<_2, _2>{}, make_coord(268435456, 1))(0, 1) - untouched.data(), 2147483651);
}

TEST_F(Views, FragmentsOwnTheirElements) {
  const Tensor view = make_tensor(data, Shape<_2, _3>{}, make_stride(50, 7));
  Tensor fragment = make_fragment_like(view);
  static_assert(sizeof(fragment.engine) == 6 * sizeof(int));
  copy(view, fragment);
  Tensor other = fragment;
  fill(other(_, 1), -1);
  EXPECT_THAT(values(other), ElementsAre(0, 50, -1, -1, 14, 64));
  EXPECT_THAT(values(fragment), ElementsAre(0, 50, 7, 57, 14, 64));
  static_assert(std::is_same_v<ElementOf<decltype(make_fragment_like<float>(view))>, float>);
}

TEST_F(Tiles, LocalTilePicksOne) {
  const Tensor matrix = make_tensor(data, make_shape(6, 8), make_stride(10, _1{}));
  EXPECT_THAT(values(local_tile(matrix, Shape<_2, _2>{}, make_coord(2, 3))), ElementsAre(46, 56, 47, 57));
  EXPECT_THAT(values(local_tile(matrix, make_shape(2, 2), make_coord(2, 3))), ElementsAre(46, 56, 47, 57));
  EXPECT_THAT(values(local_tile(make_tensor(data, 20), _4{}, 2)), ElementsAre(8, 9, 10, 11));
}

TEST_F(Tiles, LocalTileKeepsUnderscoresAndFurtherModes) {
  const Tensor batch = make_tensor(data, make_shape(6, 7, 3), make_stride(10, _1{}, 100));
  const Tensor row_of_tiles = local_tile(batch, Shape<_2, _2>{}, make_coord(1, _));
  EXPECT_EQ(row_of_tiles.shape(), make_shape(2, 2, 4, 3));
  EXPECT_EQ(row_of_tiles(1, 0, 3, 2), 236);
  EXPECT_THAT(values(local_tile(batch, Shape<_2, _2>{}, make_coord(1, 1, 2))), ElementsAre(222, 232, 223, 233));
}

TEST_F(Tiles, IdentityTensorsCountPastTheEdge) {
  const Tensor tile = local_tile(make_identity_tensor(make_shape(5, 6)), Shape<_4, _4>{}, make_coord(1, 1));
  EXPECT_EQ(tile(0, 0), make_coord(4, 4));
  EXPECT_EQ(tile(3, 2), make_coord(7, 6));
  EXPECT_EQ(make_identity_tensor(make_shape(make_shape(2, 3), 4))(5, 2), make_coord(make_coord(1, 2), 2));
  EXPECT_EQ(make_identity_tensor(9)(7), 7);
}

// Coalescing drops a mode of extent 1, and with it the stride that tells the rows past the edge from row 0.
TEST_F(Tiles, IdentityTensorsCountPastAnExtentOfOne) {
  EXPECT_EQ(local_tile(make_identity_tensor(make_shape(1, 6)), Shape<_4, _4>{}, make_coord(0, 0))(3, 1),
            make_coord(3, 1));
  EXPECT_EQ(local_tile(make_identity_tensor(Shape<_1, _6>{}), Shape<_4, _4>{}, make_coord(0, 0))(3, 1),
            make_coord(3, 1));
}

TEST_F(Tiles, ShiftedMovesTheOrigin) {
  EXPECT_THAT(values(shifted(make_tensor(data, make_shape(2, 2), make_stride(10, 1)), make_coord(3, 4))),
              ElementsAre(34, 44, 35, 45));
  EXPECT_EQ(shifted(make_identity_tensor(make_shape(2, 2)), make_coord(3, 4))(1, 1), make_coord(4, 5));
}

TEST_F(Tiles, LocalPartitionFollowsTheThreadLayout) {
  const Tensor tile = make_tensor(data, Shape<_4, _6>{}, make_stride(10, _1{}));
  EXPECT_THAT(values(local_partition(tile, Layout<Shape<_2, _3>>{}, 1)), ElementsAre(10, 30, 13, 33));
  EXPECT_THAT(values(local_partition(tile, Layout<Shape<_2, _3>, Stride<_3, _1>>{}, 1)), ElementsAre(1, 21, 4, 24));
}

TEST_F(Tiles, PartitionsCoverEachElementOnce) {
  std::vector<int> visits(8 * 12);
  const Tensor tile = make_tensor(visits.data(), make_shape(8, 12));
  using Threads = Layout<Shape<Shape<_2, _2>, _3>, Stride<Stride<_1, _6>, _2>>;
  using ThreadValues = Layout<Shape<Shape<_2, _2>, _2>, Stride<Stride<_2, _4>, _1>>;
  const auto visit = [](const auto& share) { transform(share, share, [](int count) { return count + 1; }); };
  for (int thread = 0; thread < 12; ++thread) visit(local_partition(tile, Threads{}, thread));
  EXPECT_THAT(visits, Each(1));
  for (int thread = 0; thread < 4; ++thread) visit(partition<ThreadValues, Shape<_4, _2>>(tile, thread));
  EXPECT_THAT(visits, Each(2));
}

TEST_F(Tiles, LocalPartitionRefusesToLoseElements) {
  const Tensor tile = make_tensor(data, make_shape(7, 4));
  EXPECT_THAT([&] { local_partition(tile, Layout<Shape<_3, _2>>{}, 0); }, refused_with("tensor_test.cpp", "7", "3"));
}

TEST_F(Algorithms, CopyPairsByIndexAndConverts) {
  std::array<float, 6> transposed{};
  copy(make_tensor(data, 6), make_tensor(transposed.data(), make_shape(2, 3), make_stride(3, 1)));
  EXPECT_THAT(transposed, ElementsAre(0, 2, 4, 1, 3, 5));
  EXPECT_THAT([&] { copy(make_tensor(data, 777), make_tensor(transposed.data(), 6)); }, refused_with("777", "6"));
}

TEST_F(Algorithms, CopyIfTakesAFunctionOrATensor) {
  Tensor fragment = make_tensor<int>(Shape<_2, _2>{});
  fill(fragment, -1);
  const auto shape = make_shape(3, 3);
  const auto corner = [](const auto& tensor) { return local_tile(tensor, Shape<_2, _2>{}, make_coord(0, 1)); };
  copy_if(inside(corner(make_identity_tensor(shape)), shape), corner(make_tensor(data, shape)), fragment);
  EXPECT_THAT(values(fragment), ElementsAre(6, 7, -1, -1));
  const bool wanted[] = {true, false, false, true};
  copy_if(make_tensor(&wanted[0], _4{}), make_tensor(data + 20, _4{}), fragment);
  EXPECT_THAT(values(fragment), ElementsAre(20, 7, -1, 23));
}

TEST_F(Algorithms, AxpbyDoesNotReadYIfBetaIsZero) {
  Tensor y = make_tensor<float>(_3{});
  fill(y, NAN);
  axpby(2.F, make_tensor(data, 3), 0.F, y);
  EXPECT_THAT(values(y), ElementsAre(0, 2, 4));
  axpby(0.5F, make_tensor(data, 3), -1.F, y);
  EXPECT_THAT(values(y), ElementsAre(0, -1.5, -3));
}

TEST_F(Algorithms, ConvertRoundsToNearestEven) {
  Tensor wide = make_tensor<float>(_4{});
  Tensor narrow = make_tensor<bf16>(_4{});
  copy(make_tensor(data + 256, _4{}), wide);
  convert(wide, narrow);
  copy(narrow, wide);
  EXPECT_THAT(values(wide), ElementsAre(256, 256, 258, 260));
}

TEST_F(Algorithms, GemmAccumulates) {
  const Tensor a = make_tensor(data + 1, make_shape(2, 3), make_stride(3, 1));  // (1 2 3; 4 5 6)
  const Tensor b = make_tensor(data + 1, Shape<_2, _3>{});                      // (1 3 5; 2 4 6)
  Tensor c = make_tensor<float>(Shape<_2, _2>{});
  fill(c, 100);
  gemm(a, b, c);
  EXPECT_THAT(values(c), ElementsAre(122, 149, 128, 164));
  EXPECT_THAT([&] { gemm(make_tensor(data, make_shape(2, 777)), b, c); }, refused_with("777", "3"));
}

TEST(Types, VisitTypeCallsOnceWithTheTypeNamed) {
  for (int i = 0; i < type_count; ++i) {
    std::vector<Type> visited;
    visit_type(static_cast<Type>(i), [&]<class T>(std::type_identity<T>) { visited.push_back(type_of<T>); });
    EXPECT_EQ(visited, std::vector{static_cast<Type>(i)});
  }
}

TEST_F(Recast, WidensAndNarrows) {
  const Tensor rows = make_tensor(data, make_shape(2, _4{}), make_stride(6, _1{}));
  const Tensor pairs = recast<int64_t>(rows);
  EXPECT_EQ(pairs.shape(), make_shape(2, 2));
  EXPECT_EQ(static_cast<void*>(&pairs(1, 1)), &rows(1, 2));
  const Tensor halves = recast<std::int16_t>(rows);
  EXPECT_EQ(halves.shape(), make_shape(2, 8));
  EXPECT_EQ(static_cast<void*>(&halves(1, 6)), &rows(1, 3));
}

TEST_F(Recast, KeepsASwizzle) {
  const Tensor tile = make_tensor(data, composition(Swizzle<2, 2, 3>{}, Layout<Shape<_8, _32>, Stride<_32, _1>>{}));
  const Tensor pairs = recast<int64_t>(tile(3, _));
  const Tensor bytes = recast<char>(tile(3, _));
  for (int i = 0; i < 16; ++i) {
    EXPECT_EQ(static_cast<void*>(&pairs(i)), &tile(3, 2 * i));
    EXPECT_EQ(static_cast<void*>(&bytes(8 * i)), &tile(3, 2 * i));
  }
}

TEST_F(Recast, RefusesWhatIsNotWholeAlignedWords) {
  char* const bytes = reinterpret_cast<char*>(data);
  const auto as_words = [](auto tensor) { return [=] { recast<int>(tensor); }; };
  EXPECT_THAT(as_words(make_tensor(bytes + 2, _8{})), refused_with("2 bytes past", "4"));
  EXPECT_THAT(as_words(make_tensor(bytes, make_shape(_4{}, 2), make_stride(_1{}, 777))), refused_with("777"));
  EXPECT_THAT(as_words(make_tensor(bytes, make_layout(6, _1{}))), refused_with("4 contiguous", "runs of 6"));
}

}  // namespace
}  // namespace weft::test

#include <gtest/gtest.h>

#include <cuda/std/mdspan>
#include <layout/print.hpp>
#include <numeric>
#include <tensor/mdspan.hpp>
#include <vector>

namespace weft::test {
namespace {

using cuda::std::dextents;
using cuda::std::dynamic_extent;
using cuda::std::extents;
using cuda::std::mdspan;

class Mdspan : public testing::Test {
 protected:
  Mdspan() { std::iota(numbers.begin(), numbers.end(), 0); }
  std::vector<int> numbers = std::vector<int>(256);
};

TEST_F(Mdspan, StaticExtentsAndStridesStayStatic) {
  const mdspan<int, extents<int, dynamic_extent, 8>> rows(numbers.data(), 5);
  EXPECT_EQ(to_string(make_tensor(rows).layout()), "(5,_8):(_8,_1)");
  const mdspan<const int, extents<size_t, 4, dynamic_extent, 3>, cuda::std::layout_left> columns(numbers.data(), 5);
  EXPECT_EQ(to_string(make_tensor(columns).layout()), "(_4,5,_3):(_1,_4,20)");
}

TEST_F(Mdspan, AStridedViewNamesTheSameElements) {
  const cuda::std::layout_stride::mapping mapping(dextents<int, 2>(3, 4), cuda::std::array{2, 17});
  const mdspan view(numbers.data() + 1, mapping);
  const Tensor tensor = make_tensor(view);
  for (int i = 0; i < 12; ++i) EXPECT_EQ(&tensor(i % 3, i / 3), &view(i % 3, i / 3));
}

TEST_F(Mdspan, TheAlgebraAppliesAndWritesGoThrough) {
  const Tensor matrix = make_tensor(mdspan(numbers.data(), 8, 16));
  const Tensor tile = local_tile(matrix, Shape<_4, _4>{}, make_coord(1, 2));
  EXPECT_EQ(tile(1, 3), 5 * 16 + 11);
  tile(0, 0) = -1;
  EXPECT_EQ(numbers[4 * 16 + 8], -1);
}

TEST_F(Mdspan, AnEmptyViewGivesAnEmptyTensor) { EXPECT_EQ(size(make_tensor(mdspan(numbers.data(), 0, 4))), 0); }

}  // namespace

// Never launched: it shows that the conversion compiles for the device.
__global__ void double_element(mdspan<float, dextents<int, 2>> view) { make_tensor(view)(1, 2) *= 2; }

}  // namespace weft::test

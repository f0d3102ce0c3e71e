// A kernel lowers a layout differently from the host: it divides unsigned, and in 32 bits where it can.
#include <gtest/gtest.h>

#include <atoms/launch.hpp>
#include <layout/analysis.hpp>
#include <layout/print.hpp>
#include <tensor/buffer.hpp>

namespace weft {
namespace {

constexpr int threads = 120;

template <class L>
__global__ void tabulate(L layout, int64_t* offsets) {
  static_assert(is_conflict_free<Layout<Shape<_8, _8>>, matrix_access()>);
  static_assert(!is_conflict_free<Layout<_32, _2>, Access{}>);
  offsets[threadIdx.x] = layout(threadIdx.x);
}

template <class L>
void expect_the_hosts_values(const L& layout) {
  Buffer<int64_t> offsets(threads);
  launch(tabulate<L>, {.block = threads}, layout, offsets.device());
  offsets.download();
  value::Context c;
  for (int i = 0; i < threads; ++i) ASSERT_EQ(offsets[i], value_at(c, to_value(layout), i)) << to_string(layout);
}

TEST(LayoutInKernel, HasTheHostsValues) {
  const auto wide = make_layout(make_shape(5, _3{}, 8), make_stride(1 << 30, Int<-7>{}, 11));
  expect_the_hosts_values(Layout<Shape<_5, Shape<_3, _8>>, Stride<Int<-9>, Stride<_64, _1>>>{});
  expect_the_hosts_values(wide);
  expect_the_hosts_values(zipped_divide(wide, make_shape(_2{}, 3)));
  expect_the_hosts_values(composition(Swizzle<2, 1, 3>{}, make_layout(make_shape(12, 10), LayoutRight{})));
}

__global__ void print_tiles(int rows) { print(zipped_divide(make_layout(make_shape(rows, _8{})), Shape<_4, _2>{})); }

TEST(LayoutInKernel, Prints) {
  testing::internal::CaptureStdout();
  launch(print_tiles, {}, 10);
  cudaDeviceSynchronize();
  EXPECT_EQ(testing::internal::GetCapturedStdout(), "((_4,_2),(3,_4)):((_1,10),(_4,20))");
}

}  // namespace
}  // namespace weft

// The mistakes that only run-time integers reveal. Each exception names the cause, the numbers and the caller's line.
#include <atoms/launch.hpp>
#include <atoms/ldmatrix.hpp>
#include <atoms/mma_sync.hpp>
#include <atoms/shared_layouts.hpp>
#include <atoms/tma.hpp>
#include <string>
#include <tensor/buffer.hpp>

#include "support/errors.hpp"

namespace weft {
namespace {

// For a statement on the same line.
template <class... Parts>
auto refused_at(int line, Parts... parts) {
  return test::refused_with("run_time_errors_test.cu:" + std::to_string(line) + ": ", parts...);
}
#define EXPECT_REFUSED(statement, ...) EXPECT_THAT([&] { (void)(statement); }, refused_at(__LINE__, __VA_ARGS__))

auto matrix(int rows, int columns, int row_stride, int column_stride) {
  return make_layout(make_shape(rows, columns), make_stride(row_stride, column_stride));
}

TEST(RunTimeErrors, Algebra) {
  const auto a = make_layout(make_shape(4, 6, 8), make_stride(2, 3, 5));
  EXPECT_REFUSED(composition(a, make_layout(6, 3)), "6 steps of 3 do not divide an extent of 4");
  EXPECT_REFUSED(composition(matrix(6, 2, 1, 7), matrix(3, 2, 2, 3)), "reach 7 in an extent of 6");
  EXPECT_REFUSED(logical_divide(make_layout(12), matrix(2, 2, 1, 3)), "lose elements: stride 3", "multiple of 2");
  EXPECT_REFUSED(logical_divide(make_layout(12), 0), "of 0 must be at least 1");
  EXPECT_REFUSED(logical_divide(make_layout(12), make_layout(3, -1)), "stride -1 is negative");
  EXPECT_REFUSED(composition(make_layout(12), -3), "extent -3 is negative");
  EXPECT_REFUSED(complement(matrix(4, 2, 1, 3)), "overlaps itself: stride 3", "span 4");
  EXPECT_REFUSED(tile_to_shape(matrix(4, 4, 1, 4), make_shape(8, 10)), "block of 4 does not divide the target 10");
  EXPECT_REFUSED(make_layout(make_shape(4, -2)), "extent -2 is negative");
  EXPECT_REFUSED(make_layout(make_shape(1LL << 40, 1LL << 40, 2)), "overflow: 1099511627776 and 1099511627776");
}

TEST(RunTimeErrors, Copies) {
  alignas(16) float from[1024] = {};
  alignas(16) float to[1024] = {};
  const auto dense = make_tensor(to, Shape<_4, _4>{});
  const auto columns = [&](int ld) { return make_tensor(from, Shape<_4, _4>{}, make_stride(_1{}, ld)); };
  const VectorCopy<float> vector;
  EXPECT_REFUSED(copy(make_tensor(from, make_shape(3, 5)), dense), "has 15 elements", "destination has 16");
  EXPECT_REFUSED(copy(vector, make_tensor(from, matrix(4, 4, 2, 8)), dense), "needs 4 contiguous", "runs of 1");
  EXPECT_REFUSED(copy(vector, columns(129), dense), "16 bytes is misaligned", "4 past");
  EXPECT_NO_THROW(copy(vector, columns(132), dense));
}

TEST(RunTimeErrors, Recast) {
  alignas(16) unsigned char bytes[32] = {};
  EXPECT_REFUSED(recast<uint32_t>(make_tensor(bytes + 15, _8{})), "3 bytes past a multiple of 4");
  EXPECT_REFUSED(recast<uint32_t>(make_tensor(bytes, 6)), "needs 4 contiguous", "runs of 6");
  EXPECT_REFUSED(recast<uint32_t>(make_tensor(bytes, Shape<_4, _2>{}, make_stride(_1{}, 6))), "stride 6", "of 4");
}

TEST(RunTimeErrors, TiledMmaAndLdmatrix) {
  alignas(16) f16 data[1];
  const auto mma = make_tiled_mma(MmaSync<f16>{}, Layout<Shape<_2, _2>>{});
  const auto ragged = make_tensor(data, make_shape(64, 24), make_stride(24, _1{}));
  EXPECT_REFUSED(mma.get_slice(0).partition_C(ragged), "mode 1 has extent 24", "extent 16 does not divide");
  const auto loader = make_tiled_copy_A(Ldmatrix<f16>{}, mma).get_slice(0);
  const auto strided = make_tensor(make_smem_ptr(data), Shape<_32, _16>{}, make_stride(1, 32));
  EXPECT_REFUSED(loader.partition_S(strided), "needs 8 contiguous", "runs of 1");
}

TEST(RunTimeErrors, Tma) {
  Buffer<f16> buffer(128 * 256);
  const auto global = [&](int ld, int step) {
    return make_tensor(make_gmem_ptr(buffer.device()), matrix(128, 64, ld, step));
  };
  const SharedLayout<f16, Major::k, 64, 64> tile;
  EXPECT_REFUSED(make_tma_copy(global(256, 2), tile), "TMA needs mode 1 contiguous", "stride is 2");
  EXPECT_REFUSED(make_tma_copy(global(129, 1), tile), "258", "16");
  EXPECT_NO_THROW(make_tma_copy(global(136, 1), tile));
}

__global__ void do_nothing() {}

TEST(RunTimeErrors, SharedMemory) {
  EXPECT_REFUSED(launch(do_nothing, {.shared_bytes = 300000}), "needs 300000 bytes of shared memory", "allows a block");
}

}  // namespace
}  // namespace weft

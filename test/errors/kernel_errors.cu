// Each case must fail to compile, with one short error. CMakeLists.txt lists the messages.
#include <atoms/cp_async.hpp>
#include <atoms/ldmatrix.hpp>
#include <atoms/mma_sync.hpp>
#include <atoms/shared_layouts.hpp>
#include <atoms/tma.hpp>

using namespace weft;

template <int Rows, int Columns, int RowStride, int ColumnStride = 1>
using Matrix = Layout<Shape<Int<Rows>, Int<Columns>>, Stride<Int<RowStride>, Int<ColumnStride>>>;

__global__ void kernel(f16* data, int n) {
  __shared__ f16 storage[4096];
  [[maybe_unused]] const auto global = make_gmem_ptr(data);
  [[maybe_unused]] const auto shared = make_smem_ptr(storage);
  [[maybe_unused]] const auto mma = make_tiled_mma(MmaSync<f16>{}, Layout<Shape<_2, _2>>{});
  [[maybe_unused]] const auto loader = make_tiled_copy_A(Ldmatrix<f16>{}, mma).get_slice(threadIdx.x);
  [[maybe_unused]] const auto fetcher =
      make_coalesced_copy<32, 1>(CpAsync<f16>{}, Shape<_32, _32>{}).get_slice(threadIdx.x);
  [[maybe_unused]] auto fragment = make_tensor<f16>(Shape<_8, _4>{});
#if defined(TENSOR_SLICE_RANK)
  make_tensor(global, make_shape(n, n))(_, 0, 0);  // fails: TENSOR_SLICE_RANK
#elif defined(COPY_SIZES)
  copy(make_tensor(global, Shape<_8, _3>{}), fragment);  // fails: COPY_SIZES
#elif defined(ATOM_COPY_SIZES)
  copy(VectorCopy<f16>{}, make_tensor(global, Shape<_8, _3>{}), fragment);  // fails: ATOM_COPY_SIZES
#elif defined(VECTOR_STRIDED)
  copy(VectorCopy<f16>{}, make_tensor(global, Matrix<8, 4, 4>{}), fragment);  // fails: VECTOR_STRIDED
#elif defined(VECTOR_MISALIGNED)
  copy(VectorCopy<f16>{}, make_tensor(global, Matrix<8, 4, 1, 129>{}), fragment);  // fails: VECTOR_MISALIGNED
#elif defined(VECTOR_SWIZZLED)
  const auto tile = make_tensor(shared, composition(Swizzle<2, 1, 3>{}, Layout<_32>{}));
  copy(VectorCopy<f16>{}, tile, fragment);  // fails: VECTOR_SWIZZLED
#elif defined(THREADS_MISALIGNED)
  auto share = fetcher.partition_S(make_tensor(global, Matrix<32, 32, 36>{}));  // fails: THREADS_MISALIGNED
#elif defined(LDMATRIX_STRIDED)
  auto share = loader.partition_S(make_tensor(shared, Matrix<32, 16, 1, 32>{}));  // fails: LDMATRIX_STRIDED
#elif defined(LDMATRIX_MISALIGNED)
  auto share = loader.partition_S(make_tensor(shared, Matrix<32, 16, 20>{}));  // fails: LDMATRIX_MISALIGNED
#elif defined(MMA_TILE)
  auto share = mma.get_slice(threadIdx.x).partition_C(make_tensor(global, Shape<_64, _24>{}));  // fails: MMA_TILE
#elif defined(MMA_FRAGMENT)
  auto share = mma.make_accumulator(Shape<Int<48>, _32>{});  // fails: MMA_FRAGMENT
#endif
}

void host([[maybe_unused]] f16* data) {
  using Tile = SharedLayout<f16, Major::k, 64, 64>;
  [[maybe_unused]] const auto global = make_gmem_ptr(data);
#if defined(HOST_COPY_SIZES)
  copy(make_tensor(global, Shape<_8, _3>{}), make_tensor(global, _32{}));  // fails: HOST_COPY_SIZES
#elif defined(HOST_VECTOR_STRIDED)
  const auto strided = make_tensor(global, Matrix<8, 4, 4>{});
  copy(VectorCopy<f16>{}, strided, make_tensor(global, _32{}));  // fails: HOST_VECTOR_STRIDED
#elif defined(BACKWARD_RECAST)
  recast<float>(make_tensor(global, Layout<_8, Int<-1>>{}));  // fails: BACKWARD_RECAST
#elif defined(TMA_STRIDED)
  make_tma_copy(make_tensor(global, Matrix<128, 128, 256, 2>{}), Tile{});  // fails: TMA_STRIDED
#elif defined(TMA_MISALIGNED)
  make_tma_copy(make_tensor(global, Matrix<128, 128, 129>{}), Tile{});  // fails: TMA_MISALIGNED
#elif defined(TMA_SHARED_STRIDED)
  make_tma_copy(make_tensor(global, Matrix<128, 128, 128>{}), Matrix<64, 64, 128, 2>{});  // fails: TMA_SHARED_STRIDED
#elif defined(TMA_SHARED_PADDED)
  make_tma_copy(make_tensor(global, Matrix<128, 128, 128>{}), Matrix<64, 64, 72>{});  // fails: TMA_SHARED_PADDED
#endif
}

// Prints a tiled layout, then multiplies two matrices and verifies the result. Needs only the headers:
//
//   nvcc -std=c++20 -Iinclude -gencode arch=compute_90a,code=sm_90a examples/00_quickstart.cu && ./a.out
#include <cstdio>
#include <gemm/gemm.hpp>
#include <layout/print.hpp>
#include <tensor/buffer.hpp>
#include <tensor/compare.hpp>
#include <tensor/reference.hpp>
#include <tensor/timing.hpp>

using namespace weft;

namespace {

#ifdef WEFT_EMULATED
constexpr bool emulated = true;
#else
constexpr bool emulated = false;
#endif

constexpr int m = emulated ? 200 : 4096;
constexpr int n = emulated ? 264 : 4096;
constexpr int k = emulated ? 136 : 4096;

// A layout maps coordinates to offsets. Dividing it by a tile gives (place in a tile, which tile).
void show_tiles() {
  constexpr Layout<Shape<_4, _8>, Stride<_8, _1>> matrix;
  constexpr Shape<_2, _4> tile;
  std::printf("A row-major 4 x 8 matrix in 2 x 4 tiles:\n");
  print_layout(matrix, tile);
  std::printf("As (place in a tile, which tile), it is %s\n\n", to_string(zipped_divide(matrix, tile)).c_str());
}

template <Config config>
bool multiply_and_verify() {
  Buffer<f16> a(int64_t{m} * k);
  Buffer<f16> b(int64_t{k} * n);
  Buffer<f16> d(int64_t{m} * n);
  a.fill_random(1);
  b.fill_random(2);

  const auto multiply = [&] {
    gemm<config>(row_major(a.device(), m, k), column_major(b.device(), k, n), row_major(d.device(), m, n));
  };
  multiply();
  d.download();

  // Of a large result, the edges and a spread of rows and columns are checked.
  const ReferenceGemm reference(make_tensor(a.host(), make_layout(make_shape(m, k), LayoutRight{})),
                                make_tensor(b.host(), make_layout(make_shape(k, n), LayoutLeft{})));
  const Comparison result =
      compare(make_tensor(d.host(), make_layout(make_shape(m, n), LayoutRight{})), reference, 1 << 16);
  std::printf("%s: %s\n", result.passed() ? "Verified" : "WRONG", result.describe().text);
  if (result.passed() && !emulated)
    std::printf("%.0f TFLOP/s\n", 2e-12 * m * n * k / time_in_turns(multiply).seconds[0]);
  return result.passed();
}

}  // namespace

int main() try {
  show_tiles();
  cudaDeviceProp device{};
  check_cuda(cudaGetDeviceProperties(&device, 0), "find a GPU");
  const bool hopper = device.major == 9;
  std::printf("D = A * B in f16, %d x %d x %d, with %s, on %s\n", m, n, k, hopper ? "TMA and wgmma" : "mma.sync",
              emulated ? "the CPU emulator (a small problem, not timed)" : device.name);
  const bool passed =
      hopper ? multiply_and_verify<Config{}>() : multiply_and_verify<Config{.mainloop = Mainloop::multistage}>();
  return passed ? 0 : 1;
} catch (const Error& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 1;
}

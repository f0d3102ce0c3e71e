// What the emulator has no graphs, or no time, for.
#include <support/graph.hpp>

#include "conv_case.hpp"

namespace weft::test {
namespace {

TEST(Conv, AGraphGivesTheSameBitsEachTime) {
  const Stream stream;
  for (const ConvKind kind : conv_kinds) {
    for (const int c : {3, 64}) {
      ConvRun run({.conv = {8, 28, c, 64, 3, 2, 1}, .kind = kind});
      const Graph graph(run, stream);
      const auto replay = [&](int times) {
        for (int i = 0; i < times; ++i) graph.replay(stream);
        check_cuda(cudaStreamSynchronize(stream), "finish the graph");
      };
      replay(1);
      EXPECT_TRUE(run.verify());
      run.a.fill_random(1);  // whose sums depend on their order
      run.upload();
      replay(1);
      run.d.download();
      replay(100);
      EXPECT_TRUE(run.d.device_matches_host());
    }
  }
}

// x has more than 2^31 elements. Only its last image is not zero.
TEST(Conv, OffsetsDoNotWrap) {
  constexpr int images = 8200;
  ConvRun last({.conv = {1, 64, 64, 8, 3, 4, 1}});
  const Convolution conv = {images, 64, 64, 8, 3, 4, 1};
  const size_t x_bytes = last.a.view().rows * 64 * sizeof(bf16), y_bytes = last.d.view().rows * 8 * sizeof(bf16);
  void* memory = nullptr;
  if (cudaMalloc(&memory, images * (x_bytes + y_bytes)) != cudaSuccess) {
    cudaGetLastError();
    GTEST_SKIP() << "needs 4.4 GB";
  }
  char* const x = static_cast<char*>(memory);
  char* const y = x + images * x_bytes;
  check_cuda(cudaMemset(x, 0, images * x_bytes), "clear x");
  check_cuda(cudaMemcpy(y - x_bytes, last.a.view().data, x_bytes, cudaMemcpyDefault), "copy an image");
  for (const char* const kernel : {static_cast<const char*>(nullptr), "multistage_128x64x32"}) {
    check_cuda(cudaMemset(y, 0xff, images * y_bytes), "fill y");
    conv_forward(conv, conv.x(reinterpret_cast<bf16*>(x)), last.b.view(), conv.y(reinterpret_cast<bf16*>(y)),
                 {.kernel = kernel});
    check_cuda(
        cudaMemcpy(const_cast<void*>(last.d.view().data), y + (images - 1) * y_bytes, y_bytes, cudaMemcpyDefault),
        "copy an image");
    EXPECT_TRUE(last.verify());
  }
  cudaFree(x);
}

}  // namespace
}  // namespace weft::test

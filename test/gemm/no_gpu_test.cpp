#include <cstdlib>
#include <gemm/library.hpp>
#include <support/errors.hpp>
#include <tensor/buffer.hpp>

namespace weft::test {
namespace {

class NoGpu : public testing::Test {
 protected:
  NoGpu() { setenv("CUDA_VISIBLE_DEVICES", "", 1); }
};

TEST_F(NoGpu, GemmSaysSoAndLeavesDUntouched) {
  const float a = 2;
  const float b = 3;
  float d = 5;
  EXPECT_THAT([&] { gemm(row_major(&a, 1, 1), row_major(&b, 1, 1), row_major(&d, 1, 1)); }, refused_with("GPU"));
  EXPECT_EQ(d, 5);
}

TEST_F(NoGpu, BufferSaysSo) {
  EXPECT_FALSE(gpu_available());
  EXPECT_THAT([] { Buffer<float>(1); }, refused_with("no_gpu_test.cpp", "no usable GPU"));
}

TEST_F(NoGpu, KernelsCanStillBeListed) {
  ASSERT_GT(gemm_kernel_count(), 0);
  EXPECT_STRNE(gemm_kernel(0).name, "");
}

}  // namespace
}  // namespace weft::test

// main() of the GPU tests: CTest reports them as skipped where there is no GPU.
#include <cuda_runtime_api.h>
#include <gtest/gtest.h>

#include <cstdio>

int main(int argc, char** argv) {
  constexpr int skipped = 77;
  testing::InitGoogleTest(&argc, argv);
  int devices = 0;
  const cudaError_t status = cudaGetDeviceCount(&devices);
  if (devices == 0 && !GTEST_FLAG_GET(list_tests)) {
    std::printf("Skipped: no GPU (%s)\n", cudaGetErrorString(status));
    return skipped;
  }
  return RUN_ALL_TESTS();
}

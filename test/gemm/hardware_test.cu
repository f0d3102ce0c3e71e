// What only a real GPU has: graphs, other work on the chip, several devices, and memory that runs out.
#include <memory>

#include <support/graph.hpp>

#include "harness.hpp"

namespace weft::test {
namespace {

// Plain, split, skinny, repacked, and prepared in each other way.
const Case paths[] = {{.m = 1024, .n = 1024, .k = 256},
                      {.m = 128, .n = 128, .k = 16384},
                      {.m = 16, .n = 2560, .k = 2048},
                      {.m = 1031, .n = 1033, .k = 1035},
                      {.m = 1024, .n = 1024, .k = 512, .input = Type::f32},
                      {.m = 1024, .n = 1024, .k = 512, .input = Type::f32, .precision = Precision::fast},
                      {.m = 1024, .n = 1024, .k = 512, .input = Type::s4, .output = Type::s32}};

TEST(Graphs, ReplayAHundredTimes) {
  const Stream stream;
  for (const Case& test : paths) {
    Problem problem(test);
    const Graph graph(problem, stream);
    EXPECT_TRUE(problem.d.device_matches_host()) << "capturing must not run anything";
    for (int replay = 0; replay < 99; ++replay) graph.replay(stream);
    problem.a.fill_random(99);
    problem.upload();
    graph.replay(stream);
    EXPECT_TRUE(problem.verify());
  }
}

TEST(Graphs, RunSideBySideAndOutliveEachOther) {
  const Stream stream;
  const Stream other_stream;
  for (Case test : paths) {
    Problem first(test);
    test.seed = 2;
    Problem second(test);
    auto first_graph = std::make_unique<Graph>(first, stream);
    const Graph second_graph(second, stream);
    // A graph is not tied to the stream that captured it, so it cannot share that stream's workspace.
    test.seed = 3;
    Problem third(test);
    third.options.stream = stream;
    for (int replay = 0; replay < 20; ++replay) {
      first_graph->replay(other_stream);
      second_graph.replay(stream);
      third.launch();
    }
    EXPECT_TRUE(first.verify());
    EXPECT_TRUE(third.verify());
    first_graph.reset();
    second.upload();
    second_graph.replay(stream);
    EXPECT_TRUE(second.verify());
  }
}

struct Signals {
  int release;
  int gave_up;
};

__global__ void hold_until_released(volatile Signals* signals) {
  constexpr long long patience = 2'000'000'000;  // clocks, so that a failure is not a hang
  const long long start = clock64();
  while (signals->release == 0) {
    if (clock64() - start < patience) continue;
    signals->gave_up = 1;
    return;
  }
}

// Takes all the shared memory of half the SMs, until released.
class Hog {
 public:
  explicit Hog(cudaStream_t stream) {
    cudaDeviceProp device{};
    check_cuda(cudaGetDeviceProperties(&device, 0), "read the GPU's properties");
    const auto shared_bytes = static_cast<int>(device.sharedMemPerBlockOptin);
    check_cuda(cudaFuncSetAttribute(hold_until_released, cudaFuncAttributeMaxDynamicSharedMemorySize, shared_bytes),
               "ask for shared memory");
    check_cuda(cudaMallocHost(&signals_, sizeof(Signals)), "allocate the signals");
    *signals_ = {};
    cudaLaunchConfig_t config{};
    config.gridDim = device.multiProcessorCount / 2;
    config.blockDim = 1;
    config.dynamicSmemBytes = shared_bytes;
    config.stream = stream;
    check_cuda(cudaLaunchKernelEx(&config, hold_until_released, signals_), "launch the hog");
  }
  Hog(const Hog&) = delete;
  Hog& operator=(const Hog&) = delete;
  ~Hog() {
    static_cast<volatile Signals*>(signals_)->release = 1;
    cudaDeviceSynchronize();
    EXPECT_EQ(signals_->gave_up, 0) << "the call waited for another kernel to end";
    cudaFreeHost(signals_);
  }

 private:
  Signals* signals_ = nullptr;
};

// The first call loads a kernel, and CUDA waits for the whole device to do that.
void warm_up(Problem& problem, cudaStream_t stream) {
  problem.options.stream = stream;
  problem.launch();
  problem.upload();
}

TEST(OtherWork, ACallReturnsBeforeItsStreamIsFree) {
  const Stream stream;
  for (const Case& test : paths) {
    SCOPED_TRACE(test);
    Problem problem(test);
    warm_up(problem, stream);
    {
      const Hog hog(stream);
      problem.launch();
      EXPECT_EQ(cudaStreamQuery(stream), cudaErrorNotReady);
    }
    EXPECT_TRUE(problem.verify());
  }
}

TEST(OtherWork, NoKernelNeedsAllItsBlocksResident) {
  const Stream stream;
  const Stream hogs_stream;
  std::vector<Case> tests(std::begin(paths), std::end(paths));
  tests.push_back({.m = 2176, .n = 2176, .k = 1024, .beta = 1});
  tests.push_back({.m = 768, .n = 768, .k = 4096, .beta = 1});
  for (const Case& test : tests) {
    SCOPED_TRACE(test);
    Problem problem(test);
    warm_up(problem, stream);
    {
      const Hog hog(hogs_stream);
      problem.launch();
      EXPECT_EQ(cudaStreamSynchronize(stream), cudaSuccess);
    }
    EXPECT_TRUE(problem.verify());
  }
}

TEST(Devices, EachHasItsOwnState) {
  int devices = 0;
  check_cuda(cudaGetDeviceCount(&devices), "count the GPUs");
  if (devices < 2) GTEST_SKIP() << "needs two GPUs";
  for (const int device : {0, 1, 0}) {
    check_cuda(cudaSetDevice(device), "select a GPU");
    for (const Case& test : paths) EXPECT_TRUE(computes(test)) << "on GPU " << device;
  }
}

[[noreturn]] void compute_with_memory_nearly_full(Type type) {
  constexpr size_t left_free = size_t{24} << 20;  // room for the kernels' code, not for repacked operands
  Problem problem({.m = 3001, .n = 3003, .k = 3005, .input = type});
  size_t free = 0;
  size_t total = 0;
  void* ballast = nullptr;
  check_cuda(cudaMemGetInfo(&free, &total), "read the free memory");
  check_cuda(cudaMalloc(&ballast, free - left_free), "fill the memory");
  problem.launch();
  const testing::AssertionResult result = problem.verify();
  std::fputs(result.message(), stderr);
  std::_Exit(result ? 0 : 1);
}

// In a new process, whose library holds no memory from earlier calls.
TEST(Workspace, NoneIsNeededWhenMemoryIsFull) {
  GTEST_FLAG_SET(death_test_style, "threadsafe");
  for (const Type type : {Type::bf16, Type::f32}) {
    EXPECT_EXIT(compute_with_memory_nearly_full(type), testing::ExitedWithCode(0), "");
  }
}

}  // namespace
}  // namespace weft::test

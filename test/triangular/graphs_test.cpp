// The emulator has no graphs.
#include "triangular_problem.hpp"

namespace weft::test::triangular {
namespace {

// A graph's calls share one buffer, in which a copy of A must keep clear of the inner GEMM's workspace.
TEST(Triangular, GraphsReplayTheSameBits) {
  const Stream stream;
  for (const Call call : {Call::syrk, Call::syr2k, Call::symm, Call::trmm}) {
    TriangularProblem problem({call}, {.m = 600, .n = 700, .k = 800, .input = Type::f32});
    ASSERT_TRUE(problem.computes());
    problem.options.stream = stream;
    cudaGraph_t graph = nullptr;
    cudaGraphExec_t executable = nullptr;
    check_cuda(cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal), "start capturing");
    problem.launch();
    check_cuda(cudaStreamEndCapture(stream, &graph), "capture the call");
    check_cuda(cudaGraphInstantiate(&executable, graph, 0), "instantiate the graph");
    const cf64 last = problem.d.element(599, 599);
    problem.d.set(599, 599, NAN);
    problem.d.upload();
    problem.d.set(599, 599, last);
    for (int replay = 0; replay < 100; ++replay) check_cuda(cudaGraphLaunch(executable, stream), "launch the graph");
    EXPECT_TRUE(problem.d.device_matches_host());
    cudaGraphExecDestroy(executable);
    cudaGraphDestroy(graph);
  }
}

}  // namespace
}  // namespace weft::test::triangular

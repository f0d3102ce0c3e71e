// The emulator has no graphs.
#include "ragged_problem.hpp"

namespace weft::test::grouped {
namespace {

TEST(Grouped, AGraphReplaysWithNewRouting) {
  const Stream stream;
  for (const Ragged side : {Ragged::m, Ragged::k}) {
    for (const Case& test : paths(500, 256, 500)) {
      RaggedProblem problem(side, {100, 200, 500}, test);
      problem.options.stream = stream;
      cudaGraph_t graph = nullptr;
      cudaGraphExec_t executable = nullptr;
      check_cuda(cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal), "start capturing");
      problem.launch();
      check_cuda(cudaStreamEndCapture(stream, &graph), "capture the call");
      check_cuda(cudaGraphInstantiate(&executable, graph, 0), "instantiate the graph");
      problem.route({0, 333, 401});
      check_cuda(cudaGraphLaunch(executable, stream), "launch the graph");
      EXPECT_TRUE(problem.verify());
      for (int replay = 0; replay < 100; ++replay) check_cuda(cudaGraphLaunch(executable, stream), "launch the graph");
      EXPECT_TRUE(problem.d.device_matches_host());
      cudaGraphExecDestroy(executable);
      cudaGraphDestroy(graph);
    }
  }
}

}  // namespace
}  // namespace weft::test::grouped

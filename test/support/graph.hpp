// For tests on the GPU; the emulator has no graphs.
#pragma once

#include <tensor/cuda_status.hpp>

namespace weft::test {

// What call.launch() does on a stream, captured.
class Graph {
 public:
  template <class Call>
  Graph(Call& call, cudaStream_t stream) {
    call.options.stream = stream;
    cudaGraph_t graph = nullptr;
    check_cuda(cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal), "start capturing");
    call.launch();
    check_cuda(cudaStreamEndCapture(stream, &graph), "capture the call");
    check_cuda(cudaGraphInstantiate(&executable_, graph, 0), "instantiate the graph");
    cudaGraphDestroy(graph);
  }
  Graph(const Graph&) = delete;
  Graph& operator=(const Graph&) = delete;
  ~Graph() { cudaGraphExecDestroy(executable_); }

  void replay(cudaStream_t stream) const { check_cuda(cudaGraphLaunch(executable_, stream), "launch the graph"); }

 private:
  cudaGraphExec_t executable_ = nullptr;
};

}  // namespace weft::test

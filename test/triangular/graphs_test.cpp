// The emulator has no graphs.
#include <support/graph.hpp>

#include "triangular_problem.hpp"

namespace weft::test::triangular {
namespace {

// A graph's calls share one buffer, in which a copy of A must keep clear of the inner GEMM's workspace.
TEST(Triangular, GraphsReplayTheSameBits) {
  const Stream stream;
  for (const Call call : {Call::syrk, Call::syr2k, Call::symm, Call::trmm}) {
    TriangularProblem problem({call}, {.m = 600, .n = 700, .k = 800, .input = Type::f32});
    ASSERT_TRUE(problem.computes());
    const Graph graph(problem, stream);
    const cf64 last = problem.d.element(599, 599);
    problem.d.set(599, 599, NAN);
    problem.d.upload();
    problem.d.set(599, 599, last);
    for (int replay = 0; replay < 100; ++replay) graph.replay(stream);
    EXPECT_TRUE(problem.d.device_matches_host());
  }
}

}  // namespace
}  // namespace weft::test::triangular

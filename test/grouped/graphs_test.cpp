// The emulator has no graphs.
#include <support/graph.hpp>

#include "ragged_problem.hpp"

namespace weft::test::grouped {
namespace {

TEST(Grouped, AGraphReplaysWithNewRouting) {
  const Stream stream;
  for (const Ragged side : {Ragged::m, Ragged::k}) {
    for (const Case& test : paths(500, 256, 500)) {
      RaggedProblem problem(side, {100, 200, 500}, test);
      const Graph graph(problem, stream);
      problem.route({0, 333, 401});
      graph.replay(stream);
      EXPECT_TRUE(problem.verify());
      for (int replay = 0; replay < 100; ++replay) graph.replay(stream);
      EXPECT_TRUE(problem.d.device_matches_host());
    }
  }
}

}  // namespace
}  // namespace weft::test::grouped

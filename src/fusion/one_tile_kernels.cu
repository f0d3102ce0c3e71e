#include <gemm/kernel_sum.hpp>

#include "launch.hpp"

namespace weft::library {

void launch_fused_one_tile(const Problem& problem, const Choice& choice, const StandardFusion& fusion,
                           const LaunchContext& context) {
  launch_among(OneTileFused{}, problem, choice, fusion, context);
}

void launch_fused_sum(const Problem& problem, const AnyMatrix& pieces, int count, const StandardFusion& fusion,
                      const LaunchContext& context) {
  const FusedCall<StandardProgram> call({fusion.activation}, problem, fusion.operands, fusion.gated);
  using Few = SumKernel<void, 1, float, FusedWriter<StandardProgram>>;
  using Many = SumKernel<void, 8, float, FusedWriter<StandardProgram>>;
  (count > 16 ? Many::launch_into : Few::launch_into)(call.fusion, problem, pieces, count, context);
}

}  // namespace weft::library

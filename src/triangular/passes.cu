// The triangular kernels without a Config.
#include <gemm/triangular_fma.hpp>
#include <gemm/triangular_passes.hpp>

#include "kernels.hpp"

namespace weft::library {
namespace {

template <template <class> class Kernel>
auto launcher_for(Type type) {
  switch (without_tf32(type)) {
    case Type::f16: return Kernel<f16>::launch;
    case Type::bf16: return Kernel<bf16>::launch;
    case Type::f32: return Kernel<float>::launch;
    case Type::f64: return Kernel<double>::launch;
    case Type::cf32: return Kernel<cf32>::launch;
    default: return Kernel<cf64>::launch;
  }
}

}  // namespace

void launch_expansions(std::span<const Expansion> expansions, const LaunchContext& context) {
  launcher_for<ExpandKernel>(expansions.front().from.type)(expansions, context);
}

void launch_band(const Problem& problem, const Structure& structure, const BandOfSums& band,
                 const LaunchContext& context) {
  launcher_for<BandKernel>(problem.a.type)(problem, structure, band, context);
}

void launch_fma(const Problem& problem, const Structure& structure, FmaJob job, int most_blocks,
                const LaunchContext& context) {
  launcher_for<TriangularFmaKernel>(problem.a.type)(problem, structure, job, most_blocks, context);
}

}  // namespace weft::library

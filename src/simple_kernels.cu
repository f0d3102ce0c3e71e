// The kernels that have no Config.
#include <gemm/kernel_repack.hpp>
#include <gemm/kernel_sum.hpp>
#include <gemm/kernel_tiny.hpp>

#include "kernels.hpp"

namespace weft::library {

template <int Groups>
using Sum = SumKernel<OneOf<OfType<bf16>, OfType<f16>, OfType<float>>, Groups>;

void launch_tiny(const Problem& problem, const Dealing& dealing, const LaunchContext& context) {
  switch (problem.a.type) {
    case Type::f16: return TinyKernel<f16, OneOf<OfType<f16>, OfType<float>>>::launch(problem, dealing, context);
    case Type::bf16: return TinyKernel<bf16, OneOf<OfType<bf16>, OfType<float>>>::launch(problem, dealing, context);
    case Type::f32: return TinyKernel<float, OneOf<OfType<float>>>::launch(problem, dealing, context);
    default: return;
  }
}

void launch_repack(const Problem& problem, const AnyMatrix& packed_a, const AnyMatrix& packed_b,
                   const LaunchContext& context) {
  using Repack = RepackKernel<std::uint16_t>;
  Repack::launch({{Repack::Job::of(problem.a, packed_a), Repack::Job::of(problem.b, packed_b)}}, context);
}

void launch_sum(const Problem& problem, const AnyMatrix& pieces, int count, const LaunchContext& context) {
  (count > 16 ? Sum<8>::launch : Sum<1>::launch)(problem, pieces, count, context);
}

const void* any_entry() { return reinterpret_cast<const void*>(gemm_entry<Sum<1>>); }

}  // namespace weft::library

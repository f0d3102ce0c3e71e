// The kernels without a Config that serve f16, bf16 and f32.
#include <gemm/kernel_repack.hpp>
#include <gemm/kernel_sum.hpp>
#include <gemm/kernel_tiny.hpp>

#include "formats.hpp"
#include "kernels.hpp"

namespace weft::library {

template <int Groups>
using Sum = SumKernel<HalfOutputs, Groups>;

void launch_tiny(const Problem& problem, const Dealing& dealing, const LaunchContext& context) {
  (problem.a.type == Type::f16    ? TinyKernel<f16, AnyOf<f16, float>>::launch
   : problem.a.type == Type::bf16 ? TinyKernel<bf16, AnyOf<bf16, float>>::launch
                                  : TinyKernel<float, AnyOf<float>>::launch)(problem, dealing, context);
}

void launch_repack(const Problem& prepared, const Preparation& which, const LaunchContext& context) {
  RepackKernel<std::uint16_t>::launch(prepared, which, context);
}

void launch_float_sum(const Problem& problem, const AnyMatrix& pieces, int count, const LaunchContext& context) {
  (count > 16 ? Sum<8>::launch : Sum<1>::launch)(problem, pieces, count, context);
}

const void* any_entry() { return reinterpret_cast<const void*>(gemm_entry<Sum<1>>); }

}  // namespace weft::library

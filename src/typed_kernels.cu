// The kernels without a Config that serve the types beyond 16 bits and plain f32.
#include <gemm/kernel_general.hpp>
#include <gemm/kernel_prepare.hpp>
#include <gemm/kernel_sum.hpp>

#include "formats.hpp"
#include "kernels.hpp"

namespace weft::library {

void launch_general(const Problem& problem, const Dealing& dealing, const LaunchContext& context) {
  const Type input = problem.a.type;
  (is_fp8(input)         ? GeneralKernel<u8, Fp8Outputs>::launch
   : is_integer(input)   ? GeneralKernel<u8, IntegerOutputs>::launch
   : input == Type::cf32 ? GeneralKernel<float, AnyOf<cf32>>::launch
                         : GeneralKernel<double, DoubleOutputs>::launch)(problem, dealing, context);
}

Problem prepare(const Problem& problem, Math math, const Preparation& which, char* workspace,
                const LaunchContext& context) {
  const Problem prepared = prepared_problem(problem, math, which, workspace);
  if (!which.a && !which.b) return prepared;
  (math == Math::half     ? launch_repack
   : math == Math::bf16x3 ? launch_prepare<Math::bf16x3, true>
   : math == Math::f16x2  ? PrepareKernelFor<Math::f16x2>::launch
   : math == Math::f64    ? PrepareKernelFor<Math::f64>::launch
   : bits_of(math) == 32  ? PrepareKernelFor<Math::fma>::launch
                          : launch_prepare<Math::int8>)(prepared, which, context);
  return prepared;
}

void launch_sum(const Problem& problem, const AnyMatrix& pieces, int count, const LaunchContext& context) {
  const Type output = problem.d.type;
  (output <= Type::f32  ? launch_float_sum
   : is_integer(output) ? SumKernel<IntegerOutputs, 1, s32>::launch
   : output == Type::f64 || output == Type::cf64
       ? SumKernel<DoubleOutputs, 1, double>::launch
       : SumKernel<AnyOf<cf32, e4m3, e5m2>, 1>::launch)(problem, pieces, count, context);
}

}  // namespace weft::library

// The thin kernel for each input type and number of rows.
#include <gemm/kernel_thin.hpp>

#include "../kernels.hpp"

namespace weft::library {
namespace {

template <class T, class... Outputs>
void launch_for(const Problem& problem, const Dealing& dealing, const LaunchContext& context) {
  using Types = OneOf<OfType<T>, OfType<Outputs>...>;
  switch (thin::rows(problem.m, type_of<T>)) {
    case 1: return ThinKernel<T, Types, 1>::launch(problem, dealing, context);
    case 2: return ThinKernel<T, Types, 2>::launch(problem, dealing, context);
    case 4: return ThinKernel<T, Types, 4>::launch(problem, dealing, context);
    default: return ThinKernel<T, Types, thin::most_rows(type_of<T>)>::launch(problem, dealing, context);
  }
}

}  // namespace

void launch_thin(const Problem& problem, const Dealing& dealing, const LaunchContext& context) {
  (problem.a.type == Type::f16 ? launch_for<f16, float>
   : problem.a.type == Type::bf16
       ? launch_for<bf16, float>
       : launch_for<float>)(problem.m <= problem.n ? problem : problem.swapped(), dealing, context);
}

}  // namespace weft::library

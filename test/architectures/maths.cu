#include <cuda_fp8.h>

#include <gemm/gemm.hpp>

#include "families.hpp"

namespace weft::test {
namespace {

using KMajor = OneOf<OfMajor<Major::k>>;

// Small, to compile quickly.
constexpr Config small(Math math, int depth, Precision precision = Precision::standard) {
  return with_defaults({.mainloop = Mainloop::multistage,
                        .tile = {32, 32, depth},
                        .stages = 3,
                        .warps = {2, 1},
                        .precision = precision,
                        .math = math});
}

// The kernel alone, since the operands need no preparing.
template <Math math, int Depth, class TA, class TB, class TD>
void launch_kernel(Problem problem) {
  problem.a.type = type_of<TA>;  // a tf32 is checked as a float
  problem.b.type = type_of<TB>;
  constexpr Config config = small(math, Depth);
  using Kernel = KernelFor<config, Formats<OneOf<OfTypes<TA, TB>>, KMajor, KMajor>, OneOf<OfType<TD>>>;
  launch_gemm<config, Kernel>(problem, {}, {});
}

template <Precision precision>
void split_and_launch(const AnyMatrix& a, const AnyMatrix& b, const AnyMatrix& d, const GemmOptions& options) {
  gemm<small(math_for(Type::f32, precision), 32, precision)>(
      Matrix<float, Order::row>(a.data, a.rows, a.columns, a.ld),
      Matrix<float, Order::column>(b.data, b.rows, b.columns, b.ld),
      Matrix<float, Order::row>(d.data, d.rows, d.columns, d.ld), options);
}

}  // namespace

void multistage(const AnyMatrix& a, const AnyMatrix& b, const AnyMatrix& d, const GemmOptions& options) {
  const Problem problem = make_problem(a, b, d, options);
  switch (math_for(a.type, options.precision)) {
    case Math::fp8: return launch_kernel<Math::fp8, 64, e4m3, e5m2, float>(problem);
    case Math::fp8_fast: return launch_kernel<Math::fp8_fast, 64, e4m3, e5m2, float>(problem);
    case Math::int8: return launch_kernel<Math::int8, 64, u8, s8, s32>(problem);
    case Math::int4: return launch_kernel<Math::int4, 128, s4, u4, s32>(problem);
    case Math::tf32: return launch_kernel<Math::tf32, 16, tf32, tf32, float>(problem);
    case Math::bf16x3: return split_and_launch<Precision::standard>(a, b, d, options);
    case Math::f16x2: return split_and_launch<Precision::fast>(a, b, d, options);
    case Math::fma: return launch_kernel<Math::fma, 8, float, float, float>(problem);
    case Math::f64: return launch_kernel<Math::f64, 16, double, double, double>(problem);
    case Math::half: throw Error("f16 and bf16 are among the families");
  }
}

}  // namespace weft::test

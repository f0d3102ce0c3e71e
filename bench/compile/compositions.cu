// 150 distinct compositions of nested static layouts, each evaluated at a run-time index in one kernel.
#include <layout/layout.hpp>

using namespace weft;

template <int I>
__device__ auto offset(int index) {
  constexpr int p = 2 + I % 5, q = 2 + I / 5 % 6, r = 2 + I / 30;
  using A = Layout<Shape<Shape<Int<2 * p>, _3>, Shape<Int<2 * q>, Int<r>>>,
                   Stride<Stride<Int<3 + I>, _1>, Stride<Int<5000 + I>, _7>>>;
  using B = Layout<Shape<Shape<_2, Int<3 * p>>, Shape<Int<q * r>, _2>>,
                   Stride<Stride<_1, _2>, Stride<Int<12 * p>, Int<6 * p>>>>;
  return composition(A{}, B{})(index);
}

template <int... I>
__device__ auto sum_of_offsets(int index, std::integer_sequence<int, I...>) {
  return (offset<I>(index) + ...);
}

__global__ void kernel(int* out) {
  out[threadIdx.x] = sum_of_offsets(threadIdx.x, std::make_integer_sequence<int, 150>{});
}

// The kernel of rungs 1 and 2: a thread computes one element of D, straight from global memory.
#pragma once

#include <atoms/grid.hpp>
#include <tensor/tensor.hpp>

namespace weft::ladder {

// On every rung A is (M,K), B is (N,K) and D is (M,N).
template <class Rung, class A, class B, class D>
__global__ void direct(A a, B b, D d) {
  const Tensor places = block_tile(make_identity_tensor(d.shape()), typename Rung::Tile{});
  const auto [m, n] = local_partition(places, typename Rung::Threads{}, static_cast<int>(threadIdx.x))(0);
  float sum = 0;
  for (int k = 0; k < size<1>(a); ++k) sum += a(m, k) * b(n, k);
  d(m, n) = sum;
}

template <class Rung, class A, class B, class D>
void launch_direct(const A& a, const B& b, const D& d) {
  require_whole_tiles(d, typename Rung::Tile{});
  launch(direct<Rung, A, B, D>, {.grid = grid_for(d, typename Rung::Tile{}), .block = 1024}, a, b, d);
}

}  // namespace weft::ladder

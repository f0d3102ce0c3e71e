// K cut through the workspace, for kernels that write D in either order.
#pragma once

#include "kernels.hpp"

namespace weft::library {

// multiply(product, pieces) launches the kernel. scratch(bytes) gives memory for the pieces' sums, or null: then K is
// not cut.
template <class Scratch, class Multiply>
void multiply_in_pieces(const Problem& problem, Math math, int pieces, const LaunchContext& context, Scratch scratch,
                        Multiply multiply) {
  const bool by_rows = problem.d.order == Order::row;
  AnyMatrix sums = pieces_of(by_rows ? problem : problem.swapped(), math, pieces, nullptr);
  if (pieces > 1) sums.data = scratch(packed_bytes(sums));
  if (sums.data == nullptr) return multiply(problem, 1);
  Problem product = problem;
  product.c = product.d = by_rows ? sums : sums.transposed();
  product.alpha = 1;
  product.beta = 0;
  multiply(product, pieces);
  launch_sum(problem, product.d, pieces, context);
}

}  // namespace weft::library

#include "../../examples/transpose.hpp"

using namespace weft;

void transpose(const bf16* from, bf16* to, int rows, int columns) {
  const auto shape = make_shape(rows, columns);
  examples::transpose(make_tensor(make_gmem_ptr(from), make_layout(shape, LayoutRight{})),
                      make_tensor(make_gmem_ptr(to), make_layout(shape, LayoutLeft{})));
}

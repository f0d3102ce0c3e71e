// Stored weights, as weft.QuantisedWeights and weft.SparseMatrix hold them.
#pragma once

#include <gemm/quantised.hpp>
#include <gemm/sparse.hpp>

#include "call.hpp"

namespace weft::python {

// `fields` are (k, n, bits, group_size, dtype, zero_points).
PackedWeights packed_weights(const Array& bytes, const nb::tuple& fields);
// `fields` are (m, k, dtype).
SparseMatrix sparse_matrix(const Array& bytes, const nb::tuple& fields);

}  // namespace weft::python

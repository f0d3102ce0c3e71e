// Packed weights, as weft.QuantisedWeights holds them.
#pragma once

#include <gemm/quantised.hpp>

#include "call.hpp"

namespace weft::python {

// `fields` are (k, n, bits, group_size, dtype, zero_points).
PackedWeights packed_weights(const Array& bytes, const nb::tuple& fields);

}  // namespace weft::python

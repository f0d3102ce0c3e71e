// GEMM of 16-bit activations and int4 or int8 weights (CMake target weft::gemm). Plain C++. See docs/quantised.md.
#pragma once

#include <cstddef>
#include <span>
#include <vector>

#include "options.hpp"
#include "quantised_format.hpp"

namespace weft {

// In host memory, and row-major. Each weight is (value - zero) * scale, rounded to format.type.
struct QuantisedWeights {
  WeightFormat format;
  std::vector<u8> values;     // k x n, each below 2^bits
  std::vector<float> scales;  // groups x n; packing rounds them to format.type
  std::vector<u8> zeros;      // groups x n, each below 2^bits; empty without format.zero_points

  bool operator==(const QuantisedWeights&) const = default;
};

// Rounds a matrix of f32, f16 or bf16 in host memory to the nearest level. format.k and format.n may be left 0.
QuantisedWeights quantise(const AnyMatrix& b, WeightFormat format, Where where = {});
// The k x n weights, row-major, exactly as gemm() multiplies them.
std::vector<float> dequantise(const QuantisedWeights& weights, Where where = {});

// The bytes to store, and to copy to the GPU. Every later release reads them, for any GPU.
std::vector<std::byte> pack_weights(const QuantisedWeights& weights, Where where = {});
// Both throw weft::Error if the bytes are cut short, damaged, or from a newer version of the format.
WeightFormat check_weights(std::span<const std::byte> packed, Where where = {});
QuantisedWeights unpack_weights(std::span<const std::byte> packed, Where where = {});

// D = alpha * A * B + beta * C, with A of b.format.type, and D of that type or f32. Asynchronous on options.stream.
// Throws weft::Error before any launch if the call is not valid.
void gemm(const AnyMatrix& a, const PackedWeights& b, const AnyMatrix& d, const GemmOptions& options = {},
          Where where = {});

}  // namespace weft

// What the host code for quantised weights shares.
#pragma once

#include <gemm/quantised.hpp>

namespace weft::library {

// Both throw an Error that starts with `context`.
void check_format(const WeightFormat& format, const char* context, Where where);
void check_contents(const QuantisedWeights& weights, const char* context, Where where);

// To and from f16 or bf16.
std::uint16_t to_bits(float number, Type type);
float from_bits(std::uint16_t bits, Type type);

}  // namespace weft::library

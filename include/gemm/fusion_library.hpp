// The precompiled fusions (CMake target weft::gemm). Plain C++.
#pragma once

#include "fusion_operands.hpp"

namespace weft {

// gelu is x * Phi(x), as PyTorch's default; gelu_tanh is its approximation by tanh, as cuBLASLt's.
enum class Activation : std::uint8_t { none, relu, gelu, gelu_tanh, silu };

constexpr const char* name_of(Activation activation) {
  constexpr const char* names[] = {"none", "relu", "gelu", "gelu_tanh", "silu"};
  return names[static_cast<int>(activation)];
}

struct Fusion {
  AnyVector bias = {};  // per_column(pointer) or per_row(pointer), of D's type or float
  Activation activation = Activation::none;
  bool gated = false;       // B's columns, and a bias's, are pairs of gate and up; D has one column for each pair
  AnyMatrix residual = {};  // of D's size and type; it may be D
};

// With x = alpha * A * B + bias:   D = activation(x) + residual,   or if gated   D = activation(gate) * up + residual.
// A, B and D are all f16 or all bf16. Otherwise as gemm(), but that options.beta must be 0.
void fused_gemm(const AnyMatrix& a, const AnyMatrix& b, const AnyMatrix& d, const Fusion& fusion,
                const GemmOptions& options = {}, Where where = {});

}  // namespace weft

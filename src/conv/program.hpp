// The one program behind fused_conv.
#pragma once

#include <gemm/activations.hpp>
#include <gemm/fusion_program.hpp>

#include "../formats.hpp"
#include "kernels.hpp"

namespace weft::library {

struct ConvProgram {
  using Halves = AnyOf<bf16, f16>;
  using Ports = PortList<PortKind<Role::write, Halves>, PortKind<Role::matrix, Halves>,
                         PortKind<Role::vector, AnyOf<bf16, f16, float>, Per::column>>;
  static constexpr Gating gating = Gating::never;
  static constexpr bool has_choices = true;

  Activation activation;

  template <class Patch, class Sums>
  WEFT_DEVICE void apply(Patch& patch, Sums& sums) const {
    axpby(1.0F, patch.template read<StandardConvFusion::bias>(), 1.0F, sums);
    if (patch.has(StandardConvFusion::residual))
      axpby(1.0F, patch.template read<StandardConvFusion::residual>(), 1.0F, sums);
    const float floor = activation == Activation::relu ? 0.0F : -INFINITY;
    if (activation <= Activation::relu) {
      transform(sums, sums, [&](float x) { return ptx::max_or_nan(x, floor); });
    } else if (activation == Activation::silu) {
      transform(sums, sums, [](float x) { return silu(x); });
    } else if (activation == Activation::gelu) {
      transform(sums, sums, [](float x) { return gelu(x); });
    } else {
      transform(sums, sums, [](float x) { return gelu_tanh(x); });
    }
    patch.template write<StandardConvFusion::y>(sums);
  }

  template <class Pairing, class Visit>
  WEFT_DEVICE void specialise(const Fused<ConvProgram>& /*fusion*/, Pairing /*pairing*/, Visit visit) const {
    visit(*this);
  }
};

}  // namespace weft::library

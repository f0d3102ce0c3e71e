// The one program behind every precompiled fusion.
#pragma once

#include <gemm/activations.hpp>
#include <gemm/fusion_program.hpp>

#include "kernels.hpp"

namespace weft::library {

struct StandardProgram {
  using Halves = OneOf<OfType<bf16>, OfType<f16>>;
  using Biases = OneOf<OfType<bf16>, OfType<f16>, OfType<float>>;
  using Ports = PortList<PortKind<Role::write, Halves>, PortKind<Role::matrix, Halves>,
                         PortKind<Role::vector, Biases, Per::row>, PortKind<Role::vector, Biases, Per::column>>;
  static constexpr int d = StandardFusion::d, residual = StandardFusion::residual, row_bias = StandardFusion::row_bias,
                       column_bias = StandardFusion::column_bias;
  static constexpr Gating gating = Gating::at_run_time;
  static constexpr bool has_choices = true;

  Activation activation;

  template <class Patch, class Sums>
  WEFT_DEVICE void apply(Patch& patch, Sums& sums) const {
    const Tensor results = gates(patch, sums);
    add(sums, patch.template read<column_bias>());  // zeros if there is none, which cost less than a branch
    if (patch.has(row_bias)) add(sums, patch.template read<row_bias>());
    switch (activation) {
      case Activation::relu: transform(results, results, Relu{0}); break;
      case Activation::gelu: transform(results, results, Gelu{}); break;
      case Activation::gelu_tanh: transform(results, results, GeluTanh{}); break;
      case Activation::silu: transform(results, results, Silu{}); break;
      default: break;
    }
    multiply_by_ups(patch, sums);
    if (patch.has(residual)) add(results, patch.template read<residual>());
    patch.template write<d>(results);
  }

  // A persistent kernel hides only so many instructions, so the common forms have code of their own.
  template <int64_t Pairing, class Visit>
  WEFT_DEVICE void specialise(const Fused<StandardProgram>& fusion, Int<Pairing> /*pairing*/, Visit visit) const {
    const bool linear = activation == Activation::none || activation == Activation::relu;
    const Relu floored = {activation == Activation::relu ? 0.0F : -INFINITY};
    const auto common = [&]<class Activate, class Adds>(Activate activate, Adds /*adds*/) WEFT_INLINE {
      Halves::visit(fusion.ports[d].type, [&]<class Type>(Type) WEFT_INLINE {
        visit(CommonForm<OneOf<Type>, Activate, Adds::value>{activate});
      });
    };
    const bool plain = !fusion.has(row_bias) && !fusion.has(residual);
    if constexpr (Pairing == 2) {
      if (plain && activation == Activation::silu) return common(Silu{}, std::false_type{});
    } else if (plain) {
      if (linear) return common(floored, std::false_type{});
      if (activation == Activation::gelu) return common(Gelu{}, std::false_type{});
      if (activation == Activation::gelu_tanh) return common(GeluTanh{}, std::false_type{});
    } else if (!fusion.has(row_bias)) {
      if (linear) return common(floored, std::true_type{});
      if (activation == Activation::silu) return common(Silu{}, std::true_type{});
    }
    visit(*this);
  }

 private:
  struct Relu {
    float floor;
    WEFT_DEVICE float operator()(float x) const { return ptx::max_or_nan(x, floor); }
  };
  struct Gelu {
    WEFT_DEVICE float operator()(float x) const { return gelu(x); }
  };
  struct GeluTanh {
    WEFT_DEVICE float operator()(float x) const { return gelu_tanh(x); }
  };
  struct Silu {
    WEFT_DEVICE float operator()(float x) const { return silu(x); }
  };

  template <class Types, class Activate, bool AddsResidual>
  struct CommonForm {
    static constexpr uint32_t unused_ports = 1U << row_bias | (AddsResidual ? 0 : 1U << residual);
    Activate activate;

    template <class Patch, class Sums>
    WEFT_DEVICE void apply(Patch& patch, Sums& sums) const {
      const Tensor results = gates(patch, sums);
      add(sums, patch.template read<column_bias>());
      transform(results, results, activate);
      multiply_by_ups(patch, sums);
      if constexpr (AddsResidual) add(results, patch.template read<residual, Types>());
      patch.template write<d, Types>(results);
    }
  };

  // All the sums, unless the call is gated.
  template <class Patch, class Sums>
  static WEFT_DEVICE auto gates(const Patch& /*patch*/, Sums& sums) {
    return sums.with(Layout<Int<Patch::values>, Int<Patch::pairing>>{});
  }
  template <class Patch, class Sums>
  static WEFT_DEVICE void multiply_by_ups(const Patch& /*patch*/, Sums& sums) {
    if constexpr (Patch::pairing == 2)
      for_each_index(Int<Patch::values>{}, [&](int i) { sums(2 * i) *= sums(2 * i + 1); });
  }
  template <class Values, class Terms>
  static WEFT_DEVICE void add(Values& values, const Terms& terms) {
    for_each_index(size(values), [&](int i) { values(i) += terms(i); });
  }
};

}  // namespace weft::library

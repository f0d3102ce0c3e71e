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
    apply_with([&](auto use) WEFT_INLINE { choose(use); }, patch, sums);
  }

  template <class Activate>
  struct WithActivation {
    Activate activate;

    template <class Patch, class Sums>
    WEFT_DEVICE void apply(Patch& patch, Sums& sums) const {
      apply_with([&](auto use) WEFT_INLINE { use(activate); }, patch, sums);
    }
  };

  // Gated forms, with half the work, have time to branch.
  template <int64_t Pairing, class Visit>
  WEFT_DEVICE void specialise(Int<Pairing> /*pairing*/, Visit visit) const {
    if constexpr (Pairing == 2) {
      visit(*this);
    } else {
      choose([&]<class Activate>(Activate activate) WEFT_INLINE { visit(WithActivation<Activate>{activate}); });
    }
  }

 private:
  // with_activation(use) calls use() with the function.
  template <class With, class Patch, class Sums>
  static WEFT_DEVICE void apply_with(With with_activation, Patch& patch, Sums& sums) {
    const Tensor pairs = sums.with(Layout<Shape<Int<Patch::pairing>, Int<Patch::values>>>{});
    const Tensor results = pairs(0, _);
    // A bias that is not there is zeros, which cost less than a branch.
    add<row_bias>(patch, sums);
    add<column_bias>(patch, sums);
    with_activation([&](auto activate) WEFT_INLINE {
      for_each_index(size(results), [&](int i) { results(i) = activate(results(i)); });
    });
    if constexpr (Patch::pairing == 2) for_each_index(size(results), [&](int i) { results(i) *= pairs(1, i); });
    if (patch.has(residual)) add<residual>(patch, results);
    patch.template write<d>(results);
  }

  template <class Use>
  WEFT_DEVICE void choose(Use use) const {
    if (activation == Activation::gelu_tanh) return use([](float x) { return gelu_tanh(x); });
    if (activation == Activation::gelu) return use([](float x) { return gelu(x); });
    if (activation == Activation::silu) return use([](float x) { return silu(x); });
    use([floor = activation == Activation::relu ? 0.0F : -INFINITY](float x) { return ptx::max_or_nan(x, floor); });
  }

  template <int Input, class Patch, class Values>
  static WEFT_DEVICE void add(const Patch& patch, Values& values) {
    const Tensor terms = patch.template read<Input>();
    for_each_index(size(values), [&](int i) { values(i) += terms(i); });
  }
};

}  // namespace weft::library

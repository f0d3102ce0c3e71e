// Number WEFT_KERNEL of conv_catalogue.
#include <gemm/activations.hpp>
#include <gemm/conv_kernel.hpp>
#include <gemm/fusion_kernel.hpp>
#include <gemm/kernel_pad.hpp>

#include "../formats.hpp"
#include "kernels.hpp"

namespace weft::library {

static_assert(WEFT_KERNEL_COUNT == std::size(conv_catalogue), "CMakeLists.txt must build each kernel of the catalogue");

using KMajor = OneOf<OfMajor<Major::k>>;
using MnMajor = OneOf<OfMajor<Major::mn>>;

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

template <int Index>
void launch_conv_kernel(const LoweredConv& lowered, const Dealing& dealing,
                        [[maybe_unused]] const StandardConvFusion* fusion, const LaunchContext& context) {
  constexpr Config config = conv_catalogue[Index].config;
  constexpr ConvUse use = conv_catalogue[Index].use;
  using Inputs = SignatureOf<Math::half>::Inputs;
  if constexpr (use == ConvUse::fused) {
    const FusedCall<ConvProgram> call({fusion->activation}, lowered.product, fusion->operands, false);
    constexpr Config roomy = with_room_for<config, ConvProgram>(false);
    using Loop = ConvMainloopFor<roomy, Formats<Inputs, KMajor, KMajor>>;
    launch_gemm<roomy, ConvKernel<FusedKernelFor<roomy, void, ConvProgram, TileScheduler, false, Loop>>>(
        lowered.product, dealing, context, lowered.gather, call);
  } else if constexpr (use == ConvUse::pixels) {
    launch_conv<config, Formats<Inputs, KMajor, EitherMajor>, AnyOf<bf16, f16>>(lowered, dealing, context);
  } else if constexpr (use == ConvUse::phases) {
    launch_conv<config, Formats<Inputs, KMajor, MnMajor>, AnyOf<bf16, f16>, PhaseScheduler>(lowered, dealing, context);
  } else if constexpr (use == ConvUse::weights) {
    launch_conv<config, Formats<Inputs, MnMajor, MnMajor>, HalfOutputs>(lowered, dealing, context);
  } else if constexpr (config.math == Math::int8) {
    launch_conv<config, OneFormat<s8, Major::k, Major::k>, AnyOf<s32, s8>>(lowered, dealing, context);
  } else {
    using Scheduler = std::conditional_t<has_stream_k(config), StreamKScheduler, TileScheduler>;
    launch_conv<config, FormatsOf<Math::half>, HalfOutputs, Scheduler>(lowered, dealing, context);
  }
}

template void launch_conv_kernel<WEFT_KERNEL>(const LoweredConv&, const Dealing&, const StandardConvFusion*,
                                              const LaunchContext&);

#if WEFT_KERNEL == 0
void launch_padding(const LoweredConv& lowered, const LaunchContext& context) {
  (lowered.product.a.type == Type::s8 ? PadKernel<u8>::launch : PadKernel<std::uint16_t>::launch)(lowered, context);
}
#endif

}  // namespace weft::library

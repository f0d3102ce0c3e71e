// Number WEFT_KERNEL of conv_catalogue.
#include <gemm/conv_kernel.hpp>
#include <gemm/fusion_kernel.hpp>
#include <gemm/kernel_pad.hpp>

#include "program.hpp"

namespace weft::library {

static_assert(WEFT_KERNEL_COUNT == std::size(conv_catalogue), "CMakeLists.txt must build each kernel of the catalogue");

using KMajor = OneOf<OfMajor<Major::k>>;
using MnMajor = OneOf<OfMajor<Major::mn>>;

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
    launch_conv<config, FormatsOf<Math::half>, HalfOutputs>(lowered, dealing, context);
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

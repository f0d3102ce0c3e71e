// The precompiled kernels for convolution.
#pragma once

#include <gemm/catalogue.hpp>
#include <gemm/conv.hpp>
#include <gemm/conv_lowering.hpp>
#include <gemm/launch_context.hpp>
#include <gemm/schedule.hpp>

namespace weft::library {

enum class ConvUse : std::uint8_t {
  pixels,  // forward and the data gradient, with a 16-bit result
  any,     // every kind and result that its inputs have
  fused,
};

struct ConvKernelInfo {
  Config config;
  ConvUse use;
};

// clang-format off
inline constexpr ConvKernelInfo conv_catalogue[] = {
    {detail::persistent({256, 128, 64}), ConvUse::pixels},
    {with_defaults({.tile = {192, 128, 64}, .warps = {12, 1}}), ConvUse::pixels},
    {detail::persistent({256, 64, 64}), ConvUse::pixels},
    {detail::persistent({128, 256, 64}), ConvUse::any},
    {with_defaults({.tile = {64, 192, 64}, .blocks_per_sm = 1}), ConvUse::any},
    {detail::one_tile({128, 128, 64}, 2), ConvUse::any},
    {detail::multistage({128, 64, 32}, 4, true, 2), ConvUse::any},
    {detail::persistent({128, 128, 128}, Math::int8), ConvUse::any},
    {detail::multistage({128, 64, 64}, 4, true, 2, {}, Math::int8), ConvUse::any},
    {with_defaults({.tile = {192, 128, 64}, .warps = {4, 1}}), ConvUse::fused},
    {with_defaults({.tile = {256, 64, 64}, .warps = {4, 1}}), ConvUse::fused},
    {detail::multistage({128, 64, 32}, 4, true, 2), ConvUse::fused},
};
// clang-format on

// In the order of ConvProgram's ports.
struct StandardConvFusion {
  enum Name : std::uint8_t { y, residual, bias, count };
  FusionOperand operands[count];
  Activation activation;
};

// Only a fused kernel reads `fusion`.
template <int Index>
void launch_conv_kernel(const LoweredConv& lowered, const Dealing& dealing, const StandardConvFusion* fusion,
                        const LaunchContext& context);

void launch_padding(const LoweredConv& lowered, const LaunchContext& context);

}  // namespace weft::library

// The precompiled kernels for convolution.
#pragma once

#include <gemm/catalogue.hpp>
#include <gemm/conv.hpp>
#include <gemm/conv_lowering.hpp>
#include <gemm/launch_context.hpp>
#include <gemm/schedule.hpp>

namespace weft::library {

// Leaving out what a tile is no good for shortens the build.
enum class ConvUse : std::uint8_t {
  pixels,   // forward and the data gradient, with a 16-bit result
  phases,   // a strided data gradient, with an aligned 16-bit result and no C
  weights,  // the weight gradient
  any,      // every kind and result that its inputs have
  fused,
};

// Times are nanoseconds on an H100.
struct ConvKernelInfo {
  const char* name;
  Config config;
  ConvUse use;
  float fixed;
  float step, lone_step;  // for a k-tile, with every SM busy and with half of them or fewer
  float tile;
};

constexpr Config conv_persistent(Dims tile, int warps = 8, Math math = Math::half) {
  return with_defaults({.tile = tile, .warps = {warps, 1}, .cluster = 1, .math = math});
}

// clang-format off
inline constexpr ConvKernelInfo conv_catalogue[] = {
    {"wgmma_256x128x64", conv_persistent({256, 128, 64}), ConvUse::pixels, 3000, 730, 580, 400},
    {"wgmma_192x128x64", conv_persistent({192, 128, 64}, 12), ConvUse::pixels, 2700, 560, 450, 700},
    {"wgmma_256x64x64", conv_persistent({256, 64, 64}), ConvUse::pixels, 2600, 610, 380, 200},
    {"wgmma_128x160x64", conv_persistent({128, 160, 64}), ConvUse::pixels, 2700, 520, 400, 500},
    {"wgmma_128x256x64", conv_persistent({128, 256, 64}), ConvUse::any, 3800, 730, 520, 300},
    {"wgmma_64x192x64", conv_persistent({64, 192, 64}, 4), ConvUse::any, 2800, 490, 230, 200},
    {"wgmma_one_tile_128x128x64", detail::one_tile({128, 128, 64}, 2), ConvUse::any, 2200, 510, 490, 1500},
    {"wgmma_one_tile_128x64x64", detail::one_tile({128, 64, 64}, 2), ConvUse::any, 1800, 380, 310, 900},
    {"wgmma_one_tile_256x16x64", detail::one_tile({256, 16, 64}, 2), ConvUse::pixels, 1800, 510, 510, 900},
    {"wgmma_phases_192x128x64", conv_persistent({192, 128, 64}, 12), ConvUse::phases, 3500, 560, 450, 1200},
    {"wgmma_phases_256x64x64", conv_persistent({256, 64, 64}), ConvUse::phases, 3000, 610, 420, 900},
    {"wgmma_weights_128x192x64", conv_persistent({128, 192, 64}), ConvUse::weights, 3000, 600, 330, 300},
    {"wgmma_weights_256x128x64", conv_persistent({256, 128, 64}), ConvUse::weights, 3600, 700, 590, 300},
    {"wgmma_weights_128x128x64", conv_persistent({128, 128, 64}), ConvUse::weights, 2800, 470, 280, 300},
    {"wgmma_s8_128x128x128", conv_persistent({128, 128, 128}, 8, Math::int8), ConvUse::any, 2600, 470, 320, 1000},
    {"multistage_128x64x32", detail::multistage({128, 64, 32}, 4, true, 2), ConvUse::any, 1500, 570, 860, 1400},
    {"multistage_s8_128x64x64", detail::multistage({128, 64, 64}, 4, true, 2, {}, Math::int8), ConvUse::any, 1500, 570, 860, 1400},
    {"fused_wgmma_192x128x64", conv_persistent({192, 128, 64}, 4), ConvUse::fused, 4500, 560, 450, 200},
    {"fused_wgmma_256x64x64", conv_persistent({256, 64, 64}, 4), ConvUse::fused, 4000, 610, 380, 200},
    {"fused_wgmma_one_tile_128x64x64", detail::one_tile({128, 64, 64}, 2), ConvUse::fused, 2200, 380, 310, 1100},
    {"fused_multistage_128x64x32", detail::multistage({128, 64, 32}, 4, true, 2), ConvUse::fused, 1500, 570, 860, 1400},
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

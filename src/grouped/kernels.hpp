// The precompiled kernels for grouped GEMM.
#pragma once

#include <gemm/grouped_schedule.hpp>
#include <gemm/launch_context.hpp>

namespace weft::library {

enum GroupedKernel : std::uint8_t { wide_half, narrow_half, wide_fp8, narrow_fp8, any_half, any_fp8 };

// The last two run on every GPU, and take operands as they are.
inline constexpr Config grouped_kernels[] = {
    with_defaults({.tile = {128, 256, 64}}),
    with_defaults({.tile = {128, 128, 64}}),
    with_defaults({.tile = {128, 256, 128}, .math = Math::fp8}),
    with_defaults({.tile = {128, 128, 128}, .math = Math::fp8}),
    with_defaults({Mainloop::multistage, {64, 64, 64}, 2, {4, 2}, 1, false, false, 2}),
    {Mainloop::multistage, {16, 16, 128}, 1, {1, 2}, 1, false, false, 8, Precision::standard, Math::fp8},
};

// `products` is a list of at most products_per_launch, or one that is ragged.
template <int Index>
void launch_grouped(std::span<const Problem> products, const Groups& groups, int most_blocks,
                    const LaunchContext& context);

}  // namespace weft::library

// Number WEFT_KERNEL of grouped_kernels.
#include <gemm/grouped_kernel.hpp>

#include "../formats.hpp"
#include "kernels.hpp"

namespace weft::library {

template <int Index>
void launch_grouped(std::span<const Problem> products, const Groups& groups, int most_blocks,
                    const LaunchContext& context) {
  constexpr Config config = grouped_kernels[Index];
  launch_grouped_gemm<config, FormatsOf<config.math>, HalfOutputs>(products, groups, most_blocks, context);
}

template void launch_grouped<WEFT_KERNEL>(std::span<const Problem>, const Groups&, int, const LaunchContext&);

}  // namespace weft::library

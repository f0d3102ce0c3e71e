#include <gemm/kernel_pad.hpp>

#include "launch.hpp"

namespace weft::library {

WEFT_CONV_KERNEL(0);
WEFT_CONV_KERNEL(1);
WEFT_CONV_KERNEL(2);

void launch_padding(const LoweredConv& lowered, const LaunchContext& context) {
  (lowered.product.a.type == Type::s8 ? PadKernel<u8>::launch : PadKernel<std::uint16_t>::launch)(lowered, context);
}

}  // namespace weft::library

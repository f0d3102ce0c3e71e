#include "launch.hpp"

namespace weft::library {

WEFT_CONV_KERNEL(3);
WEFT_CONV_KERNEL(4);
WEFT_CONV_KERNEL(5);
WEFT_CONV_KERNEL(6);
WEFT_CONV_KERNEL(7);
WEFT_CONV_KERNEL(8);

}  // namespace weft::library

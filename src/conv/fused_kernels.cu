#include "launch.hpp"

namespace weft::library {

WEFT_CONV_KERNEL(9);
WEFT_CONV_KERNEL(10);
WEFT_CONV_KERNEL(11);

}  // namespace weft::library

// The sparse kernels for f16 and bf16.
#include "launch.hpp"

namespace weft::library {

template void launch_sparse<Math::half>(int, const Problem&, const Dealing&, const LaunchContext&);

}  // namespace weft::library

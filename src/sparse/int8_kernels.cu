// The sparse kernels for s8.
#include "launch.hpp"

namespace weft::library {

template void launch_sparse<Math::int8>(int, const Problem&, const Dealing&, const LaunchContext&);

}  // namespace weft::library

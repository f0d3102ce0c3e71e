// Number WEFT_KERNEL of tile_kernels.
#include <gemm/triangular_kernel.hpp>

#include "../formats.hpp"
#include "kernels.hpp"

namespace weft::library {

template <int Index>
void launch_tiles(const Problem& problem, const TriangularSchedule& schedule, const BandOfSums& band,
                  const LaunchContext& context) {
  constexpr Config config = tile_kernels[Index].config;
  launch_triangular_gemm<config, FormatsOf<config.math>, typename SignatureOf<config.math>::Outputs>(problem, schedule,
                                                                                                     band, context);
}

template void launch_tiles<WEFT_KERNEL>(const Problem&, const TriangularSchedule&, const BandOfSums&,
                                        const LaunchContext&);

}  // namespace weft::library

#include "launch.hpp"

namespace weft::library {

void launch_fused_persistent(const Problem& problem, const Choice& choice, const StandardFusion& fusion,
                             const LaunchContext& context) {
  launch_among(PersistentFused{}, problem, choice, fusion, context);
}

}  // namespace weft::library

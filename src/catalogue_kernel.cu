// One kernel of the catalogue, number WEFT_KERNEL, for every format of its Math.
#include <gemm/assemble.hpp>
#include <gemm/mainloop_edges.hpp>

#include "formats.hpp"
#include "kernels.hpp"

namespace weft::library {

static_assert(WEFT_KERNEL_COUNT == catalogue_size, "src/CMakeLists.txt must build each kernel of the catalogue");

namespace {

template <class Kernel, int Index>
struct IfFits : Kernel {
  static constexpr bool is_compiled = Kernel::is_compiled && has_room(catalogue[Index], WEFT_SM);
};

}  // namespace

template <int Index>
CompiledKernel compiled_kernel() {
  constexpr Config config = catalogue[Index];
  using Scheduler = std::conditional_t<has_stream_k(config), StreamKScheduler, TileScheduler>;
  using Inputs = FormatsOr<config, FormatsOf<config.math>>;
  using Loop = std::conditional_t<trims_edges(config), EdgeTmaMainloop<config, Inputs>, MainloopFor<config, Inputs>>;
  using Kernel = IfFits<KernelFor<config, Inputs, typename SignatureOf<config.math>::Outputs, Scheduler, Loop>, Index>;
  static_assert(sizeof(typename Kernel::Storage) <= shared_bytes(config));
  return {reinterpret_cast<const void*>(gemm_entry<Kernel>), launch_gemm<config, Kernel>};
}

template CompiledKernel compiled_kernel<WEFT_KERNEL>();

}  // namespace weft::library

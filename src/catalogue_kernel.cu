// One kernel of the catalogue, number WEFT_KERNEL, for every 16-bit format.
#include <gemm/assemble.hpp>

#include "kernels.hpp"

namespace weft::library {
namespace {

using Inputs = Formats<OneOf<OfType<f16>, OfType<bf16>>, EitherMajor, EitherMajor>;
using Outputs = OneOf<OfType<bf16>, OfType<f16>, OfType<float>>;

static_assert(WEFT_KERNEL_COUNT == catalogue_size, "src/CMakeLists.txt must build each kernel of the catalogue");

}  // namespace

template <int Index>
CompiledKernel compiled_kernel() {
  constexpr Config config = catalogue[Index];
  using Scheduler = std::conditional_t<has_stream_k(config), StreamKScheduler, TileScheduler>;
  using Kernel = KernelFor<config, Inputs, Outputs, Scheduler>;
  static_assert(sizeof(typename Kernel::Storage) <= shared_bytes(config));
  return {reinterpret_cast<const void*>(gemm_entry<Kernel>), launch_gemm<config, Kernel>};
}

template CompiledKernel compiled_kernel<WEFT_KERNEL>();

}  // namespace weft::library

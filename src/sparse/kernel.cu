// Number WEFT_KERNEL of sparse_kernels.
#include <gemm/assemble.hpp>
#include <gemm/quantised_epilogue.hpp>
#include <gemm/sparse_mainloops.hpp>

#include "../formats.hpp"
#include "kernels.hpp"

namespace weft::library {

static_assert(WEFT_KERNEL_COUNT == sparse_kernel_count, "CMakeLists.txt must build each of sparse_kernels");

namespace {

// The largest tile leaves no register for metadata, so the producer gives up more of its own.
template <Config config, class Loop>
struct WithMetadata : TileByTile<config, Loop> {
  static constexpr int traded_registers = 240;
};

}  // namespace

template <int Index>
void launch_sparse_kernel(const Problem& problem, const Dealing& dealing, const LaunchContext& context) {
  constexpr SparseKind kind = sparse_kernels[Index].kind;
  constexpr Config config = sparse_kernels[Index].config;
  using KMajor = OneOf<OfMajor<Major::k>>;
  using Inputs = std::conditional_t<config.math == Math::half, Formats<AnyOf<f16, bf16>, KMajor, EitherMajor>,
                                    Formats<AnyOf<s8>, KMajor, KMajor>>;
  using Outputs = std::conditional_t<config.math == Math::half, HalfOutputs, AnyOf<s32, s8>>;
  using Loop =
      std::conditional_t<kind == SparseKind::fma, SparseFmaMainloop<config, Inputs>,
                         std::conditional_t<kind == SparseKind::multistage, SparseMultistageMainloop<config, Inputs>,
                                            SparseTmaMainloop<config, Inputs>>>;
  using Mma = typename Loop::Mma;
  using Epilogue =
      std::conditional_t<kind == SparseKind::by_rows,
                         WarpEpilogue<config, Mma, Outputs, std::false_type, config.math == Math::int8>,
                         std::conditional_t<kind == SparseKind::by_columns, TransposingEpilogue<config, Mma>,
                                            BlockEpilogue<config, Mma, Outputs, true>>>;
  using Scheduler = std::conditional_t<config.persistent, StreamKScheduler, TileScheduler>;
  using Kernel =
      std::conditional_t<config.persistent,
                         WarpSpecializedKernel<config, Loop, Epilogue, Scheduler, WithMetadata<config, Loop>>,
                         KernelOf<config, Loop, Epilogue, Scheduler>>;
  static_assert((sizeof(typename Kernel::Storage) + 1024) * config.blocks_per_sm <= most_shared_bytes + 1024);
  launch_gemm<config, Kernel>(problem, dealing, context);
}

template void launch_sparse_kernel<WEFT_KERNEL>(const Problem&, const Dealing&, const LaunchContext&);

}  // namespace weft::library

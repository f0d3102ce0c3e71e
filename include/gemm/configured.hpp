// GEMM through one kernel, built from a Config in the caller's own file. Needs nvcc, or the emulator.
#pragma once

#include "assemble.hpp"
#include "kernel_prepare.hpp"

namespace weft {

namespace detail {

// What a kernel's own build says about it. Asked once for each thread and device.
struct KernelBuild {
  int device = -1;
  int multiprocessors = 0;
  bool overlaps = false;
};

inline void inspect_build(KernelBuild& build, const void* entry, int threads, bool hopper, Where where) {
  int device = 0;
  check_cuda(cudaGetDevice(&device), "find the GPU", where);
  if (build.device == device) return;
  const int sm = compute_capability(device, where);
  if (hopper && sm != 90)
    refuse(where, "gemm: Mainloop::tma_wgmma needs an sm_90 GPU, not sm_%lld; use Mainloop::multistage", sm);
  cudaFuncAttributes attributes{};
  if (cudaFuncGetAttributes(&attributes, entry) != cudaSuccess || attributes.maxThreadsPerBlock < threads) {
    cudaGetLastError();
    if (hopper) refuse(where, "gemm: Mainloop::tma_wgmma needs nvcc -gencode arch=compute_90a,code=sm_90a");
    refuse(where,
           "gemm: this kernel was not built for this GPU; pass nvcc -arch=sm_%lld (bf16, tf32 and split floats need "
           "sm_80, and fp8 sm_89)",
           sm);
  }
  build = {device, device_attribute(cudaDevAttrMultiProcessorCount, device, where), attributes.ptxVersion >= 90};
}

// `a` and `b` are as the caller gave them.
inline void check_aligned(const Problem& problem, const AnyMatrix& a, const AnyMatrix& b, Where where) {
  if (is_aligned(problem.a) && is_aligned(problem.b)) return;
  const bool first = !is_aligned(problem.a);
  const AnyMatrix& x = first ? a : b;
  throw Error(
      "gemm: %s (at %p, ld = %lld, batch stride %lld%s) is not aligned to 16 bytes, as this Config needs; "
      "use Mainloop::multistage with .aligned = false",
      first ? "A" : "B", x.data, static_cast<long long>(x.ld), static_cast<long long>(x.batch_stride),
      x.indirect ? ", an array of pointers" : "")
      .at(where);
}

template <int Bytes, int Limit>
struct SharedMemoryCheck {
  static_assert(Bytes <= Limit,
                "weft: the kernel needs Bytes of shared memory, but no GPU has more than Limit; use fewer stages or a "
                "smaller tile");
};

// The Config, and the formats, of a kernel for these operands. With Swapped it computes the transpose.
template <Config given, class TA, Order OA, class TB, Order OB, bool Swapped>
struct Configured {
  static constexpr Type a_type = type_of<TA>, b_type = type_of<TB>;
  static constexpr Config config = [] {
    Config with_math = given;
    with_math.math = math_for(a_type, given.precision);
    // 4-bit operands are widened, since a Config must take them in any order and at any address.
    if (with_math.math == Math::int4) with_math.math = Math::int8;
    return with_defaults(with_math);
  }();
  static_assert(is_supported(without_tf32(a_type), given.precision),
                "weft: Config::precision strict and tf32 are for f32 and cf32, and fast for those and fp8");
  static_assert(config.aligned || config.math == Math::half,
                "weft: only f16 and bf16 take .aligned = false; other types are repacked as needed");

  using A = TypeNamed<type_read(config.math, Swapped ? b_type : a_type)>;
  using B = TypeNamed<type_read(config.math, Swapped ? a_type : b_type)>;
  // A prepared operand is K-major, and whether one needs preparing may depend on its address.
  template <Order order>
  using Majors =
      std::conditional_t<!takes_either_major(config.math) || order == Order::row, OneOf<OfMajor<Major::k>>,
                         std::conditional_t<config.math == Math::half, OneOf<OfMajor<Major::mn>>, EitherMajor>>;
  using Operands =
      FormatsOr<config,
                Formats<OneOf<OfTypes<A, B>>, Majors<Swapped ? flipped(OB) : OA>, Majors<Swapped ? OA : flipped(OB)>>>;
};

// What a Config's kernel cannot do. `a` and `b` are as the caller gave them.
inline void check_configured(const Config& config, const Problem& problem, const AnyMatrix& a, const AnyMatrix& b,
                             const GemmOptions& options, Where where) {
  check_on_device(problem, where);
  if (options.kernel != nullptr)
    refuse(where, "gemm: options.kernel names a precompiled kernel, but a Config was given");
  if (options.precision != Precision::standard && options.precision != config.precision)
    refuse(where, "gemm: options.precision differs from the Config's, which decides; set Config::precision");
  if (const char* const objection =
          objection_to_scales(config, problem.d.order == Order::row ? problem : problem.swapped()))
    throw Error("gemm: %s", objection).at(where);
  if (const int most = longest_k(config, a.type, b.type); problem.k > most)
    refuse(where,
           "gemm: k = %lld is more than the %lld that one kernel can sum for these types; call gemm without a Config",
           problem.k, most);
  const bool needs_alignment = config.math == Math::half && (config.mainloop == Mainloop::tma_wgmma || config.aligned);
  if (problem.k > 0 && needs_alignment) check_aligned(problem, a, b, where);
}

struct Deal {
  Dealing dealing;
  LaunchContext context;
};

// `problem` has a row-major D.
template <Config config, class Kernel>
Deal deal(const Problem& problem, const GemmOptions& options, Where where) {
  static_assert(sizeof(SharedMemoryCheck<sizeof(typename Kernel::Storage), most_shared_bytes>) > 0);
  constexpr bool hopper = config.mainloop == Mainloop::tma_wgmma;
  static thread_local KernelBuild build;
  inspect_build(build, reinterpret_cast<const void*>(gemm_entry<Kernel>), Kernel::threads, hopper, where);
  const int sms =
      options.max_sms > 0 && options.max_sms < build.multiprocessors ? options.max_sms : build.multiprocessors;
  Dealing dealing;
  if (options.split_k > 1 && problem.k > 0) {
    const int k_tiles = ceil_div(problem.k, config.tile.k);
    const int most = config.persistent || !build.overlaps ? 1 : k_tiles < 8 ? k_tiles : 8;
    if (options.split_k > most) {
      refuse(where, "gemm: split_k = %lld, but this Config can cut this K into at most %lld on this GPU",
             options.split_k, most);
    }
    dealing.cluster_pieces = options.split_k;
  } else if (hopper && config.cluster <= sms) {
    dealing.cluster_m = config.cluster;
  }
  if (config.persistent || (!hopper && options.max_sms > 0 && options.split_k <= 1)) dealing.resident_blocks = sms;
  if (dealing.resident_blocks == 0 && sms < build.multiprocessors) {
    if (const int blocks = make_schedule(problem, config.tile, dealing).blocks(); blocks > sms) {
      refuse(where, "gemm: this Config needs %lld blocks, and cannot keep to max_sms = %lld; use a persistent one",
             blocks, sms);
    }
  }
  return {dealing, {options.stream, build.overlaps, nullptr, where}};
}

// The caller's workspace, or else memory from the device's default pool for the length of the call.
class Scratch {
 public:
  char* data = nullptr;

  Scratch(size_t bytes, const Problem& problem, const GemmOptions& options, Where where) : stream_(options.stream) {
    if (bytes == 0) return;
    const auto allocate = [&] {
      check_cuda(cudaMallocAsync(&owned_, bytes, stream_), "allocate workspace to prepare the operands of gemm", where);
      return owned_;
    };
    data = take_workspace(bytes, problem, options.workspace, allocate, where);
    if (data == nullptr) {
      refuse(where, "gemm: this Config needs %lld bytes of workspace, but has %lld", bytes,
             options.workspace.aligned_part().bytes);
    }
  }
  Scratch(const Scratch&) = delete;
  Scratch& operator=(const Scratch&) = delete;
  ~Scratch() {
    if (owned_ != nullptr) cudaFreeAsync(owned_, stream_);
  }

 private:
  cudaStream_t stream_;
  void* owned_ = nullptr;
};

}  // namespace detail

// D = alpha * A * B + beta * C, as the precompiled gemm(), but with no choosing, and K split only within a cluster.
// f16 and bf16 use no workspace, so they must be aligned to 16 bytes unless config.aligned is false.
template <Config given, class Scheduler = TileScheduler, class TA, Order OA, class TB, Order OB, class TD, Order OD>
void gemm(const Matrix<TA, OA>& a, const Matrix<TB, OB>& b, const Matrix<TD, OD>& d, const GemmOptions& options = {},
          Where where = {}) {
  static_assert(!std::is_const_v<TD> && is_supported(without_tf32(type_of<TA>), without_tf32(type_of<TB>), type_of<TD>),
                "weft: gemm does not take these types of A, B and D, or D is const; docs/types.md lists the types");
  // Kernels write rows, so a column-major D is computed as its transpose.
  using Setup = detail::Configured<given, TA, OA, TB, OB, OD == Order::column>;
  constexpr Config config = Setup::config;
  using Kernel = KernelFor<config, typename Setup::Operands, OneOf<OfType<TD>>, Scheduler>;
  static_assert(sizeof(detail::SharedMemoryCheck<sizeof(typename Kernel::Storage), most_shared_bytes>) > 0);

  Problem problem = make_problem(a, b, d, options, where);
  if (problem.empty()) return;
  detail::check_configured(config, problem, a, b, options, where);
  if (OD == Order::column) problem = problem.swapped();
  if constexpr (config.math == Math::half) {
    const auto [dealing, context] = detail::deal<config, Kernel>(problem, options, where);
    launch_gemm<config, Kernel>(problem, dealing, context);
  } else {
    const Preparation which = Preparation::of(problem, config);
    const detail::Scratch scratch(problem.has_product() ? which.bytes : 0, problem, options, where);
    const Problem prepared = prepared_problem(problem, config.math, which, scratch.data);
    const auto [dealing, context] = detail::deal<config, Kernel>(prepared, options, where);
    if (scratch.data != nullptr) launch_prepare<config.math, config.a_in_registers>(prepared, which, context);
    launch_gemm<config, Kernel>(prepared, dealing, context);
  }
}

}  // namespace weft

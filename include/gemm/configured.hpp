// GEMM through one kernel, built from a Config in the caller's own file. Needs nvcc, or the emulator.
#pragma once

#include "assemble.hpp"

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
  const auto ask = [&](cudaDeviceAttr attribute) {
    int answer = 0;
    check_cuda(cudaDeviceGetAttribute(&answer, attribute, device), "query the GPU", where);
    return answer;
  };
  const int sm = ask(cudaDevAttrComputeCapabilityMajor) * 10 + ask(cudaDevAttrComputeCapabilityMinor);
  if (hopper && sm != 90)
    refuse(where, "gemm: Mainloop::tma_wgmma needs an sm_90 GPU, not sm_%lld; use Mainloop::multistage", sm);
  cudaFuncAttributes attributes{};
  if (cudaFuncGetAttributes(&attributes, entry) != cudaSuccess || attributes.maxThreadsPerBlock < threads) {
    cudaGetLastError();
    if (hopper) refuse(where, "gemm: Mainloop::tma_wgmma needs nvcc -gencode arch=compute_90a,code=sm_90a");
    refuse(where, "gemm: this kernel was not built for this GPU; pass nvcc -arch=sm_%lld (bf16 needs sm_80 or later)",
           sm);
  }
  build = {device, ask(cudaDevAttrMultiProcessorCount), attributes.ptxVersion >= 90};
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

}  // namespace detail

// D = alpha * A * B + beta * C, as the precompiled gemm(), but with no choosing and no workspace. So A and B must be
// aligned to 16 bytes unless config.aligned is false, and K is split only within a cluster.
template <Config given, class Scheduler = TileScheduler, class TA, Order OA, class TB, Order OB, class TD, Order OD>
void gemm(const Matrix<TA, OA>& a, const Matrix<TB, OB>& b, const Matrix<TD, OD>& d, const GemmOptions& options = {},
          Where where = {}) {
  using T = std::remove_const_t<TA>;
  static_assert(sizeof(T) == 2 && std::is_same_v<T, std::remove_const_t<TB>>, "weft: A and B must both be f16 or bf16");
  static_assert(std::is_same_v<TD, T> || std::is_same_v<TD, float>,
                "weft: D must be the type of A, or float, and not const");
  constexpr Config config = with_defaults(given, sizeof(T));
  constexpr bool hopper = config.mainloop == Mainloop::tma_wgmma;
  // Kernels write rows, so a column-major D is computed as its transpose.
  constexpr Major a_major = major_of(OA), b_major = major_of(flipped(OB));
  using Operands = std::conditional_t<OD == Order::row, OneFormat<T, a_major, b_major>, OneFormat<T, b_major, a_major>>;
  using Kernel = KernelFor<config, Operands, OneOf<OfType<TD>>, Scheduler>;
  static_assert(sizeof(detail::SharedMemoryCheck<sizeof(typename Kernel::Storage), most_shared_bytes>) > 0);

  Problem problem = make_problem(a, b, d, options, where);
  if (problem.empty()) return;
  check_on_device(problem, where);
  if (options.kernel != nullptr)
    refuse(where, "gemm: options.kernel names a precompiled kernel, but a Config was given");
  if (problem.k > 0 && (hopper || config.aligned)) detail::check_aligned(problem, a, b, where);
  if (OD == Order::column) problem = problem.swapped();

  static thread_local detail::KernelBuild build;
  detail::inspect_build(build, reinterpret_cast<const void*>(gemm_entry<Kernel>), Kernel::threads, hopper, where);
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
  launch_gemm<config, Kernel>(problem, dealing, {options.stream, build.overlaps, nullptr, where});
}

}  // namespace weft

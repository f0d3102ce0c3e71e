#include "device.hpp"

#include <array>
#include <map>
#include <mutex>
#include <utility>

namespace weft::library {
namespace {

constexpr int first_hopper_kernel = 0;
static_assert(catalogue[first_hopper_kernel].mainloop == Mainloop::tma_wgmma);

// How many SMs clusters of this size can use, at one block on each.
int sms_in_clusters(int size, int threads, Where where) {
  const void* const entry = catalogue_kernel(first_hopper_kernel).entry;
  cudaLaunchAttribute cluster = {};
  cluster.id = cudaLaunchAttributeClusterDimension;
  cluster.val.clusterDim = {static_cast<unsigned>(size), 1, 1};
  const cudaLaunchConfig_t launch = {dim3(size), dim3(threads), 0, nullptr, &cluster, 1};
  int clusters = 0;
  check_cuda(cudaOccupancyMaxActiveClusters(&clusters, entry, &launch), "count the GPU's clusters", where);
  return clusters * size;
}

DeviceFacts inspect(int device, Where where) {
  const auto ask = [&](cudaDeviceAttr attribute) { return device_attribute(attribute, device, where); };
  DeviceFacts facts;
  facts.sm = compute_capability(device, where);
  facts.multiprocessors = ask(cudaDevAttrMultiProcessorCount);
  facts.shared_per_block = ask(cudaDevAttrMaxSharedMemoryPerBlockOptin);
  facts.gigahertz = static_cast<float>(ask(cudaDevAttrClockRate)) * 1e-6F;
  facts.bytes_per_nanosecond = static_cast<float>(ask(cudaDevAttrMemoryClockRate)) * 2e-6F *
                               static_cast<float>(ask(cudaDevAttrGlobalMemoryBusWidth)) / 8;

  cudaFuncAttributes attributes = {};
  if (cudaFuncGetAttributes(&attributes, any_entry()) != cudaSuccess) {
    cudaGetLastError();
    refuse(where, "gemm: the library has no code for this sm_%lld GPU; rebuild it with -DCMAKE_CUDA_ARCHITECTURES=%lld",
           facts.sm, facts.sm);
  }
  facts.built_for = attributes.ptxVersion;
  facts.has_wgmma = facts.sm == 90 &&
                    cudaFuncGetAttributes(&attributes, catalogue_kernel(first_hopper_kernel).entry) == cudaSuccess &&
                    attributes.maxThreadsPerBlock > 1;
  for (int size = 1; size <= 8; ++size) {
    facts.sms_by_cluster_size[size] = facts.has_wgmma && size > 1
                                          ? sms_in_clusters(size, attributes.maxThreadsPerBlock, where)
                                          : facts.multiprocessors / size * size;
  }
  return facts;
}

}  // namespace

const Device& current_device(Where where) {
  int index = 0;
  check_cuda(cudaGetDevice(&index), "run gemm", where);
  static thread_local const Device* last = nullptr;
  if (last != nullptr && last->index == index) return *last;
  static std::mutex mutex;
  static auto& devices = *new std::map<int, Device>;  // never destroyed: calls may come while the program exits
  const std::lock_guard lock(mutex);
  if (!devices.contains(index)) devices.emplace(index, Device{index, inspect(index, where)});
  last = &devices.at(index);
  return *last;
}

const CompiledKernel& catalogue_kernel(int index) {
  static const auto kernels = []<int... I>(std::integer_sequence<int, I...>) {
    return std::array{compiled_kernel<I>()...};
  }(std::make_integer_sequence<int, catalogue_size>{});
  return kernels[index];
}

}  // namespace weft::library

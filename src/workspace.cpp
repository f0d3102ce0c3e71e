// Ordinary calls borrow from a stream-ordered pool. Under graph capture that would add allocation nodes, which are
// slow and stop kernels from overlapping; there the graph is given a buffer to own, which its calls share.
#include "workspace.hpp"

#include <algorithm>
#include <atomic>
#include <bit>
#include <cstdint>
#include <gemm/workspace_allocator.hpp>
#include <list>
#include <map>
#include <mutex>
#include <utility>

namespace weft::library {
namespace {

thread_local WorkspaceAllocator* callers_allocator = nullptr;

struct GraphBuffer {
  void* data = nullptr;
  size_t bytes = 0;
  int device = 0;
  unsigned long long capture = 0;  // with the stream, the calls that run in order and so can share it
  const void* stream = nullptr;
  std::atomic<bool> owned = false;  // cleared by CUDA when the last copy of the graph has gone
};

struct State {
  std::mutex mutex;
  std::map<int, cudaMemPool_t> pools;
  std::list<GraphBuffer> buffers;
};

// Never destroyed: graphs may outlive static objects.
State& state() {
  static State& instance = *new State;
  return instance;
}

bool succeeded(cudaError_t status) {
  if (status != cudaSuccess) cudaGetLastError();
  return status == cudaSuccess;
}

// Lets this thread allocate while a stream is being captured.
class RelaxedCapture {
 public:
  RelaxedCapture() { cudaThreadExchangeStreamCaptureMode(&mode_); }
  RelaxedCapture(const RelaxedCapture&) = delete;
  RelaxedCapture& operator=(const RelaxedCapture&) = delete;
  ~RelaxedCapture() { cudaThreadExchangeStreamCaptureMode(&mode_); }

 private:
  cudaStreamCaptureMode mode_ = cudaStreamCaptureModeRelaxed;
};

cudaMemPool_t pool_of(int device) {
  const std::lock_guard lock(state().mutex);
  cudaMemPool_t& pool = state().pools[device];
  if (pool != nullptr) return pool;
  const RelaxedCapture relaxed;
  cudaMemPoolProps properties = {};
  properties.allocType = cudaMemAllocationTypePinned;
  properties.location = {cudaMemLocationTypeDevice, device};
  if (!succeeded(cudaMemPoolCreate(&pool, &properties))) return pool = nullptr;
  std::uint64_t kept_bytes = std::uint64_t{1} << 30;  // past this, memory goes back at the next synchronisation
  succeeded(cudaMemPoolSetAttribute(pool, cudaMemPoolAttrReleaseThreshold, &kept_bytes));
  return pool;
}

bool give_to_graph(GraphBuffer& buffer, cudaGraph_t graph) {
  const auto release = [](void* owned) { static_cast<std::atomic<bool>*>(owned)->store(false); };
  cudaUserObject_t object = nullptr;
  if (!succeeded(cudaUserObjectCreate(&object, &buffer.owned, release, 1, cudaUserObjectNoDestructorSync)))
    return false;
  buffer.owned = true;
  return succeeded(cudaGraphRetainUserObject(graph, object, 1, cudaGraphUserObjectMove));
}

// One handle stands for a different stream in each thread.
const void* identity_of(cudaStream_t stream) {
  thread_local const char this_thread = 0;
  return stream == cudaStreamPerThread ? static_cast<const void*>(&this_thread) : stream;
}

void* graph_buffer(size_t bytes, int device, const void* stream, unsigned long long capture, cudaGraph_t graph) {
  const std::lock_guard lock(state().mutex);
  std::list<GraphBuffer>& buffers = state().buffers;
  const auto fits = [&](const GraphBuffer& buffer) { return buffer.device == device && buffer.bytes >= bytes; };
  for (const GraphBuffer& buffer : buffers) {
    if (buffer.owned && buffer.capture == capture && buffer.stream == stream && fits(buffer)) return buffer.data;
  }
  const RelaxedCapture relaxed;
  auto spare = std::ranges::find_if(buffers, [&](const GraphBuffer& buffer) { return !buffer.owned && fits(buffer); });
  if (spare == buffers.end()) {
    // Freeing would synchronise the device, so spare buffers wait for later graphs. Rounding bounds how many pile up.
    const size_t rounded = std::bit_ceil(std::max(bytes, size_t{1} << 21));
    void* data = nullptr;
    if (succeeded(cudaMalloc(&data, rounded))) {
      bytes = rounded;
    } else if (!succeeded(cudaMalloc(&data, bytes))) {
      return nullptr;
    }
    spare = buffers.emplace(buffers.end(), data, bytes, device);
  }
  spare->capture = capture;
  spare->stream = stream;
  return give_to_graph(*spare, graph) ? spare->data : nullptr;
}

}  // namespace

void* BorrowedWorkspace::borrow(size_t bytes, int device, cudaStream_t stream) {
  if (callers_allocator != nullptr) return callers_allocator->allocate(bytes);
  cudaStreamCaptureStatus status = cudaStreamCaptureStatusNone;
  unsigned long long capture = 0;
  cudaGraph_t graph = nullptr;
  if (!succeeded(cudaStreamGetCaptureInfo(stream, &status, &capture, &graph))) return nullptr;
  if (status == cudaStreamCaptureStatusActive) return graph_buffer(bytes, device, identity_of(stream), capture, graph);
  cudaMemPool_t pool = pool_of(device);
  if (pool == nullptr || !succeeded(cudaMallocFromPoolAsync(&from_pool_, bytes, pool, stream)))
    return from_pool_ = nullptr;
  stream_ = stream;
  return from_pool_;
}

BorrowedWorkspace::~BorrowedWorkspace() {
  if (from_pool_ != nullptr) succeeded(cudaFreeAsync(from_pool_, stream_));
}

}  // namespace weft::library

weft::WorkspaceAllocator::WorkspaceAllocator() : outer_(std::exchange(library::callers_allocator, this)) {}
weft::WorkspaceAllocator::~WorkspaceAllocator() { library::callers_allocator = outer_; }

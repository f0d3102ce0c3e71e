// The CUDA runtime calls that ordinary programs make, for one device on which all work finishes before a call returns.
#include <chrono>
#include <cstdlib>

#include "machine.hpp"

namespace weft::emulator {
namespace {

constexpr size_t memory_bytes = size_t{16} << 30;
constexpr int l2_bytes = 50 << 20;

using Instant = std::chrono::steady_clock::time_point;

thread_local cudaError_t last_error = cudaSuccess;

cudaError_t failure(cudaError_t error) { return last_error = error; }

template <class T, class Value>
cudaError_t answer(T* result, Value value) {
  if (result == nullptr) return failure(cudaErrorInvalidValue);
  *result = static_cast<T>(value);
  return cudaSuccess;
}

uint64_t number_from_environment(const char* name, uint64_t otherwise, uint64_t least, uint64_t most) {
  const char* text = std::getenv(name);
  if (text == nullptr || *text == '\0') return otherwise;
  char* end = nullptr;
  const uint64_t number = std::strtoull(text, &end, 10);
  if (*end != '\0' || number < least || number > most)
    throw Error("%s must be a number from %zu to %zu, not \"%s\"", name, least, most, text);
  return number;
}

cudaError_t allocate_into(void** pointer, size_t bytes, cudaMemoryType type) {
  if (bytes == 0 || pointer == nullptr) return answer(pointer, nullptr);
  *pointer = bytes <= memory_bytes - allocated_bytes() ? allocate(bytes, type) : nullptr;
  return *pointer != nullptr ? cudaSuccess : failure(cudaErrorMemoryAllocation);
}

// Host memory cannot be checked. Device memory must lie within one allocation.
bool is_valid(const void* pointer, size_t bytes, bool must_be_device) {
  const auto address = reinterpret_cast<uintptr_t>(pointer);
  const Allocation* allocation = find_allocation(address);
  return allocation != nullptr ? allocation->range.holds(address, bytes) : !must_be_device && pointer != nullptr;
}

// Pools and streams hold no state, but each needs a handle of its own.
template <class Handle>
cudaError_t new_handle(Handle* handle) {
  static uintptr_t last = 0x1000;
  const std::scoped_lock lock(device_mutex);
  return answer(handle, reinterpret_cast<Handle>(last += 16));
}

struct ErrorText {
  cudaError_t error;
  const char *name, *text;
};

ErrorText text_of(cudaError_t error) {
  constexpr ErrorText texts[] = {
      {cudaSuccess, "cudaSuccess", "no error"},
      {cudaErrorInvalidValue, "cudaErrorInvalidValue", "invalid argument"},
      {cudaErrorMemoryAllocation, "cudaErrorMemoryAllocation", "out of memory"},
      {cudaErrorInvalidConfiguration, "cudaErrorInvalidConfiguration", "invalid configuration argument"},
      {cudaErrorInvalidDevice, "cudaErrorInvalidDevice", "invalid device ordinal"},
      {cudaErrorInvalidClusterSize, "cudaErrorInvalidClusterSize", "invalid cluster size"},
      {cudaErrorNotSupported, "cudaErrorNotSupported", "not supported by the emulator"}};
  for (const ErrorText& text : texts)
    if (text.error == error) return text;
  return {error, "cudaErrorUnknown", "an error that the emulator never raises"};
}

}  // namespace

Settings& settings() {
  static Settings current = [] {
    Settings initial;
    initial.seed = number_from_environment("WEFT_EMULATOR_SEED", initial.seed, 0, INT64_MAX);
    initial.multiprocessors =
        static_cast<int>(number_from_environment("WEFT_EMULATOR_SMS", initial.multiprocessors, 1, 1024));
    initial.count = initial.print_counts = number_from_environment("WEFT_EMULATOR_COUNT", 0, 0, 1) != 0;
    return initial;
  }();
  return current;
}

bool set_capability(int capability) {
  settings().capability = capability;
  return true;
}

int shared_bytes_per_multiprocessor() {
  switch (settings().capability) {
    case 75: return 64 * 1024;
    case 80: return 164 * 1024;
    case 90:
    case 100: return 228 * 1024;
    default: return 100 * 1024;
  }
}

int shared_bytes_per_block() { return shared_bytes_per_multiprocessor() - (settings().capability >= 80 ? 1024 : 0); }

int threads_per_multiprocessor() {
  if (settings().capability == 75) return 1024;
  return shared_bytes_per_multiprocessor() == 100 * 1024 ? 1536 : 2048;
}

}  // namespace weft::emulator

using namespace weft::emulator;

// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name)
cudaError_t cudaGetLastError() { return std::exchange(last_error, cudaSuccess); }
cudaError_t cudaPeekAtLastError() { return last_error; }
const char* cudaGetErrorName(cudaError_t error) { return text_of(error).name; }
const char* cudaGetErrorString(cudaError_t error) { return text_of(error).text; }

cudaError_t cudaGetDeviceCount(int* count) { return answer(count, 1); }
cudaError_t cudaGetDevice(int* device) { return answer(device, 0); }
cudaError_t cudaSetDevice(int device) { return device == 0 ? cudaSuccess : failure(cudaErrorInvalidDevice); }
cudaError_t cudaDeviceSynchronize() { return cudaSuccess; }
cudaError_t cudaRuntimeGetVersion(int* version) { return answer(version, CUDART_VERSION); }
cudaError_t cudaDriverGetVersion(int* version) { return answer(version, CUDART_VERSION); }

cudaError_t cudaGetDeviceProperties(cudaDeviceProp* properties, int device) {
  if (device != 0) return failure(cudaErrorInvalidDevice);
  cudaDeviceProp p{};
  std::snprintf(p.name, sizeof p.name, "Weft emulator");
  p.major = settings().capability / 10;
  p.minor = settings().capability % 10;
  p.multiProcessorCount = settings().multiprocessors;
  p.totalGlobalMem = memory_bytes;
  p.l2CacheSize = l2_bytes;
  p.warpSize = 32;
  p.regsPerBlock = p.regsPerMultiprocessor = 65536;
  p.maxThreadsPerBlock = 1024;
  p.maxThreadsPerMultiProcessor = threads_per_multiprocessor();
  std::ranges::copy(std::array{1024, 1024, 64}, p.maxThreadsDim);
  std::ranges::copy(std::array{INT32_MAX, 65535, 65535}, p.maxGridSize);
  p.sharedMemPerBlock = size_t{48} * 1024;
  p.sharedMemPerBlockOptin = shared_bytes_per_block();
  p.sharedMemPerMultiprocessor = shared_bytes_per_multiprocessor();
  p.clusterLaunch = p.major >= 9 ? 1 : 0;
  p.memoryPoolsSupported = p.unifiedAddressing = p.managedMemory = 1;
  return answer(properties, p);
}

cudaError_t cudaDeviceGetAttribute(int* value, cudaDeviceAttr attribute, int device) {
  cudaDeviceProp p{};
  if (const cudaError_t status = cudaGetDeviceProperties(&p, device); status != cudaSuccess) return status;
  switch (attribute) {
    case cudaDevAttrComputeCapabilityMajor: return answer(value, p.major);
    case cudaDevAttrComputeCapabilityMinor: return answer(value, p.minor);
    case cudaDevAttrMultiProcessorCount: return answer(value, p.multiProcessorCount);
    case cudaDevAttrL2CacheSize: return answer(value, p.l2CacheSize);
    case cudaDevAttrWarpSize: return answer(value, p.warpSize);
    case cudaDevAttrMaxRegistersPerBlock:
    case cudaDevAttrMaxRegistersPerMultiprocessor: return answer(value, p.regsPerBlock);
    case cudaDevAttrMaxThreadsPerBlock: return answer(value, p.maxThreadsPerBlock);
    case cudaDevAttrMaxThreadsPerMultiProcessor: return answer(value, p.maxThreadsPerMultiProcessor);
    case cudaDevAttrMaxGridDimX: return answer(value, p.maxGridSize[0]);
    case cudaDevAttrMaxGridDimY:
    case cudaDevAttrMaxGridDimZ: return answer(value, p.maxGridSize[1]);
    case cudaDevAttrMaxSharedMemoryPerBlock: return answer(value, p.sharedMemPerBlock);
    case cudaDevAttrMaxSharedMemoryPerBlockOptin: return answer(value, p.sharedMemPerBlockOptin);
    case cudaDevAttrMaxSharedMemoryPerMultiprocessor:
      return answer(value, p.sharedMemPerMultiprocessor);
      // The H100's, in kHz and bits, so that cost models choose as they would there.
    case cudaDevAttrClockRate: return answer(value, 1980000);
    case cudaDevAttrMemoryClockRate: return answer(value, 2619000);
    case cudaDevAttrGlobalMemoryBusWidth: return answer(value, 5120);
    case cudaDevAttrClusterLaunch: return answer(value, p.clusterLaunch);
    case cudaDevAttrMemoryPoolsSupported: return answer(value, p.memoryPoolsSupported);
    default: return failure(cudaErrorNotSupported);
  }
}

cudaError_t cudaMalloc(void** pointer, size_t bytes) { return allocate_into(pointer, bytes, cudaMemoryTypeDevice); }
cudaError_t cudaMallocHost(void** pointer, size_t bytes) { return allocate_into(pointer, bytes, cudaMemoryTypeHost); }
cudaError_t cudaHostAlloc(void** pointer, size_t bytes, unsigned) { return cudaMallocHost(pointer, bytes); }
cudaError_t cudaMallocManaged(void** pointer, size_t bytes, unsigned) {
  return allocate_into(pointer, bytes, cudaMemoryTypeManaged);
}
cudaError_t cudaMallocAsync(void** pointer, size_t bytes, cudaStream_t) { return cudaMalloc(pointer, bytes); }
cudaError_t cudaMallocFromPoolAsync(void** pointer, size_t bytes, cudaMemPool_t, cudaStream_t) {
  return cudaMalloc(pointer, bytes);
}
cudaError_t cudaFree(void* pointer) {
  return pointer == nullptr || release(pointer) ? cudaSuccess : failure(cudaErrorInvalidValue);
}
cudaError_t cudaFreeHost(void* pointer) { return cudaFree(pointer); }
cudaError_t cudaFreeAsync(void* pointer, cudaStream_t) { return cudaFree(pointer); }
cudaError_t cudaHostRegister(void* pointer, size_t bytes, unsigned) {
  if (pointer == nullptr || bytes == 0) return failure(cudaErrorInvalidValue);
  return adopt(pointer, bytes) ? cudaSuccess : failure(cudaErrorHostMemoryAlreadyRegistered);
}
cudaError_t cudaHostUnregister(void* pointer) {
  return disown(pointer) ? cudaSuccess : failure(cudaErrorHostMemoryNotRegistered);
}

cudaError_t cudaMemGetInfo(size_t* free, size_t* total) {
  const cudaError_t status = answer(free, memory_bytes - allocated_bytes());
  return status != cudaSuccess ? status : answer(total, memory_bytes);
}

cudaError_t cudaMemcpy2D(void* to, size_t to_pitch, const void* from, size_t from_pitch, size_t width, size_t height,
                         cudaMemcpyKind kind) {
  if (width == 0 || height == 0) return cudaSuccess;
  const std::scoped_lock lock(device_mutex);
  const bool within_device = kind == cudaMemcpyDeviceToDevice;
  if (width > std::min(to_pitch, from_pitch) ||
      !is_valid(to, to_pitch * (height - 1) + width, within_device || kind == cudaMemcpyHostToDevice) ||
      !is_valid(from, from_pitch * (height - 1) + width, within_device || kind == cudaMemcpyDeviceToHost))
    return failure(cudaErrorInvalidValue);
  for (size_t row = 0; row < height; ++row)
    std::memmove(static_cast<Byte*>(to) + row * to_pitch, static_cast<const Byte*>(from) + row * from_pitch, width);
  return cudaSuccess;
}

cudaError_t cudaMemcpy2DAsync(void* to, size_t to_pitch, const void* from, size_t from_pitch, size_t width,
                              size_t height, cudaMemcpyKind kind, cudaStream_t) {
  return cudaMemcpy2D(to, to_pitch, from, from_pitch, width, height, kind);
}

cudaError_t cudaMemcpy(void* to, const void* from, size_t bytes, cudaMemcpyKind kind) {
  return cudaMemcpy2D(to, bytes, from, bytes, bytes, 1, kind);
}
cudaError_t cudaMemcpyAsync(void* to, const void* from, size_t bytes, cudaMemcpyKind kind, cudaStream_t) {
  return cudaMemcpy(to, from, bytes, kind);
}

cudaError_t cudaMemcpyToSymbol(const void* symbol, const void* from, size_t bytes, size_t offset, cudaMemcpyKind) {
  return cudaMemcpy(static_cast<Byte*>(const_cast<void*>(symbol)) + offset, from, bytes, cudaMemcpyDefault);
}

cudaError_t cudaMemcpyFromSymbol(void* to, const void* symbol, size_t bytes, size_t offset, cudaMemcpyKind) {
  return cudaMemcpy(to, static_cast<const Byte*>(symbol) + offset, bytes, cudaMemcpyDefault);
}

cudaError_t cudaMemset(void* to, int value, size_t bytes) {
  if (bytes == 0) return cudaSuccess;
  const std::scoped_lock lock(device_mutex);
  if (!is_valid(to, bytes, true)) return failure(cudaErrorInvalidValue);
  std::memset(to, value, bytes);
  return cudaSuccess;
}

cudaError_t cudaMemsetAsync(void* to, int value, size_t bytes, cudaStream_t) { return cudaMemset(to, value, bytes); }

cudaError_t cudaPointerGetAttributes(cudaPointerAttributes* attributes, const void* pointer) {
  const std::scoped_lock lock(device_mutex);
  const Allocation* allocation = find_allocation(reinterpret_cast<uintptr_t>(pointer));
  cudaPointerAttributes found{};
  found.type = allocation != nullptr ? allocation->type : cudaMemoryTypeUnregistered;
  found.device = allocation != nullptr ? 0 : cudaInvalidDeviceId;
  found.devicePointer = allocation != nullptr ? const_cast<void*>(pointer) : nullptr;
  found.hostPointer = found.type != cudaMemoryTypeDevice ? const_cast<void*>(pointer) : nullptr;
  return answer(attributes, found);
}

cudaError_t cudaDeviceGetDefaultMemPool(cudaMemPool_t* pool, int) {
  return answer(pool, reinterpret_cast<cudaMemPool_t>(0x1000));
}
cudaError_t cudaMemPoolCreate(cudaMemPool_t* pool, const cudaMemPoolProps*) { return new_handle(pool); }
cudaError_t cudaMemPoolDestroy(cudaMemPool_t) { return cudaSuccess; }
cudaError_t cudaMemPoolSetAttribute(cudaMemPool_t, cudaMemPoolAttr, void*) { return cudaSuccess; }
cudaError_t cudaMemPoolTrimTo(cudaMemPool_t, size_t) { return cudaSuccess; }

cudaError_t cudaStreamCreate(cudaStream_t* stream) { return new_handle(stream); }
cudaError_t cudaStreamCreateWithFlags(cudaStream_t* stream, unsigned) { return new_handle(stream); }
cudaError_t cudaStreamDestroy(cudaStream_t) { return cudaSuccess; }
cudaError_t cudaStreamSynchronize(cudaStream_t) { return cudaSuccess; }
cudaError_t cudaStreamQuery(cudaStream_t) { return cudaSuccess; }
cudaError_t cudaStreamWaitEvent(cudaStream_t, cudaEvent_t, unsigned) { return cudaSuccess; }
cudaError_t cudaStreamGetId(cudaStream_t stream, unsigned long long* id) {
  return answer(id, reinterpret_cast<uintptr_t>(stream));
}
cudaError_t cudaStreamIsCapturing(cudaStream_t, cudaStreamCaptureStatus* status) {
  return answer(status, cudaStreamCaptureStatusNone);
}

cudaError_t cudaStreamGetCaptureInfo(cudaStream_t stream, cudaStreamCaptureStatus* status, unsigned long long*,
                                     cudaGraph_t*, const cudaGraphNode_t**,
#if CUDART_VERSION >= 13000
                                     const cudaGraphEdgeData**,
#endif
                                     size_t*) {
  return cudaStreamIsCapturing(stream, status);
}

// No stream ever captures, so there is never a graph for these to act on.
cudaError_t cudaUserObjectCreate(cudaUserObject_t*, void*, cudaHostFn_t, unsigned, unsigned) {
  return failure(cudaErrorNotSupported);
}
cudaError_t cudaUserObjectRelease(cudaUserObject_t, unsigned) { return failure(cudaErrorNotSupported); }
cudaError_t cudaGraphRetainUserObject(cudaGraph_t, cudaUserObject_t, unsigned, unsigned) {
  return failure(cudaErrorNotSupported);
}
cudaError_t cudaStreamBeginCapture(cudaStream_t, cudaStreamCaptureMode) { return failure(cudaErrorNotSupported); }

cudaError_t cudaThreadExchangeStreamCaptureMode(cudaStreamCaptureMode* mode) {
  static thread_local cudaStreamCaptureMode current = cudaStreamCaptureModeGlobal;
  std::swap(*mode, current);
  return cudaSuccess;
}

cudaError_t cudaEventCreate(cudaEvent_t* event) {
  if (event == nullptr) return failure(cudaErrorInvalidValue);
  *event = reinterpret_cast<cudaEvent_t>(new Instant);
  return cudaSuccess;
}
cudaError_t cudaEventCreateWithFlags(cudaEvent_t* event, unsigned) { return cudaEventCreate(event); }
cudaError_t cudaEventRecord(cudaEvent_t event, cudaStream_t) {
  return answer(reinterpret_cast<Instant*>(event), Instant::clock::now());
}
cudaError_t cudaEventSynchronize(cudaEvent_t) { return cudaSuccess; }
cudaError_t cudaEventQuery(cudaEvent_t) { return cudaSuccess; }

cudaError_t cudaEventElapsedTime(float* milliseconds, cudaEvent_t start, cudaEvent_t end) {
  const auto elapsed = *reinterpret_cast<Instant*>(end) - *reinterpret_cast<Instant*>(start);
  return answer(milliseconds, std::chrono::duration<float, std::milli>(elapsed).count());
}

cudaError_t cudaEventDestroy(cudaEvent_t event) {
  delete reinterpret_cast<Instant*>(event);
  return cudaSuccess;
}

cudaError_t cudaFuncGetAttributes(cudaFuncAttributes* attributes, const void*) {
  cudaFuncAttributes found{};
  found.maxThreadsPerBlock = 1024;
  found.ptxVersion = found.binaryVersion = settings().capability;
  found.maxDynamicSharedSizeBytes = shared_bytes_per_block();
  return answer(attributes, found);
}

cudaError_t cudaFuncSetAttribute(const void*, cudaFuncAttribute attribute, int value) {
  const bool too_much = attribute == cudaFuncAttributeMaxDynamicSharedMemorySize && value > shared_bytes_per_block();
  return too_much ? failure(cudaErrorInvalidValue) : cudaSuccess;
}

cudaError_t cudaOccupancyMaxActiveClusters(int* clusters, const void*, const cudaLaunchConfig_t* config) {
  dim3 cluster;
  for (unsigned i = 0; i < config->numAttrs; ++i) {
    const auto& shape = config->attrs[i].val.clusterDim;
    if (config->attrs[i].id == cudaLaunchAttributeClusterDimension) cluster = {shape.x, shape.y, shape.z};
  }
  if (config->blockDim.x * config->blockDim.y * config->blockDim.z * cluster.x * cluster.y * cluster.z == 0)
    return failure(cudaErrorInvalidValue);
  return answer(clusters, resident_clusters(config->blockDim, config->dynamicSmemBytes, cluster));
}

cudaError_t cudaOccupancyMaxActiveBlocksPerMultiprocessorWithFlags(int* blocks, const void*, int threads,
                                                                   size_t shared_bytes, unsigned) {
  if (threads < 1) return failure(cudaErrorInvalidValue);
  return answer(blocks, resident_clusters(threads, shared_bytes, 1) / settings().multiprocessors);
}

cudaError_t cudaOccupancyMaxActiveBlocksPerMultiprocessor(int* blocks, const void* kernel, int threads,
                                                          size_t shared_bytes) {
  return cudaOccupancyMaxActiveBlocksPerMultiprocessorWithFlags(blocks, kernel, threads, shared_bytes, 0);
}
// NOLINTEND(readability-inconsistent-declaration-parameter-name)

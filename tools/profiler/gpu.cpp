#include "gpu.hpp"

#include <algorithm>
#include <tensor/cuda_status.hpp>

#include "text.hpp"

namespace weft::profiler {

Gpu::Gpu(int device) {
  cudaDeviceProp properties{};
  check_cuda(cudaGetDeviceProperties(&properties, device), "read the GPU's properties");
  const auto hertz_of = [&](cudaDeviceAttr clock) {
    int kilohertz = 0;
    check_cuda(cudaDeviceGetAttribute(&kilohertz, clock, device), "read the GPU's clocks");
    return 1e3 * kilohertz;
  };
  name = properties.name;
  capability = 10 * properties.major + properties.minor;
  sms = properties.multiProcessorCount;
  hertz = hertz_of(cudaDevAttrClockRate);
  bytes_per_second = 2 * hertz_of(cudaDevAttrMemoryClockRate) * properties.memoryBusWidth / 8;
  memory_bytes = properties.totalGlobalMem;
  l2_bytes = properties.l2CacheSize;
  shared_bytes_per_block = properties.sharedMemPerBlockOptin;
}

double Gpu::flops_per_second(Type input) const {
  int per_sm_and_clock = 1024;  // GeForce parts reach half of this with fp32 accumulation
  if (input == Type::f32) {
    per_sm_and_clock = capability <= 80 ? 128 : 256;
  } else if (capability == 80) {
    per_sm_and_clock = 2048;
  } else if (capability == 90) {
    per_sm_and_clock = 4096;
  } else if (capability / 10 == 10) {
    per_sm_and_clock = 8192;
  }
  return hertz * sms * per_sm_and_clock;
}

double Gpu::roofline_microseconds(const Problem& problem) const {
  const std::optional<Type> input = problem.a.type->weft;
  if (!input) return 0;
  return 1e6 * std::max(problem.flops() / flops_per_second(*input), problem.bytes() / bytes_per_second);
}

std::string Gpu::describe() const {
  return format(
      "%s\n  compute capability %d.%d, %d SMs at up to %.0f MHz\n  %zu MiB of memory at %.0f GB/s, %zu MiB of L2, "
      "%zu KiB of shared memory a block\n  peak %.0f TFLOP/s in f16 and bf16, %.1f in f32\n",
      name.c_str(), capability / 10, capability % 10, sms, hertz * 1e-6, memory_bytes >> 20, bytes_per_second * 1e-9,
      l2_bytes >> 20, shared_bytes_per_block >> 10, flops_per_second(Type::bf16) * 1e-12,
      flops_per_second(Type::f32) * 1e-12);
}

}  // namespace weft::profiler

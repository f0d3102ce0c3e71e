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

double Gpu::flops_per_second(Math math) const {
  const bool blackwell = capability / 10 == 10;
  // For each SM and clock. GeForce parts reach half of 1024 with fp32 accumulation.
  const double half = capability == 80 ? 2048 : capability == 90 ? 4096 : blackwell ? 8192 : 1024;
  const auto per_clock = [&]() -> double {
    switch (math) {
      case Math::half: break;
      case Math::fp8:
      case Math::fp8_fast: return capability < 89 ? half : 2 * half;
      case Math::int8: return 2 * half;
      case Math::int4: return capability < 90 ? 4 * half : 2 * half;
      case Math::tf32: return half / 2;
      case Math::bf16x3: return half / 6;
      case Math::f16x2: return half / 3;
      case Math::fma: return capability <= 80 ? 128 : 256;
      case Math::f64: return capability == 90 ? 256 : capability == 80 || blackwell ? 128 : 4;
    }
    return half;
  };
  return hertz * sms * per_clock();
}

double Gpu::roofline_microseconds(Math math, double flops, double bytes) const {
  return 1e6 * std::max(flops / flops_per_second(math), bytes / bytes_per_second);
}

std::string Gpu::describe() const {
  std::string text = format(
      "%s\n  compute capability %d.%d, %d SMs at up to %.0f MHz\n  %zu MiB of memory at %.0f GB/s, %zu MiB of L2, "
      "%zu KiB of shared memory a block\n  peak TFLOP/s:",
      name.c_str(), capability / 10, capability % 10, sms, hertz * 1e-6, memory_bytes >> 20, bytes_per_second * 1e-9,
      l2_bytes >> 20, shared_bytes_per_block >> 10);
  for (const Math math :
       {Math::half, Math::fp8, Math::int8, Math::int4, Math::tf32, Math::f16x2, Math::bf16x3, Math::fma, Math::f64}) {
    text += format("%s %s %.1f", math == Math::half ? "" : ",", name_of(math), flops_per_second(math) * 1e-12);
  }
  return text + '\n';
}

}  // namespace weft::profiler

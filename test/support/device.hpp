// For tests that launch kernels.
#pragma once

#include <tensor/buffer.hpp>
#include <vector>

namespace weft::test {

// The compute capability, times 10.
inline int capability() {
  const auto ask = [](cudaDeviceAttr attribute) {
    int answer = 0;
    check_cuda(cudaDeviceGetAttribute(&answer, attribute, 0), "read the compute capability");
    return answer;
  };
  return 10 * ask(cudaDevAttrComputeCapabilityMajor) + ask(cudaDevAttrComputeCapabilityMinor);
}

// 1, 2, 3...
template <class T>
Buffer<T> counting_buffer(int64_t size) {
  Buffer<T> buffer(size);
  for (int64_t i = 0; i < size; ++i) buffer[i] = static_cast<T>(i + 1);
  buffer.upload();
  return buffer;
}

template <class T>
std::vector<float> downloaded(Buffer<T>& buffer) {
  buffer.download();
  return {buffer.host(), buffer.host() + buffer.size()};
}

}  // namespace weft::test

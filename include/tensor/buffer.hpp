// An array that exists both on the host and on the device, for tests and examples.
//
//   weft::Buffer<weft::bf16> a(m * k);
//   a.fill_random(1);
//   kernel<<<grid, block>>>(a.device());
//   a.download();
//   float first = a[0];
#pragma once

#include "cuda_status.hpp"
#include "host_array.hpp"
#include "random.hpp"

namespace weft {

template <class T>
class Buffer {
 public:
  // Both copies start as zeros. Throws if there is no GPU or too little memory.
  explicit Buffer(int64_t size, Where where = {}) : host_(size, where) {
    if (size == 0) return;
    check_cuda(cudaMalloc(&device_, bytes()), "allocate a Buffer", where);
    const cudaError_t status = cudaMemset(device_, 0, bytes());
    if (status != cudaSuccess) cudaFree(device_);
    check_cuda(status, "clear a Buffer", where);
  }
  Buffer(Buffer&& other) noexcept { *this = static_cast<Buffer&&>(other); }
  Buffer& operator=(Buffer&& other) noexcept {
    void* const device = device_;
    device_ = other.device_;
    other.device_ = device;
    host_ = static_cast<detail::HostArray<T>&&>(other.host_);
    return *this;
  }
  ~Buffer() {
    if (device_ != nullptr) cudaFree(device_);
  }

  [[nodiscard]] int64_t size() const { return host_.size(); }
  [[nodiscard]] size_t bytes() const { return size() * sizeof(T); }

  [[nodiscard]] T* host() { return host_.data(); }
  [[nodiscard]] const T* host() const { return host_.data(); }
  [[nodiscard]] T* device() { return static_cast<T*>(device_); }
  [[nodiscard]] const T* device() const { return static_cast<const T*>(device_); }

  // An element of the host copy.
  T& operator[](int64_t index) { return host_[index]; }
  const T& operator[](int64_t index) const { return host_[index]; }

  // The fills set both copies.
  void fill(T value, Where where = {}) {
    for (int64_t i = 0; i < size(); ++i) host_[i] = value;
    upload(where);
  }
  // Uniform in [low, high), then converted to T. A seed gives the same values on every machine.
  void fill_random(uint64_t seed, double low = -1, double high = 1, Where where = {}) {
    for (int64_t i = 0; i < size(); ++i) host_[i] = T(static_cast<float>(random_uniform(seed, i, low, high)));
    upload(where);
  }

  void upload(Where where = {}) { transfer(device_, static_cast<const void*>(host()), cudaMemcpyHostToDevice, where); }
  void download(Where where = {}) { transfer(static_cast<void*>(host()), device_, cudaMemcpyDeviceToHost, where); }

 private:
  // cudaMemcpy alone is not ordered with non-blocking streams, and may return before an upload has arrived.
  void transfer(void* to, const void* from, cudaMemcpyKind kind, Where where) {
    if (size() == 0) return;
    check_cuda(cudaDeviceSynchronize(), "finish the work before a Buffer's copy", where);
    check_cuda(cudaMemcpy(to, from, bytes(), kind), "copy a Buffer", where);
    check_cuda(cudaDeviceSynchronize(), "finish a Buffer's copy", where);
  }

  detail::HostArray<T> host_;
  void* device_ = nullptr;
};

}  // namespace weft

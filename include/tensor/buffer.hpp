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
#include "number.hpp"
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
  // Uniform in [low, high), then converted to T; so is each part of a complex number and each half of an s4 or u4.
  // A seed gives the same values on every machine.
  void fill_random(uint64_t seed, double low, double high = 1, Where where = {}) {
    for (int64_t i = 0; i < size(); ++i) {
      const auto draw = [&](uint64_t sequence) { return random_uniform(sequence, i, low, high); };
      if constexpr (std::is_same_v<T, s4> || std::is_same_v<T, u4>) {
        for (const int half : {0, 1}) host_[i].set(half, static_cast<int>(draw(half == 0 ? seed : ~seed)));
      } else if constexpr (std::is_same_v<T, cf32> || std::is_same_v<T, cf64>) {
        host_[i] = T(static_cast<typename T::Part>(draw(seed)), static_cast<typename T::Part>(draw(~seed)));
      } else {
        host_[i] = T(static_cast<std::conditional_t<std::is_same_v<T, double>, double, float>>(draw(seed)));
      }
    }
    upload(where);
  }
  // In [-1, 1), or for an 8-bit or 4-bit integer, any value that it holds.
  void fill_random(uint64_t seed, Where where = {}) {
    if constexpr (std::is_same_v<T, s8> || std::is_same_v<T, u8> || std::is_same_v<T, s4> || std::is_same_v<T, u4>) {
      for (int64_t i = 0; i < size(); ++i) reinterpret_cast<u8*>(host())[i] = static_cast<u8>(random_bits(seed, i));
      upload(where);
    } else {
      fill_random(seed, -1, 1, where);
    }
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

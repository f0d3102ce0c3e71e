// A zeroed array on the heap. <vector> or <memory> would cost more compile time than the rest of this layer.
#pragma once

#include <cstdlib>

#include "../layout/error.hpp"

namespace weft::detail {

template <class T>
class HostArray {
 public:
  HostArray() = default;
  explicit HostArray(int64_t size, Where where = {}) : size_(size) {
    if (size < 0) refuse(where, "the number of elements is %lld; it cannot be negative", size);
    if (size == 0) return;
    if (size <= PTRDIFF_MAX / int64_t{sizeof(T)}) data_ = static_cast<T*>(std::calloc(size, sizeof(T)));
    if (data_ == nullptr) refuse(where, "out of host memory for %lld elements of %lld bytes", size, sizeof(T));
  }
  HostArray(HostArray&& other) noexcept { swap(other); }
  HostArray& operator=(HostArray&& other) noexcept {
    swap(other);
    return *this;
  }
  ~HostArray() { std::free(static_cast<void*>(data_)); }

  [[nodiscard]] T* data() const { return data_; }
  [[nodiscard]] int64_t size() const { return size_; }
  T& operator[](int64_t index) const { return data_[index]; }

 private:
  void swap(HostArray& other) noexcept {
    T* const data = data_;
    const int64_t size = size_;
    data_ = other.data_;
    size_ = other.size_;
    other.data_ = data;
    other.size_ = size;
  }

  T* data_ = nullptr;
  int64_t size_ = 0;
};

}  // namespace weft::detail

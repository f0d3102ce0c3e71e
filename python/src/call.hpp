// One call from Python: the arrays it reads and makes, and the GPU and stream that it runs on.
#pragma once

#include <nanobind/ndarray.h>

#include <algorithm>
#include <array>
#include <gemm/options.hpp>
#include <gemm/workspace_allocator.hpp>
#include <optional>
#include <string>
#include <vector>

#include "memory.hpp"
#include "module.hpp"

namespace weft::python {

// Extents or strides.
class Numbers {
 public:
  static constexpr int max_size = 12;

  Numbers() = default;
  Numbers(std::initializer_list<int64_t> values) {
    for (const int64_t value : values) insert(size_, value);
  }

  [[nodiscard]] int size() const { return size_; }
  [[nodiscard]] const int64_t* begin() const { return values_.data(); }
  [[nodiscard]] const int64_t* end() const { return begin() + size_; }
  // A negative index counts from the end.
  int64_t& operator[](int i) { return values_[i < 0 ? size_ + i : i]; }
  int64_t operator[](int i) const { return values_[i < 0 ? size_ + i : i]; }
  bool operator==(const Numbers& other) const { return std::equal(begin(), end(), other.begin(), other.end()); }

  void insert(int place, int64_t value) {
    if (size_ == max_size) throw Error("an array has more than the limit of %d dimensions", max_size);
    for (int i = size_++; i > place; --i) values_[i] = values_[i - 1];
    values_[place] = value;
  }
  void push(int64_t value) { insert(size_, value); }
  void erase(int place) {
    for (--size_; place < size_; ++place) values_[place] = values_[place + 1];
  }

  [[nodiscard]] nb::tuple to_tuple() const;
  [[nodiscard]] std::string text() const { return nb::str(to_tuple()).c_str(); }

 private:
  int size_ = 0;
  std::array<int64_t, max_size> values_ = {};
};

// What a library has yet to apply to the numbers in memory. These are the values of Library.pending.
enum class Pending : std::uint8_t { nothing, conjugation, other };

struct Array {
  const char* name = nullptr;  // of the argument; null if it was left out
  nb::handle source{};         // the library's array, which lives as long as the Call
  char* data = nullptr;
  Type type = Type::f32;
  Numbers shape{}, strides{};
  Pending pending = Pending::nothing;

  explicit operator bool() const { return name != nullptr; }
  [[nodiscard]] int rank() const { return shape.size(); }
  [[nodiscard]] bool empty() const { return std::ranges::find(shape, 0) != shape.end(); }
  [[nodiscard]] std::pair<char*, char*> span() const;
  void insert_axis(int place) {
    shape.insert(place, 1);
    strides.insert(place, 0);
  }
};

// From Weft's name for it, such as "f16".
Type type_named(std::string_view name);

struct Library;

class Call {
 public:
  // The library of this array gives the stream, and allocates. Its GPU is current while the Call lasts.
  Call(const char* name, nb::handle leader);
  Call(const Call&) = delete;
  Call& operator=(const Call&) = delete;
  ~Call();

  [[nodiscard]] cudaStream_t stream() const { return stream_; }

  // Of an array or a weft.View; None gives an Array that is false.
  Array read(const char* name, nb::handle object) { return view(name, object, false); }
  Array write(const char* name, nb::handle object) { return view(name, object, true); }
  Scalar scalar(const char* name, nb::handle object);

  // These are dense and row-major.
  Array empty(const char* name, const Numbers& shape, Type type);
  Array copy(const Array& x, const Numbers& broadcast_shape);
  static void assign(const Array& to, const Array& from);

  // Runs `work`, which calls the C++ library, without the interpreter's lock.
  template <class Work>
  void launch(Work work) {
    std::optional<Lender> lender;
    if (lends_workspace()) lender.emplace(*this);
    std::optional<nb::gil_scoped_release> unlocked;
    if (!emulated) unlocked.emplace();
    work();
    if (must_wait_) wait();
  }

  void wait() const;

 private:
  class Lender : public WorkspaceAllocator {
   public:
    explicit Lender(Call& call) : call_(call) {}
    void* allocate(size_t bytes) override;

   private:
    Call& call_;
  };

  Array view(const char* name, nb::handle object, bool written);
  Array import(const char* name, nb::handle object, bool written);
  Array adopt(const char* name, nb::object made, Type type);
  void check_device(const char* name, nb::dlpack::device device) const;
  [[nodiscard]] bool lends_workspace() const;

  Admission admission_;
  nb::handle leader_;
  const Library& library_;
  int device_ = -1, outer_device_ = -1;
  cudaStream_t stream_ = nullptr;
  bool must_wait_ = false;  // some array's library cannot be told that work is under way on the stream
  std::vector<nb::object> made_;
  std::vector<nb::ndarray<nb::ro>> imported_;
};

}  // namespace weft::python

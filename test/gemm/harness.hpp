// Runs one GEMM through the public call, with NaN all round its operands, and checks everything it could have touched.
#pragma once

#include <gmock/gmock.h>

#include <gemm/library.hpp>
#include <optional>
#include <string>
#include <tensor/buffer.hpp>
#include <tensor/reference.hpp>

namespace weft::test {

#ifdef WEFT_EMULATED
inline constexpr bool emulated = true;
#else
inline constexpr bool emulated = false;
#endif

enum class Batching : std::uint8_t { strided, broadcast, pointers };

// Where a matrix lies in its allocation, in elements.
struct Storage {
  Order order = Order::row;
  int padding = 0;    // after each row, or each column if column-major
  int alignment = 1;  // the leading dimension is then rounded up to a multiple of this
  int offset = 0;     // from a 256-byte boundary
  int gap = 0;        // between the matrices of a batch
  Batching batching = Batching::strided;
};

struct Case {
  int64_t m = 1, n = 1, k = 1;
  int64_t batch_count = 1;
  Type input = Type::bf16;
  Type output = input;
  Storage a = {};
  Storage b = {.order = Order::column};
  std::optional<Storage> c = {};  // left out, C is D
  Storage d = {};
  float alpha = 1;
  float beta = 0;
  bool scalars_on_device = false;
  int max_sms = 0;
  const char* kernel = nullptr;
  int split_k = 0;
  bool guard_bands = true;  // without them, a memory checker sees a read past either end
  uint64_t seed = 1;
};

std::ostream& operator<<(std::ostream& out, const Case& test);

// A batch of matrices on the host and the device. Every other byte of the allocation is 0xff, a NaN in each type.
class GuardedMatrix {
 public:
  // One matrix of the host copy, as compare() and ReferenceGemm take it.
  struct Slice {
    const GuardedMatrix& matrix;
    int64_t batch;
    float operator()(int64_t row, int64_t column) const { return matrix.get(row, column, batch); }
  };

  GuardedMatrix(Type type, int64_t rows, int64_t columns, int64_t batch_count = 1, Storage storage = {},
                bool guard_bands = true);

  [[nodiscard]] const AnyMatrix& view() const { return view_; }
  [[nodiscard]] Slice slice(int64_t batch = 0) const { return {*this, batch}; }
  [[nodiscard]] float get(int64_t row, int64_t column, int64_t batch = 0) const;
  void set(int64_t row, int64_t column, float value, int64_t batch = 0);

  // These change the host copy only.
  void fill(float value);
  void fill_random(uint64_t seed);

  void upload() { bytes_.upload(); }
  void download() { bytes_.download(); }
  [[nodiscard]] std::string host_bytes() const { return {bytes_.host(), bytes_.bytes()}; }
  [[nodiscard]] bool device_matches_host() const;

  // Of the host copy.
  [[nodiscard]] bool guards_intact() const;
  [[nodiscard]] int64_t count_nan() const;

  // `reference` is for the given matrix of the batch.
  [[nodiscard]] testing::AssertionResult matches(const ReferenceGemm& reference, int64_t batch = 0,
                                                 int64_t max_elements = INT64_MAX) const;

 private:
  [[nodiscard]] int64_t start_of(int64_t batch) const;
  [[nodiscard]] int64_t index_of(int64_t row, int64_t column, int64_t batch) const;
  template <class Visit>
  void for_each_line(Visit visit) const;

  AnyMatrix view_;
  int64_t first_;   // the index of the first element
  int64_t stride_;  // between the stored matrices
  Buffer<char> bytes_;
  Buffer<const void*> pointers_{0};
};

template <int Mode>
int64_t size(const GuardedMatrix::Slice& slice) {
  return Mode == 0 ? slice.matrix.view().rows : slice.matrix.view().columns;
}

// The operands of a Case. Those that the call may read hold random numbers, and the others NaN.
class Problem {
 public:
  explicit Problem(const Case& test);

  // After changing the host copies.
  void upload();
  [[nodiscard]] Plan plan() const { return plan_gemm(a.view(), b.view(), d.view(), options); }
  void launch() const { gemm(a.view(), b.view(), d.view(), options); }
  // Waits, then checks D, its guard bands, and that the inputs are unchanged.
  [[nodiscard]] testing::AssertionResult verify();

  GuardedMatrix a, b, d;
  std::optional<GuardedMatrix> c;
  GemmOptions options;

 private:
  Case test_;
  Buffer<float> scalars_;
};

// Sets up, launches and verifies.
testing::AssertionResult computes(const Case& test);

struct TypePair {
  Type input, output;
};
inline constexpr TypePair type_pairs[] = {{Type::f16, Type::f16},
                                          {Type::bf16, Type::bf16},
                                          {Type::f16, Type::f32},
                                          {Type::bf16, Type::f32},
                                          {Type::f32, Type::f32}};
inline constexpr Order orders[] = {Order::row, Order::column};

// A non-blocking stream.
class Stream {
 public:
  Stream() { check_cuda(cudaStreamCreateWithFlags(&stream_, cudaStreamNonBlocking), "create a stream"); }
  Stream(const Stream&) = delete;
  Stream& operator=(const Stream&) = delete;
  ~Stream() { cudaStreamDestroy(stream_); }
  operator cudaStream_t() const { return stream_; }

 private:
  cudaStream_t stream_ = nullptr;
};

}  // namespace weft::test

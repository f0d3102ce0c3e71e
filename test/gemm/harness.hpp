// Runs one GEMM through the public call, with NaN all round its operands, and checks everything it could have touched.
#pragma once

#include <gmock/gmock.h>

#include <string>
#include <tensor/buffer.hpp>
#include <tensor/reference.hpp>
#include <tensor/sample.hpp>

#include "cases.hpp"

namespace weft::test {

// A batch of matrices on the host and the device. Every other byte of the allocation is 0xff, a NaN in each type that
// has one.
class GuardedMatrix {
 public:
  // Some rows and columns of one matrix of the host copy, with its scales and conjugation, as ReferenceGemm takes it.
  struct Slice {
    const GuardedMatrix& matrix;
    int64_t batch = 0;
    Sample rows{matrix.view().rows}, columns{matrix.view().columns};
    const GuardedMatrix* scales = nullptr;
    cf64 operator()(int64_t row, int64_t column) const;
  };

  GuardedMatrix(Type type, int64_t rows, int64_t columns, int64_t batch_count = 1, Storage storage = {},
                bool guard_bands = true);

  [[nodiscard]] const AnyMatrix& view() const { return view_; }
  [[nodiscard]] cf64 element(int64_t row, int64_t column, int64_t batch = 0) const;
  [[nodiscard]] double get(int64_t row, int64_t column, int64_t batch = 0) const {
    return element(row, column, batch).real;
  }
  void set(int64_t row, int64_t column, cf64 value, int64_t batch = 0);

  // These change the host copy only.
  void fill(cf64 value);
  void fill_random(uint64_t seed, double low, double high);
  void fill_random(uint64_t seed);

  void upload() { bytes_.upload(); }
  void download() { bytes_.download(); }
  [[nodiscard]] std::string host_bytes() const { return {bytes_.host(), bytes_.bytes()}; }
  [[nodiscard]] bool device_matches_host() const;

  // Of the host copy.
  [[nodiscard]] bool guards_intact() const;
  [[nodiscard]] int64_t count_nan() const;
  [[nodiscard]] int64_t count_other_than(double value) const;

 private:
  [[nodiscard]] int64_t start_of(int64_t batch) const;
  [[nodiscard]] int64_t index_of(int64_t row, int64_t column, int64_t batch) const;
  template <class Visit>
  void for_each_line(Visit visit) const;
  template <class Visit>
  void for_each_element(Visit visit) const;

  AnyMatrix view_;
  int64_t first_;   // the index of the first element
  int64_t stride_;  // between the stored matrices
  Buffer<char> bytes_;
  Buffer<const void*> pointers_{0};
};

template <int Mode>
int64_t size(const GuardedMatrix::Slice& slice) {
  return Mode == 0 ? slice.rows.count : slice.columns.count;
}

// Of the host copies of one matrix of each batch.
ReferenceGemm product_of(const GuardedMatrix& a, const GuardedMatrix& b, int64_t batch = 0);

// Of more than `max_elements`, a sample is checked.
testing::AssertionResult matches(const GuardedMatrix::Slice& d, const ReferenceGemm& reference,
                                 int64_t max_elements = INT64_MAX);

// The operands of a Case. Those that the call may read hold random numbers, and the others NaN.
class Problem {
 public:
  explicit Problem(const Case& test);

  // After changing the host copies.
  void upload();
  [[nodiscard]] Plan plan() const { return plan_gemm(a.view(), b.view(), d.view(), options); }
  void launch() const { gemm(a.view(), b.view(), d.view(), options); }
  // Uploads, launches and downloads D.
  void run();
  // Waits, then checks D, its guard bands, and that the inputs are unchanged.
  [[nodiscard]] testing::AssertionResult verify();

  GuardedMatrix a, b, d;
  std::optional<GuardedMatrix> c, scale_a, scale_b;
  GemmOptions options;

 private:
  Case test_;
  Buffer<cf64> scalars_;
  Buffer<float> workspace_;
};

// Sets up, launches and verifies.
testing::AssertionResult computes(const Case& test);

// The same, by the cost model's choice and by each of kernels_for().
testing::AssertionResult every_family_computes(const Case& test);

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

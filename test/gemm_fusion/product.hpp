// A product whose sums are exact in fp32, in any order. So a fusion's result may differ from the reference only by
// its own arithmetic and one rounding, and a sum that was rounded on the way shows.
#pragma once

#include <functional>
#include <gemm/fusion_library.hpp>

#include "../gemm/harness.hpp"

namespace weft::test {

class ExactProduct {
 public:
  // test.n counts the columns of D. What the call may not read is NaN.
  ExactProduct(const Case& test, bool gated);

  // alpha * A * B
  [[nodiscard]] double operator()(int64_t row, int64_t column, int64_t batch) const {
    return sums_[(batch * test_.m + row) * b.view().columns + column];
  }

  // These are on the device too. Inputs are random, and outputs NaN.
  [[nodiscard]] GuardedMatrix input(Type type, Storage storage) const;
  [[nodiscard]] GuardedMatrix output(Type type, Storage storage) const;
  [[nodiscard]] GuardedMatrix vector(Type type, int64_t length, int stride = 1) const;
  [[nodiscard]] GuardedMatrix totals(Per per) const;

  GuardedMatrix a, b;
  GemmOptions options;

 private:
  Case test_;
  std::vector<double> sums_;
  Buffer<float> alpha_{1}, workspace_{1};
};

using Formula = std::function<double(int64_t row, int64_t column, int64_t batch)>;

// Downloads `output`, and checks it and its guard bands. `slack` is relative to 1 + |value|.
testing::AssertionResult holds(GuardedMatrix& output, const Formula& formula, double slack = 4e-6);

// The same, for the reduction of the `rows` x `columns` values of `formula`.
testing::AssertionResult holds_totals(GuardedMatrix& totals, Reduce how, Per per, int64_t rows, int64_t columns,
                                      const Formula& formula);

double activated(Activation activation, double x);

template <class T>
T* pointer_to(const GuardedMatrix& x) {
  return static_cast<T*>(const_cast<void*>(x.view().data));
}

template <class T, Order MemoryOrder>
Matrix<T, MemoryOrder> as_matrix(const GuardedMatrix& x) {
  Matrix<T, MemoryOrder> result(nullptr, 0, 0, 0);
  static_cast<AnyMatrix&>(result) = x.view();
  return result;
}

template <class T, Per Each>
Vector<T, Each> as_vector(const GuardedMatrix& x) {
  return {{x.view().data, x.view().type, Each, x.view().ld, x.view().batch_stride}};
}

}  // namespace weft::test

// One convolution with NaN all round its tensors. The inputs are small integers, so every sum is exact.
#pragma once

#include <functional>
#include <gemm/conv.hpp>

#include "../gemm/harness.hpp"

namespace weft::test {

inline constexpr ConvKind conv_kinds[] = {ConvKind::forward, ConvKind::backward_data, ConvKind::backward_weights};

struct ConvCase {
  Convolution conv;
  ConvKind kind = ConvKind::forward;
  Type input = Type::bf16, output = input;
  Storage images = {};  // of x and y; the filter has only the offset
  double alpha = 1, beta = 0;
  const char* kernel = nullptr;
  int split_k = 0, max_sms = 0;
  bool workspace = true;  // if not, the call is lent one too small to use
};

std::ostream& operator<<(std::ostream& out, const ConvCase& test);

class ConvRun {
 public:
  explicit ConvRun(const ConvCase& test);

  // After changing the host copies.
  void upload();
  void launch() const { convolve(test_.kind, test_.conv, a.view(), b.view(), d.view(), options); }
  [[nodiscard]] ConvPlan plan() const {
    return plan_conv(test_.kind, test_.conv, a.view(), b.view(), d.view(), options);
  }

  // finish(alpha * sum + beta * the old d, row, column) is what d should be before rounding, to within `slack`.
  using Finish = std::function<double(double, int64_t, int64_t)>;
  [[nodiscard]] testing::AssertionResult verify(const Finish& finish = {}, double slack = 0);

  GuardedMatrix a, b, d;
  GemmOptions options;

 private:
  [[nodiscard]] std::vector<double> sums() const;

  ConvCase test_;
  Buffer<float> workspace_{1};
};

void fill_small_integers(GuardedMatrix& x, uint64_t seed);

testing::AssertionResult convolves(const ConvCase& test);

// The same by each kernel that takes the case, and with `fewest` of them at least.
testing::AssertionResult every_kernel_convolves(ConvCase test, int fewest = 1);

}  // namespace weft::test

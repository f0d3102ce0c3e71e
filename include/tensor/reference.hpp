// alpha * A * B + beta * C in double precision on the host, to check a kernel against with compare().
#pragma once

#include "host_array.hpp"
#include "tolerance.hpp"

namespace weft {

// The operands are rank-2 Tensors in host memory, of any layout: A is (m,k), B is (k,n) and C is (m,n), as in BLAS.
// They are copied, so C may be overwritten afterwards. An element is computed when it is asked for, so checking a
// sample of a large product is cheap.
class ReferenceGemm {
 public:
  template <class A, class B>
  ReferenceGemm(const A& a, const B& b, double alpha = 1, Where where = {})
      : m_(size<0>(a)), n_(size<1>(b)), k_(size<1>(a)), alpha_(alpha) {
    if (const int64_t rows = size<0>(b); rows != k_) {
      refuse(where, "ReferenceGemm: A has %lld columns but B has %lld rows", k_, rows);
    }
    if (alpha == 0) k_ = 0;  // as in BLAS, A and B are not read
    a_ = gather(m_, k_, [&](int64_t row, int64_t k) { return a(row, k); });
    b_ = gather(n_, k_, [&](int64_t column, int64_t k) { return b(k, column); });
  }

  template <class A, class B, class C>
  ReferenceGemm(const A& a, const B& b, const C& c, double alpha, double beta, Where where = {})
      : ReferenceGemm(a, b, alpha, where) {
    const int64_t rows = size<0>(c);
    const int64_t columns = size<1>(c);
    if (rows != m_ || columns != n_) {
      refuse(where, "ReferenceGemm: C is %lld x %lld but A * B is %lld x %lld", rows, columns, m_, n_);
    }
    beta_ = beta;
    if (beta != 0) c_ = gather(m_, n_, c);
  }

  [[nodiscard]] int64_t rows() const { return m_; }
  [[nodiscard]] int64_t columns() const { return n_; }

  Expected operator()(int64_t row, int64_t column) const {
    const float* a = a_.data() + row * k_;
    const float* b = b_.data() + column * k_;
    // Two sums, so that neither addition waits for the other.
    DotProduct dot;
    DotProduct odd;
    for (int64_t k = 0; k + 1 < k_; k += 2) {
      dot.add(a[k], b[k]);
      odd.add(a[k + 1], b[k + 1]);
    }
    if (k_ % 2 == 1) dot.add(a[k_ - 1], b[k_ - 1]);
    dot = {dot.sum + odd.sum, dot.magnitude + odd.magnitude, k_};
    return expected_in_fp32(dot, alpha_, beta_ == 0 ? 0 : beta_ * c_[row * n_ + column]);
  }

 private:
  // A float holds every f16 and bf16 exactly.
  template <class Source>
  static detail::HostArray<float> gather(int64_t lines, int64_t length, const Source& source) {
    detail::HostArray<float> result(lines * length);
    for (int64_t line = 0; line < lines; ++line) {
      for (int64_t i = 0; i < length; ++i) result[line * length + i] = static_cast<float>(source(line, i));
    }
    return result;
  }

  int64_t m_, n_, k_;
  double alpha_;
  double beta_ = 0;
  detail::HostArray<float> a_, b_, c_;
};

}  // namespace weft

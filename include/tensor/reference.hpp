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
  ReferenceGemm(const A& a, const B& b, cf64 alpha = 1, Where where = {})
      : arithmetic(default_arithmetic<std::remove_cvref_t<decltype(a(0, 0))>>()),
        m_(size<0>(a)),
        n_(size<1>(b)),
        k_(size<1>(a)),
        alpha_(alpha) {
    if (const int64_t rows = size<0>(b); rows != k_) {
      refuse(where, "ReferenceGemm: A has %lld columns but B has %lld rows", k_, rows);
    }
    if (alpha == 0) k_ = 0;  // as in BLAS, A and B are not read
    a_ = Lines(m_, k_, [&](int64_t row, int64_t k) { return a(row, k); });
    b_ = Lines(n_, k_, [&](int64_t column, int64_t k) { return b(k, column); });
  }

  template <class A, class B, class C>
  ReferenceGemm(const A& a, const B& b, const C& c, cf64 alpha, cf64 beta, Where where = {})
      : ReferenceGemm(a, b, alpha, where) {
    const int64_t rows = size<0>(c);
    const int64_t columns = size<1>(c);
    if (rows != m_ || columns != n_) {
      refuse(where, "ReferenceGemm: C is %lld x %lld but A * B is %lld x %lld", rows, columns, m_, n_);
    }
    beta_ = beta;
    if (beta != 0) c_ = Lines(m_, n_, c);
  }

  [[nodiscard]] int64_t rows() const { return m_; }
  [[nodiscard]] int64_t columns() const { return n_; }

  // Of a real product.
  Expected operator()(int64_t row, int64_t column) const {
    const double* a = a_.real.data() + row * k_;
    const double* b = b_.real.data() + column * k_;
    DotProduct dot{0, 0, k_, a_.largest[row], b_.largest[column]};
    // Two sums, so that neither addition waits for the other.
    DotProduct odd;
    const auto add = [&](DotProduct& to, int64_t k) {
      to.sum += a[k] * b[k];
      to.magnitude += ::fabs(a[k] * b[k]);
    };
    for (int64_t k = 0; k + 1 < k_; k += 2) {
      add(dot, k);
      add(odd, k + 1);
    }
    if (k_ % 2 == 1) add(dot, k_ - 1);
    dot.sum += odd.sum;
    dot.magnitude += odd.magnitude;
    return expected_in(arithmetic, dot, alpha_.real, beta_ == 0 ? 0 : beta_.real * c_.real[row * n_ + column]);
  }

  [[nodiscard]] ComplexExpected complex(int64_t row, int64_t column) const {
    ComplexDotProduct dot;
    for (int64_t k = 0; k < k_; ++k) dot.add(a_[row * k_ + k], b_[column * k_ + k]);
    return expected_in(arithmetic, dot, alpha_, beta_, beta_ == 0 ? 0 : c_[row * n_ + column]);
  }

  // What sets the tolerance: at first the standard precision of A's type. gemm/accuracy.hpp has the others.
  Arithmetic arithmetic;

 private:
  template <class T>
  static constexpr Arithmetic default_arithmetic() {
    if (std::is_integral_v<T>) return arithmetic_of(Type::s32);
    if (std::is_same_v<T, double> || std::is_same_v<T, cf64>) return arithmetic_of(Type::f64);
    if (std::is_same_v<T, e4m3> || std::is_same_v<T, e5m2>) return arithmetic_of(Type::e4m3);
    return arithmetic_of(std::is_same_v<T, tf32> ? Type::tf32 : Type::f32);
  }

  struct Lines {
    detail::HostArray<double> real, imag, largest;  // imag is empty while every imaginary part is 0

    Lines() = default;
    template <class Source>
    Lines(int64_t count, int64_t length, const Source& source) : real(count * length), largest(count) {
      for (int64_t line = 0; line < count; ++line) {
        for (int64_t i = 0; i < length; ++i) {
          const cf64 number = widened(source(line, i));
          real[line * length + i] = number.real;
          if (::fabs(number.real) > largest[line]) largest[line] = ::fabs(number.real);
          if (number.imag == 0) continue;
          if (imag.size() == 0) imag = detail::HostArray<double>(count * length);
          imag[line * length + i] = number.imag;
        }
      }
    }
    cf64 operator[](int64_t index) const { return {real[index], imag.size() == 0 ? 0 : imag[index]}; }
  };

  int64_t m_, n_, k_;
  cf64 alpha_;
  cf64 beta_ = 0;
  Lines a_, b_, c_;
};

}  // namespace weft

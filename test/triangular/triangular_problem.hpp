// One triangular call, with NaN round its operands and wherever else it must not read, and its plain reference.
#pragma once

#include <cmath>

#include <gemm/accuracy.hpp>
#include <gemm/triangular.hpp>
#include <tensor/element.hpp>

#include "../gemm/harness.hpp"

namespace weft::test::triangular {

enum class Call : std::uint8_t { syrk, herk, syr2k, her2k, symm, hemm, trmm, trmm_in_place };

struct Form {
  Call call;
  Triangle triangle = Triangle::lower;
  Side side = Side::left;
  Diagonal diagonal = Diagonal::stored;
};

inline cf64 conjugate_of(cf64 x) { return {x.real, -x.imag}; }

// Of the Case's sizes, m is the side of the square matrix. A rank-k call uses k, and the others n.
class TriangularProblem {
 public:
  TriangularProblem(Form form, const Case& test)
      : form_(form),
        test_(test),
        rank_(form.call <= Call::her2k),
        hermitian_(form.call == Call::herk || form.call == Call::her2k || form.call == Call::hemm),
        left_(form.side == Side::left),
        scalars_(2),
        workspace_(test.workspace ? 0 : 1),
        a(test.input, test.m, rank_ ? test.k : test.m, test.batch_count, test.a),
        d(test.output, rank_ || left_ ? test.m : test.n, rank_ || !left_ ? test.m : test.n, test.batch_count, test.d),
        b(test.input, d.view().rows, rank_ ? test.k : d.view().columns, test.batch_count, test.b),
        options{.alpha = test.alpha,
                .beta = test.beta,
                .max_sms = test.max_sms,
                .workspace = {workspace_.device(), workspace_.bytes()},
                .kernel = test.kernel,
                .precision = test.precision} {
    if (test.c) options.c = c_.emplace(test.output, d.view().rows, d.view().columns, test.batch_count, *test.c).view();
    if (test.alpha != 0) {
      a.fill_random(test.seed);
      second().fill_random(test.seed + 1);
    }
    if (test.beta != 0) c().fill_random(test.seed + 2);
    hide_what_is_not_stored();
    if (test.scalars_on_device) put_scalars_on_device();
  }

  void upload() {
    for (GuardedMatrix* matrix : {&a, &b, &c(), &d}) matrix->upload();
  }

  void launch() {
    const auto [call, triangle, side, diagonal] = form_;
    const AnyMatrix &x = a.view(), &y = second().view(), &z = d.view();
    if (call <= Call::herk) return (hermitian_ ? herk : syrk)(triangle, x, z, options, {});
    if (rank_) return (hermitian_ ? her2k : syr2k)(triangle, x, y, z, options, {});
    if (call <= Call::hemm) return (hermitian_ ? hemm : symm)(side, triangle, x, y, z, options, {});
    trmm(side, triangle, diagonal, x, y, z, options);
  }

  // Uploads, launches and checks. Of a large D, the elements near the diagonal are checked, and a spread of the rest.
  testing::AssertionResult computes() {
    struct Point {
      int64_t batch, row, column;
      ComplexExpected expected;
    };
    std::vector<Point> points;
    const int64_t count = test_.batch_count * d.view().rows * d.view().columns;
    const int64_t step = count * a.view().columns / (emulated ? 1 << 18 : 1 << 21) | 1;
    int64_t index = 0;
    for_each_place(d, [&](int64_t row, int64_t column, int64_t batch) {
      if (rank_ && !is_stored(row, column)) return;
      if (++index % step == 0 || (std::abs(row - column) <= 1 && row % 16 == 0))
        points.push_back({batch, row, column, expected(row, column, batch)});
    });
    upload();
    launch();
    d.download();
    if (testing::AssertionResult result = keeps_to_its_elements(); !result) return result;
    for (const auto& [batch, row, column, wanted] : points) {
      const cf64 actual = d.element(row, column, batch);
      if (!std::isfinite(wanted.real.value + wanted.imag.value) && !std::isfinite(actual.real + actual.imag)) continue;
      if (std::max(error_ratio(actual.real, wanted.real, test_.output),
                   error_ratio(actual.imag, wanted.imag, test_.output)) > 1) {
        return failure() << "D(" << row << ", " << column << ") of matrix " << batch << " is " << actual.real << " + "
                         << actual.imag << "i, not " << wanted.real.value << " + " << wanted.imag.value << 'i';
      }
    }
    return testing::AssertionSuccess();
  }

  GuardedMatrix& second() { return form_.call == Call::trmm_in_place ? d : form_.call <= Call::herk ? a : b; }

 private:
  static constexpr cf64 canary = -77;

  GuardedMatrix& c() { return c_ ? *c_ : d; }
  [[nodiscard]] bool is_stored(int64_t row, int64_t column) const {
    return form_.triangle == Triangle::lower ? row >= column : row <= column;
  }

  template <class Visit>
  static void for_each_place(const GuardedMatrix& x, Visit visit) {
    for (int64_t batch = 0; batch < x.view().batch_count; ++batch) {
      for (int64_t row = 0; row < x.view().rows; ++row) {
        for (int64_t column = 0; column < x.view().columns; ++column) visit(row, column, batch);
      }
    }
  }

  [[nodiscard]] testing::AssertionResult keeps_to_its_elements() const {
    if (!d.guards_intact()) return failure() << "memory outside D was written";
    if (!a.device_matches_host() || !b.device_matches_host()) return failure() << "an input was written";
    int64_t strays = 0, nans = 0;
    for_each_place(d, [&](int64_t row, int64_t column, int64_t batch) {
      const cf64 actual = d.element(row, column, batch);
      if (rank_ && !is_stored(row, column)) {
        strays += actual == canary ? 0 : 1;
      } else {
        nans += std::isnan(actual.real + actual.imag) ? 1 : 0;
        strays += rank_ && hermitian_ && row == column && actual.imag != 0 ? 1 : 0;
      }
    });
    if (strays > 0) return failure() << strays << " elements of the other triangle, or of a real diagonal, are wrong";
    if (nans > 0 && all_finite) return failure() << nans << " elements are NaN";
    return testing::AssertionSuccess();
  }

  void hide_what_is_not_stored() {
    GuardedMatrix& square = rank_ ? c() : a;
    for_each_place(square, [&](int64_t row, int64_t column, int64_t batch) {
      if (!is_stored(row, column) || (row == column && form_.diagonal == Diagonal::unit)) {
        square.set(row, column, {NAN, NAN}, batch);
        if (rank_) d.set(row, column, canary, batch);
      } else if (row == column && hermitian_) {
        square.set(row, column, {square.get(row, column, batch), NAN}, batch);
      }
    });
  }

  void put_scalars_on_device() {
    const Type type = scalar_type(test_.input);
    for (int i = 0; i < 2; ++i) {
      Scalar& scalar = i == 0 ? options.alpha : options.beta;
      if (scalar.known_zero()) continue;
      store_element(type, scalars_.host() + i, 0, scalar.exact);
      scalar = on_device(scalars_.device() + i);
      scalar.pointed_type = type;
    }
    scalars_.upload();
  }

  // Calls add(x, y) for each product that is part of A * B, or of A * B^T.
  template <class Add>
  void for_each_product(int64_t row, int64_t column, int64_t batch, Add add) {
    const GuardedMatrix::Slice x{a, batch}, y{second(), batch};
    for (int64_t k = 0; k < a.view().columns && test_.alpha != 0; ++k) {
      if (rank_) {
        add(x(row, k), hermitian_ ? conjugate_of(y(column, k)) : y(column, k));
        continue;
      }
      const int64_t i = left_ ? row : k, j = left_ ? k : column;
      if (form_.call >= Call::trmm && !is_stored(i, j)) continue;
      cf64 factor = is_stored(i, j) ? x(i, j) : hermitian_ ? conjugate_of(x(j, i)) : x(j, i);
      if (i == j) factor = form_.diagonal == Diagonal::unit ? 1 : hermitian_ ? factor.real : factor;
      add(factor, left_ ? y(k, column) : y(row, k));
    }
  }

  ComplexExpected expected(int64_t row, int64_t column, int64_t batch) {
    const auto term = [&](int64_t i, int64_t j, cf64 beta, cf64 old) {
      ComplexDotProduct dot;
      for_each_product(i, j, batch,
                       [&](cf64 x, cf64 y) { is_complex(test_.input) ? dot.add(x, y) : dot.real.add(x.real, y.real); });
      return expected_in(arithmetic_of(test_.input, test_.precision), dot, test_.alpha, beta, old);
    };
    cf64 old = test_.beta == 0 ? 0 : c().element(row, column, batch);
    if (rank_ && hermitian_ && row == column) old.imag = 0;
    ComplexExpected sum = term(row, column, test_.beta, old);
    if (form_.call == Call::syr2k || form_.call == Call::her2k) {
      const ComplexExpected other = term(column, row, 0, 0);
      sum.real = {sum.real.value + other.real.value, sum.real.slack + other.real.slack};
      sum.imag = {sum.imag.value + (hermitian_ ? -1 : 1) * other.imag.value, sum.imag.slack + other.imag.slack};
    }
    return sum;
  }

  [[nodiscard]] testing::AssertionResult failure() const {
    return testing::AssertionFailure() << "call " << static_cast<int>(form_.call)
                                       << (form_.triangle == Triangle::lower ? ", lower" : ", upper")
                                       << (left_ ? ", left" : ", right")
                                       << (form_.diagonal == Diagonal::unit ? ", unit: " : ": ") << test_ << '\n';
  }

  Form form_;
  Case test_;
  bool rank_, hermitian_, left_;
  Buffer<cf64> scalars_;
  Buffer<float> workspace_;
  std::optional<GuardedMatrix> c_;

 public:
  GuardedMatrix a, d, b;
  GemmOptions options;
  bool all_finite = true;
};

}  // namespace weft::test::triangular

// Checks a computed matrix against a reference, on the host.
//
//   const weft::Comparison result = weft::compare(d, weft::ReferenceGemm(a, b));
//   if (!result.passed()) std::puts(result.describe().text);
#pragma once

#include <cstdio>

#include "../layout/error.hpp"
#include "sample.hpp"
#include "tolerance.hpp"

namespace weft {

struct Comparison {
  struct Element {
    int64_t row = 0;
    int64_t column = 0;
    double actual = 0;
    double expected = 0;
    double ratio = 0;  // the error over the tolerance
  };
  struct Description {
    char text[400];
  };

  int64_t checked = 0;
  int64_t wrong = 0;
  Element first;  // that is wrong, going row by row
  Element worst;

  [[nodiscard]] bool passed() const { return wrong == 0; }

  void add(const Element& element) {
    ++checked;
    if (element.ratio > worst.ratio) worst = element;
    if (element.ratio > 1 && wrong++ == 0) first = element;
  }

  [[nodiscard]] Description describe() const {
    Description result{};
    const auto wide = [](int64_t number) { return static_cast<long long>(number); };
    if (passed()) {
      std::snprintf(result.text, sizeof result.text, "%lld elements agree; the worst error is %.2f of its tolerance",
                    wide(checked), worst.ratio);
    } else {
      std::snprintf(result.text, sizeof result.text,
                    "%lld of %lld elements are wrong; first (%lld,%lld) is %.9g, not %.9g; "
                    "worst (%lld,%lld) is %.9g, not %.9g, off by %.3g tolerances",
                    wide(wrong), wide(checked), wide(first.row), wide(first.column), first.actual, first.expected,
                    wide(worst.row), wide(worst.column), worst.actual, worst.expected, worst.ratio);
    }
    return result;
  }
};

// `actual` is a rank-2 Tensor in host memory, of any type but s4 and u4. `reference` has rows() and columns(), and
// gives an Expected for (row, column), or a ComplexExpected from complex(row, column); the two parts count as two
// elements. Of more than `max_elements`, the edges and a spread of rows and columns are checked. NaN never passes.
template <class Actual, class Reference>
[[nodiscard]] Comparison compare(const Actual& actual, const Reference& reference, int64_t max_elements = INT64_MAX,
                                 Where where = {}) {
  Sample rows{size<0>(actual)};
  Sample columns{size<1>(actual)};
  if (rows.extent != reference.rows() || columns.extent != reference.columns()) {
    refuse(where, "compare: the result is %lld x %lld but the reference is %lld x %lld", rows.extent, columns.extent,
           reference.rows(), reference.columns());
  }
  thin_to(max_elements, rows, columns);

  Comparison result;
  for (int64_t i = 0; i < rows.count; ++i) {
    for (int64_t j = 0; j < columns.count; ++j) {
      const int64_t row = rows[i];
      const int64_t column = columns[j];
      const auto stored = actual(row, column);
      constexpr Type type = type_of<decltype(stored)>;
      const auto check = [&](double value, Expected expected) {
        result.add({row, column, value, expected.value, error_ratio(value, expected, type)});
      };
      if constexpr (is_complex(type)) {
        const ComplexExpected expected = reference.complex(row, column);
        check(stored.real, expected.real);
        check(stored.imag, expected.imag);
      } else {
        check(widened(stored).real, reference(row, column));
      }
    }
  }
  return result;
}

}  // namespace weft

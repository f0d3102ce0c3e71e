// A problem's operands an element at a time. Only this file knows what lies in the triangle that is not stored.
#pragma once

#include "operand.hpp"
#include "output_blocks.hpp"
#include "triangular_schedule.hpp"

namespace weft {

// What arithmetic on elements of type T is done in.
template <class T>
using ValueOf = std::conditional_t<sizeof(T) == 2, float, T>;

// `x` with its imaginary part times `sign`, which is 1, -1 or 0.
template <class T>
WEFT_DEVICE T with_imaginary(T x, [[maybe_unused]] int sign) {
  if constexpr (is_complex(type_of<T>)) x.imag = sign == 0 ? 0 : sign < 0 ? -x.imag : x.imag;
  return x;
}

// A batch of matrices in either order.
struct Elements {
  Operand operand;
  Layout<Shape<int, int>, Stride<int64_t, int64_t>> layout;
  int sign;  // -1 if conjugated

  static Elements of(const AnyMatrix& x) {
    const bool by_rows = x.order == Order::row;
    return {Operand::of(x),
            {{static_cast<int>(x.rows), static_cast<int>(x.columns)}, {by_rows ? x.ld : 1, by_rows ? 1 : x.ld}},
            x.conjugate ? -1 : 1};
  }

  template <class T>
  [[nodiscard]] WEFT_DEVICE auto matrix(int batch) const {
    return make_tensor(make_gmem_ptr(operand.start<T>(batch)), layout);
  }
  [[nodiscard]] WEFT_DEVICE bool has(int row, int column) const {
    return row < size<0>(layout) && column < size<1>(layout);
  }
  [[nodiscard]] WEFT_DEVICE bool by_rows() const { return get<1>(layout.stride()) == 1; }
};

// A factor as (rows, k). If the structure is not D's, it is the factor's own.
struct Factor : Elements {
  Structure structure;

  static Factor of(const AnyMatrix& x, const Structure& structure = {}) { return {Elements::of(x), structure}; }

  [[nodiscard]] WEFT_DEVICE bool is_mirrored(int row, int k) const {
    return structure.routine == Routine::symm && !structure.holds(row, k);
  }

  // Element (row, k) of `x`, which is one of matrix(). Past the edge are zeros.
  template <class X>
  WEFT_DEVICE auto operator()(const X& x, int row, int k) const {
    using T = ElementOf<X>;
    const bool one = structure.unit && row == k, mirrored = is_mirrored(row, k);
    const bool implied = one || (structure.routine == Routine::trmm && !structure.holds(row, k));
    T value = one ? T(1.0F) : T(0.0F);
    if (has(row, k) && !implied) value = x(mirrored ? k : row, mirrored ? row : k);
    const bool hermitian = structure.routine == Routine::symm && structure.hermitian;
    return with_imaginary(value, hermitian && row == k ? 0 : hermitian && mirrored ? -sign : sign);
  }
};

// D = alpha * sum + beta * C, where D has the element. T is the type of A and B.
template <class T>
struct ElementOutput {
  using Value = ValueOf<T>;
  Elements c, d;
  Scalar alpha, beta;
  Structure structure;
  bool widened;  // C and D are floats, and T is not

  static ElementOutput of(const Problem& p, const Structure& structure) {
    return {Elements::of(p.c), Elements::of(p.d), p.alpha, p.beta, structure, p.d.type != type_of<T>};
  }

  [[nodiscard]] WEFT_DEVICE bool has(int row, int column) const {
    return d.has(row, column) && (!structure.shapes_d() || structure.holds(row, column));
  }

  [[nodiscard]] WEFT_DEVICE Value read(const Elements& x, int row, int column, int batch) const {
    if (sizeof(T) == 2 && widened) return x.matrix<const Value>(batch)(row, column);
    return static_cast<Value>(x.matrix<const T>(batch)(row, column));
  }

  // All that does not depend on the sums, so that it can be asked for early.
  [[nodiscard]] WEFT_DEVICE Value start(int row, int column, int batch) const {
    const Value factor = beta.load<Value>();
    return factor == Value(0) || !has(row, column) ? Value(0) : scaled_by(factor, read(c, row, column, batch));
  }

  // With Routine::rank_2k, `opposite` is the sum at (column, row).
  WEFT_DEVICE void write(int row, int column, int batch, Value start, Value sum, Value opposite) const {
    if (!has(row, column)) return;
    const Value factor = alpha.load<Value>();
    Value result = scaled_by(factor, sum);
    if (structure.routine == Routine::rank_2k)
      result += with_imaginary(scaled_by(factor, opposite), structure.hermitian ? -1 : 1);
    result = factor == Value(0) ? start : result + start;
    result = with_imaginary(result, structure.shapes_d() && structure.hermitian && row == column ? 0 : 1);
    if (sizeof(T) == 2 && widened) {
      d.matrix<Value>(batch)(row, column) = result;
    } else {
      d.matrix<T>(batch)(row, column) = T(result);
    }
  }
};

}  // namespace weft

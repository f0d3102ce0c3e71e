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

// A factor as (rows, k). An element is stored, or mirrored from (k, row), or implied. Tests are subtractions and
// comparisons, with no branch, since they stand between loads.
struct Factor : Elements {
  Structure structure;
  // Elements whose (k - row) * direction is under `stored_below` are stored.
  int direction, stored_below;
  bool mirrors, hermitian;

  // A structure that is D's leaves the factor whole.
  static Factor of(const AnyMatrix& x, const Structure& structure = {}) {
    const bool mirrors = structure.routine == Routine::symm;
    const int direction = structure.shapes_d() ? 0 : structure.lower() ? 1 : -1;
    return {Elements::of(x), structure, direction, structure.unit ? 0 : 1, mirrors, mirrors && structure.hermitian};
  }

  [[nodiscard]] WEFT_DEVICE int beyond(int row, int k) const { return (k - row) * direction; }
  [[nodiscard]] WEFT_DEVICE bool is_stored(int row, int k) const { return beyond(row, k) < stored_below; }
  [[nodiscard]] WEFT_DEVICE bool is_mirrored(int row, int k) const {
    return beyond(row, k) > (mirrors ? 0 : INT32_MAX);
  }
  // The zeros of an empty triangle do not count in a product.
  [[nodiscard]] WEFT_DEVICE bool counts(int row, int k) const { return beyond(row, k) <= (mirrors ? INT32_MAX : 0); }

  // Of the imaginary part.
  [[nodiscard]] WEFT_DEVICE int sign_at(int row, int k) const {
    return hermitian && row == k ? 0 : hermitian && is_mirrored(row, k) ? -sign : sign;
  }

  // The element, from what was loaded for it: zero if nothing was.
  template <class T>
  [[nodiscard]] WEFT_DEVICE T meaning(T loaded, int row, int k) const {
    return k == (structure.unit ? row : -1) ? T(1.0F) : with_imaginary(loaded, sign_at(row, k));
  }
};

struct ElementOutput {
  Elements c, d;
  Scalar alpha, beta;
  Structure structure;
  bool widened;  // C and D are floats, and A and B have 16 bits

  static ElementOutput of(const Problem& p, const Structure& structure) {
    return {Elements::of(p.beta.known_zero() ? p.d : p.c), Elements::of(p.d), p.alpha, p.beta, structure,
            bits_of(p.d.type) != bits_of(p.a.type)};
  }

  [[nodiscard]] WEFT_DEVICE bool has(int row, int column) const {
    return d.has(row, column) && (!structure.shapes_d() || structure.holds(row, column));
  }

  // visit(matrix) for one of the batch of C or D. T is the type of A and B.
  template <class T, class Visit>
  WEFT_DEVICE void with(const Elements& x, int batch, Visit visit) const {
    if (sizeof(T) == 2 && widened) return visit(x.matrix<ValueOf<T>>(batch));
    visit(x.matrix<T>(batch));
  }

  // D = alpha * sum + beta * C at a thread's places(i), where D has them. With Routine::rank_2k, `opposites` are the
  // sums across the diagonal.
  template <class T, int Count, class Places>
  WEFT_DEVICE void write(Places places, int batch, const ValueOf<T> (&sums)[Count],
                         const ValueOf<T> (&opposites)[Count]) const {
    using Value = ValueOf<T>;
    const auto factor = alpha.load<Value>(), c_factor = beta.load<Value>();
    Value results[Count] = {};
    if (c_factor != Value(0)) {
      with<T>(c, batch, [&](const auto& matrix) WEFT_INLINE {
        ElementOf<decltype(matrix)> old[Count] = {};
        for_each_index(Int<Count>{}, [&](int i) {
          const auto* const address = &matrix(places(i));
          if (has(get<0>(places(i)), get<1>(places(i)))) old[i] = *address;
        });
        for_each_index(Int<Count>{}, [&](int i) { results[i] = scaled_by(c_factor, static_cast<Value>(old[i])); });
      });
    }
    for_each_index(Int<Count>{}, [&](int i) {
      Value product = scaled_by(factor, sums[i]);
      if (structure.routine == Routine::rank_2k)
        product += with_imaginary(scaled_by(factor, opposites[i]), structure.hermitian ? -1 : 1);
      const bool real = structure.shapes_d() && structure.hermitian && get<0>(places(i)) == get<1>(places(i));
      results[i] = with_imaginary(factor == Value(0) ? results[i] : results[i] + product, real ? 0 : 1);
    });
    with<T>(d, batch, [&](const auto& matrix) WEFT_INLINE {
      for_each_index(Int<Count>{}, [&](int i) {
        auto* const address = &matrix(places(i));
        if (has(get<0>(places(i)), get<1>(places(i)))) *address = ElementOf<decltype(matrix)>(results[i]);
      });
    });
  }
};

}  // namespace weft

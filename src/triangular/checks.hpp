// From a triangular call to a checked Problem.
#pragma once

#include <gemm/triangular_schedule.hpp>

namespace weft::library {

// The square factor of symm and trmm is the problem's A. A triangular D is row-major.
struct TriangularProblem {
  Problem problem;
  Structure structure;
  bool in_place = false;  // B is D
};

inline void check_shapes(const Structure& structure, Side side, const AnyMatrix& a, const AnyMatrix& b,
                         const AnyMatrix& d, const AnyMatrix& c) {
  using detail::LongLong;
  const auto require = [](bool holds, const char* x_name, const AnyMatrix& x, const char* y_name, const AnyMatrix& y,
                          const char* rule) {
    if (holds) return;
    throw Error("%s is %lld x %lld and %s is %lld x %lld, but %s", x_name, LongLong{x.rows}, LongLong{x.columns},
                y_name, LongLong{y.rows}, LongLong{y.columns}, rule);
  };
  const auto require_alike = [&](const char* x_name, const AnyMatrix& x, const char* y_name, const AnyMatrix& y) {
    require(x.rows == y.rows && x.columns == y.columns, x_name, x, y_name, y, "they must be the same size");
  };
  detail::check_geometry("A", a);
  detail::check_geometry("B", b);
  detail::check_geometry("D", d);
  detail::check_geometry("C", detail::distinct_lines(c));
  require_alike("C", c, "D", d);
  if (structure.shapes_d()) {
    require(d.rows == a.rows && d.columns == a.rows, "A", a, "D", d, "D must be square, with A's rows");
    require_alike("A", a, "B", b);
  } else {
    const int64_t order = side == Side::left ? b.rows : b.columns;
    require(a.rows == order && a.columns == order, "A", a, "B", b,
            side == Side::left ? "on the left side A must be square, with B's rows"
                               : "on the right side A must be square, with B's columns");
    require_alike("B", b, "D", d);
  }
}

inline void check_options(const Structure& structure, Side side, Type input, const GemmOptions& options) {
  if (structure.triangle > Triangle::upper) throw Error("%d is not a Triangle", static_cast<int>(structure.triangle));
  if (side > Side::right) throw Error("%d is not a Side", static_cast<int>(side));
  if (input > Type::cf64) throw Error("A is %s, but must be f16, bf16, f32, tf32, f64, cf32 or cf64", name_of(input));
  if (options.split_k > 1 || detail::is_given(options.scale_a) || detail::is_given(options.scale_b))
    throw Error("options.split_k, scale_a and scale_b do not apply");
  if (structure.routine == Routine::trmm && !options.beta.known_zero()) throw Error("beta must be 0: there is no C");
  if (!structure.hermitian || !structure.shapes_d()) return;
  if (options.beta.exact.imag != 0) throw Error("beta must be real, or D would not be Hermitian");
  if (structure.routine == Routine::rank_k && options.alpha.exact.imag != 0)
    throw Error("alpha must be real, or D would not be Hermitian");
}

inline TriangularProblem check_triangular(Structure structure, Side side, const AnyMatrix& a, AnyMatrix b,
                                          const AnyMatrix& d, GemmOptions options) {
  if (!detail::is_given(options.c)) options.c = d;
  check_options(structure, side, a.type, options);
  check_shapes(structure, side, a, b, d, options.c);
  structure.hermitian = structure.hermitian && is_complex(a.type);
  if (structure.shapes_d()) {
    b.conjugate = b.conjugate != structure.hermitian;
    const Problem problem = detail::check_problem(a, b.transposed(), d, options, false);
    if (d.order == Order::row) return {problem, structure};
    return {problem.swapped(), structure.transposed()};
  }
  const bool in_place = structure.routine == Routine::trmm && b.type == d.type && b.batch_count == d.batch_count &&
                        detail::is_same_view(b, d);
  // Overlaps with an array of pointers are not looked for.
  if (in_place) {
    b.indirect = true;
    b.data = &b;
  }
  const auto turned = [&](const AnyMatrix& x) { return side == Side::left ? x : x.transposed(); };
  options.c = turned(options.c);
  Problem problem = detail::check_problem(turned(a), turned(b), turned(d), options, false);
  if (in_place) {
    problem.b.indirect = d.indirect;
    problem.b.data = d.data;
  }
  return {problem, side == Side::left ? structure : structure.transposed(), in_place};
}

}  // namespace weft::library

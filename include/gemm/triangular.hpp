// Products with a symmetric result, or a symmetric or triangular factor (CMake target weft::gemm). Plain C++.
// See docs/triangular.md.
//
// Each is asynchronous on options.stream, and throws weft::Error before any launch if the call is not valid.
#pragma once

#include "options.hpp"

namespace weft {

// The half of a square matrix that is stored, diagonal included. The other is never read or written.
// It describes the matrix as it is passed: the lower triangle of a is the upper one of a.transposed().
enum class Triangle : std::uint8_t { lower, upper };

// Where the square matrix A stands: A * B, or B * A.
enum class Side : std::uint8_t { left, right };

// A unit diagonal is all ones, and is not read.
enum class Diagonal : std::uint8_t { stored, unit };

// A triangle of D = alpha * A * A^T + beta * C, with A n x k.
void syrk(Triangle triangle, const AnyMatrix& a, const AnyMatrix& d, const GemmOptions& options = {}, Where where = {});
// The same with A^H, and real alpha and beta. D's diagonal is real.
void herk(Triangle triangle, const AnyMatrix& a, const AnyMatrix& d, const GemmOptions& options = {}, Where where = {});

// A triangle of D = alpha * A * B^T + alpha * B * A^T + beta * C, with A and B n x k.
void syr2k(Triangle triangle, const AnyMatrix& a, const AnyMatrix& b, const AnyMatrix& d,
           const GemmOptions& options = {}, Where where = {});
// A triangle of D = alpha * A * B^H + conj(alpha) * B * A^H + beta * C, with a real beta. D's diagonal is real.
void her2k(Triangle triangle, const AnyMatrix& a, const AnyMatrix& b, const AnyMatrix& d,
           const GemmOptions& options = {}, Where where = {});

// D = alpha * A * B + beta * C, or with B * A, where A is symmetric.
void symm(Side side, Triangle triangle, const AnyMatrix& a, const AnyMatrix& b, const AnyMatrix& d,
          const GemmOptions& options = {}, Where where = {});
// The same with a Hermitian A, whose diagonal is taken to be real.
void hemm(Side side, Triangle triangle, const AnyMatrix& a, const AnyMatrix& b, const AnyMatrix& d,
          const GemmOptions& options = {}, Where where = {});

// D = alpha * A * B, or alpha * B * A, where A is triangular. B may be D.
void trmm(Side side, Triangle triangle, Diagonal diagonal, const AnyMatrix& a, const AnyMatrix& b, const AnyMatrix& d,
          const GemmOptions& options = {}, Where where = {});

}  // namespace weft

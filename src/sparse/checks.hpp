// What the host code for sparse matrices shares.
#pragma once

#include <gemm/sparse.hpp>

namespace weft::library {

// Throws a weft::Error unless a matrix can have this size and type.
inline void check_format(const SparseFormat& format) {
  if (format.type != Type::f16 && format.type != Type::bf16 && format.type != Type::s8)
    throw Error("a sparse matrix is f16, bf16 or s8, not %s", name_of(format.type));
  // Half of a row is kept, and no sum of that many products of s8 overflows.
  const long long most_rows = 1 << 27, most_columns = format.type == Type::s8 ? (1 << 18) - 4 : most_rows;
  if (format.m < 0 || format.m > most_rows || format.k < 0 || format.k > most_columns) {
    throw Error("a sparse matrix of %s has 0 to %lld rows and 0 to %lld columns, not %lld x %lld", name_of(format.type),
                most_rows, most_columns, static_cast<long long>(format.m), static_cast<long long>(format.k));
  }
}

}  // namespace weft::library

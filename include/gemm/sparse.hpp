// GEMM whose A is 2:4 sparse (CMake target weft::gemm). Plain C++. See docs/sparse.md.
#pragma once

#include <cstddef>
#include <span>
#include <vector>

#include "options.hpp"
#include "sparse_format.hpp"

namespace weft {

// The bytes to store, and to copy to the GPU, of a matrix of f16, bf16 or s8 in host memory. Every later release reads
// them, for any GPU. Throws weft::Error, with the first such position, if three of any four along a row are not zero.
std::vector<std::byte> compress(const AnyMatrix& a, Where where = {});
// Throws weft::Error if the bytes are cut short, damaged, or from a newer version of the format.
SparseFormat check_compressed(std::span<const std::byte> compressed, Where where = {});
// After the same checks, fills `a`, a matrix of the format's size and type in host memory.
void decompress(std::span<const std::byte> compressed, const AnyMatrix& a, Where where = {});

// D = alpha * A * B + beta * C, with B of A's type. Asynchronous on options.stream. Throws weft::Error before any
// launch if the call is not valid.
void gemm(const SparseMatrix& a, const AnyMatrix& b, const AnyMatrix& d, const GemmOptions& options = {},
          Where where = {});

}  // namespace weft

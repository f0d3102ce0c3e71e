// A GEMM call, checked and put in the kernels' terms. Plain C++.
#pragma once

#include "../tensor/cuda_status.hpp"
#include "options.hpp"
#include "overlap.hpp"

namespace weft {

// Kernels count in 32 bits, with room for a tile past the edge. Offsets are 64-bit.
inline constexpr int64_t largest_extent = (int64_t{1} << 31) - (1 << 16);

// D(m,n) = alpha * sum over k of A(m,k) * B(n,k) + beta * C(m,n), for each of `batches`.
struct Problem {
  AnyMatrix a, b, c, d;
  Scalar alpha, beta;
  int m = 0, n = 0, k = 0, batches = 0;

  [[nodiscard]] bool empty() const { return m == 0 || n == 0 || batches == 0; }
  [[nodiscard]] bool has_product() const { return k > 0; }  // k and alpha are both 0 if either was

  // The same result, computed as its transpose.
  [[nodiscard]] Problem swapped() const {
    return {b, a, c.transposed(), d.transposed(), alpha, beta, n, m, k, batches};
  }
};

// Whether every line starts on 16 bytes, as TMA and cp.async need.
inline bool is_aligned(const AnyMatrix& x) {
  const int64_t chunk = 16 / bytes_of(x.type);
  return !x.indirect && reinterpret_cast<std::uintptr_t>(x.data) % 16 == 0 &&
         (x.line_count() == 1 || x.ld % chunk == 0) && x.batch_stride % chunk == 0;
}

namespace detail {

using LongLong = long long;  // for printf

inline void check_geometry(const char* name, const AnyMatrix& x) {
  const int64_t counts[] = {x.rows, x.columns, x.batch_count};
  const char* const nouns[] = {"rows", "columns", "matrices in its batch"};
  for (int i = 0; i < 3; ++i) {
    if (counts[i] < 0 || counts[i] > largest_extent) {
      throw Error("%s has %lld %s; a size cannot be negative or more than %lld", name, LongLong{counts[i]}, nouns[i],
                  LongLong{largest_extent});
    }
  }
  if (x.empty()) return;
  if (x.ld < x.line_length()) {
    throw Error("%s's leading dimension ld = %lld is less than the %lld elements in a %s", name, LongLong{x.ld},
                LongLong{x.line_length()}, name_of(x.order));
  }
  if (x.batch_stride < 0) throw Error("%s's batch stride %lld is negative", name, LongLong{x.batch_stride});
  constexpr int64_t longest = int64_t{1} << 38;
  const bool lines_fit = x.line_count() == 1 || x.ld <= longest / (x.line_count() - 1);
  const bool batches_fit = x.batch_count == 1 || x.batch_stride <= longest / (x.batch_count - 1);
  if (!lines_fit || !batches_fit || batch_span(x) > longest) {
    throw Error("%s, with ld = %lld and batch stride %lld, spans more than the limit of 2^38 elements", name,
                LongLong{x.ld}, LongLong{x.batch_stride});
  }
}

inline void check_address(const char* name, const void* address, int alignment) {
  if (address == nullptr) throw Error("%s is a null pointer", name);
  if (reinterpret_cast<std::uintptr_t>(address) % alignment != 0) {
    throw Error("%s at %p is not aligned to its elements of %d bytes", name, address, alignment);
  }
}

inline void check_on_device(const char* name, const void* address) {
  cudaPointerAttributes attributes{};
  if (const cudaError_t status = cudaPointerGetAttributes(&attributes, address); status != cudaSuccess) {
    cudaGetLastError();
    throw Error("could not look up %s: %s%s", name,
                gpu_available() ? "" : "no usable GPU: ", cudaGetErrorString(status));
  }
  if (attributes.type == cudaMemoryTypeUnregistered) {
    throw Error("%s at %p is host memory; it must be in device memory", name, address);
  }
}

inline void check_output(const AnyMatrix& d) {
  if (d.read_only) throw Error("D was made from a pointer to const, and cannot be written");
  for (int64_t i = 1; i < d.batch_count && !d.indirect && i * d.batch_stride < matrix_span(d); ++i) {
    if (matrices_meet(d, d, i * d.batch_stride * bytes_of(d.type))) {
      throw Error("D's batch stride %lld makes its matrices overlap", LongLong{d.batch_stride});
    }
  }
}

// One matrix serves a whole batch, and a stride that is never used must not rule out a kernel.
inline AnyMatrix in_batch(const char* name, AnyMatrix x, int64_t batches) {
  if (x.batch_count != batches && (x.batch_count != 1 || x.indirect)) {
    throw Error("%s is a batch of %lld, but D is a batch of %lld", name, LongLong{x.batch_count}, LongLong{batches});
  }
  if (x.batch_count == 1 || x.batch_stride == 0) {
    x.batch_stride = 0;
    if (!x.indirect) x.batch_count = 1;
  }
  return x;
}

inline Problem check_problem(const AnyMatrix& a, const AnyMatrix& b, const AnyMatrix& d, const GemmOptions& options) {
  const bool has_c = options.c.data != nullptr || options.c.rows != 0 || options.c.columns != 0;
  const AnyMatrix& c = has_c ? options.c : d;
  check_geometry("A", a);
  check_geometry("B", b);
  check_geometry("D", d);
  check_geometry("C", c);
  const auto sizes_differ = [](const char* rule, const char* x_name, const AnyMatrix& x, const char* y_name,
                               const AnyMatrix& y) {
    return Error("%s is %lld x %lld and %s is %lld x %lld, but %s", x_name, LongLong{x.rows}, LongLong{x.columns},
                 y_name, LongLong{y.rows}, LongLong{y.columns}, rule);
  };
  if (a.columns != b.rows) throw sizes_differ("k must agree: A's columns are B's rows", "A", a, "B", b);
  if (a.rows != d.rows) throw sizes_differ("m must agree: A's rows are D's rows", "A", a, "D", d);
  if (b.columns != d.columns) throw sizes_differ("n must agree: B's columns are D's columns", "B", b, "D", d);
  if (c.rows != d.rows || c.columns != d.columns) throw sizes_differ("they must be the same size", "C", c, "D", d);
  if (a.type > Type::f32 || a.type != b.type || (d.type != a.type && d.type != Type::f32) || c.type != d.type) {
    throw Error(
        "unsupported types: A %s, B %s, C %s, D %s. A and B must both be f16, bf16 or f32; C and D must both be "
        "that type or f32",
        name_of(a.type), name_of(b.type), name_of(c.type), name_of(d.type));
  }
  if (options.max_sms < 0) throw Error("max_sms = %d is negative", options.max_sms);
  if (options.split_k < 0) throw Error("split_k = %d is negative", options.split_k);
  const int64_t batches = d.batch_count;
  const bool has_product = a.columns > 0 && !options.alpha.known_zero();
  const Problem problem = {in_batch("A", a, batches),
                           in_batch("B", b, batches).transposed(),
                           in_batch("C", c, batches),
                           in_batch("D", d, batches),
                           has_product ? options.alpha : 0,
                           options.beta,
                           static_cast<int>(d.rows),
                           static_cast<int>(d.columns),
                           has_product ? static_cast<int>(a.columns) : 0,
                           static_cast<int>(batches)};
  if (problem.empty()) return problem;

  const auto check_operand = [&](const char* name, const AnyMatrix& x) {
    check_address(name, x.data, x.indirect ? sizeof(void*) : bytes_of(x.type));
    if (&x != &problem.d && operands_meet(problem.d, x)) {
      throw Error("D overlaps %s in memory. Only C may share memory with D, and only as the very same matrix", name);
    }
  };
  check_operand("D", problem.d);
  check_output(d);
  if (problem.has_product()) {
    check_operand("A", problem.a);
    check_operand("B", problem.b);
  }
  if (!problem.beta.known_zero() && !is_same_view(problem.c, problem.d)) check_operand("C", problem.c);
  return problem;
}

}  // namespace detail

// Throws weft::Error, naming the operand, the value and the rule, unless the call is valid. Needs no GPU.
inline Problem make_problem(const AnyMatrix& a, const AnyMatrix& b, const AnyMatrix& d, const GemmOptions& options,
                            Where where = {}) {
  try {
    return detail::check_problem(a, b, d, options);
  } catch (const Error& error) {
    throw Error("gemm: %s", error.what()).at(where);
  }
}

// Throws unless a caller's workspace is device memory that no operand uses.
inline void check_workspace(const Problem& problem, Workspace workspace, Where where = {}) {
  try {
    detail::check_on_device("the workspace", workspace.data);
    const auto floats = static_cast<int64_t>(workspace.bytes / 4);
    const AnyMatrix scratch = {workspace.data, Type::f32, Order::row, 1, floats, floats};
    const AnyMatrix* const operands[] = {&problem.a, &problem.b, &problem.d, &problem.c};
    for (int i = 0; i < (problem.beta.known_zero() ? 3 : 4); ++i) {
      if (detail::operands_meet(*operands[i], scratch))
        throw Error("the workspace at %p overlaps an operand", workspace.data);
    }
  } catch (const Error& error) {
    throw Error("gemm: %s", error.what()).at(where);
  }
}

// Throws unless the GPU can reach everything that the problem will touch.
inline void check_on_device(const Problem& problem, Where where = {}) {
  try {
    detail::check_on_device("D", problem.d.data);
    if (problem.has_product()) {
      detail::check_on_device("A", problem.a.data);
      detail::check_on_device("B", problem.b.data);
    }
    if (!problem.beta.known_zero() && problem.c.data != problem.d.data) detail::check_on_device("C", problem.c.data);
    if (problem.alpha.pointer != nullptr) detail::check_on_device("alpha", problem.alpha.pointer);
    if (problem.beta.pointer != nullptr) detail::check_on_device("beta", problem.beta.pointer);
  } catch (const Error& error) {
    throw Error("gemm: %s", error.what()).at(where);
  }
}

}  // namespace weft

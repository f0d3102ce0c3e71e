// A GEMM call, checked and put in the kernels' terms. Plain C++.
#pragma once

#include "../tensor/cuda_status.hpp"
#include "overlap.hpp"
#include "type_rules.hpp"

namespace weft {

// Kernels count in 32 bits, with room for a tile past the edge. Offsets are 64-bit.
inline constexpr int64_t largest_extent = (int64_t{1} << 31) - (1 << 16);

// D(m,n) = alpha * sum over k of A(m,k) * B(n,k) + beta * C(m,n), for each of `batches`.
struct Problem {
  AnyMatrix a, b, c, d;
  Scalar alpha, beta;
  int m = 0, n = 0, k = 0, batches = 0;
  Precision precision = Precision::standard;
  AnyMatrix scale_a = {}, scale_b = {};  // as (m, k) and (n, k)
  AnyMatrix given_a = {}, given_b = {};  // once `a` and `b` have been prepared, what they were before

  [[nodiscard]] bool empty() const { return m == 0 || n == 0 || batches == 0; }
  [[nodiscard]] bool has_product() const { return k > 0; }  // k and alpha are both 0 if either was
  [[nodiscard]] bool has_block_scales() const { return scale_a.columns > 1 || scale_b.columns > 1; }

  // The same result, computed as its transpose.
  [[nodiscard]] Problem swapped() const {
    return {b, a,       c.transposed(), d.transposed(), alpha,   beta,    n,      m,
            k, batches, precision,      scale_b,        scale_a, given_b, given_a};
  }
};

// Whether every line starts on 16 bytes, as TMA and cp.async need.
inline bool is_aligned(const AnyMatrix& x) {
  const auto on_chunk = [&](int64_t elements) { return static_cast<uint64_t>(elements) * bits_of(x.type) % 128 == 0; };
  return !x.indirect && reinterpret_cast<std::uintptr_t>(x.data) % 16 == 0 && (x.line_count() == 1 || on_chunk(x.ld)) &&
         on_chunk(x.batch_stride);
}

namespace detail {

inline bool is_given(const AnyMatrix& x) { return x.data != nullptr || x.rows != 0 || x.columns != 0; }

// The memory that x takes. With ld = 0, all its lines are the same one.
inline AnyMatrix distinct_lines(AnyMatrix x) {
  if (x.ld != 0 || x.empty()) return x;
  (x.order == Order::row ? x.rows : x.columns) = 1;
  x.ld = x.line_length();
  return x;
}

inline void check_geometry(const char* name, const AnyMatrix& x) {
  const int64_t counts[] = {x.rows, x.columns, x.batch_count};
  const char* const nouns[] = {"rows", "columns", "matrices in its batch"};
  // Kernels count the real numbers in a complex matrix.
  const int64_t limit = is_complex(x.type) ? largest_extent / 2 : largest_extent;
  for (int i = 0; i < 3; ++i) {
    if (counts[i] < 0 || counts[i] > limit) {
      throw Error("%s has %lld %s; a size cannot be negative or more than %lld", name, LongLong{counts[i]}, nouns[i],
                  LongLong{limit});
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
#ifndef WEFT_EMULATED
  // The driver answers for the usual case in half the runtime's time.
  static const auto attribute_of = driver_function<int(unsigned*, int, const void*)>("cuPointerGetAttribute");
  constexpr int memory_type = 2, device_memory = 2;
  if (unsigned type = 0;
      attribute_of != nullptr && attribute_of(&type, memory_type, address) == 0 && type == device_memory)
    return;
#endif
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

// Or two threads would write one byte.
inline void check_whole_bytes(const char* name, const AnyMatrix& x) {
  if (bits_of(x.type) == 4 && ((x.line_count() > 1 && x.ld % 2 != 0) || x.batch_stride % 2 != 0)) {
    throw Error("%s is %s, so its ld = %lld and its batch stride %lld must be even", name, name_of(x.type),
                LongLong{x.ld}, LongLong{x.batch_stride});
  }
}

inline void check_output(const AnyMatrix& d) {
  if (d.read_only) throw Error("D was made from a pointer to const, and cannot be written");
  for (int64_t i = 1; i < d.batch_count && !d.indirect && i * d.batch_stride < matrix_span(d); ++i) {
    if (matrices_meet(d, d, i * d.batch_stride * bits_of(d.type))) {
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

// A real matrix is its own conjugate.
inline AnyMatrix plain(AnyMatrix x) {
  x.type = without_tf32(x.type);
  x.conjugate = x.conjugate && is_complex(x.type);
  return x;
}

inline Precision precision_of(const AnyMatrix& a, const AnyMatrix& b, Precision asked) {
  if (a.type != Type::tf32 && b.type != Type::tf32) return asked;
  if (asked != Precision::standard && asked != Precision::tf32) {
    throw Error("precision %s does not apply to operands of type tf32", name_of(asked));
  }
  return Precision::tf32;
}

inline void check_operand(const char* name, const AnyMatrix& x, const AnyMatrix& d) {
  check_address(name, x.data, x.indirect ? sizeof(void*) : bytes_of(x.type));
  if (operands_meet(d, x)) {
    throw Error("D overlaps %s in memory. Only C may share memory with D, and only as the very same matrix", name);
  }
}

inline void check_memory(const Problem& problem) {
  const AnyMatrix& d = problem.d;
  check_address("D", d.data, d.indirect ? sizeof(void*) : bytes_of(d.type));
  check_whole_bytes("D", d);
  if (problem.has_product()) {
    check_operand("A", problem.a, d);
    check_operand("B", problem.b, d);
  }
  if (problem.beta.known_zero()) return;
  check_whole_bytes("C", problem.c);
  if (!is_same_view(problem.c, d)) check_operand("C", distinct_lines(problem.c), d);
}

inline void add_scales(Problem& problem, const GemmOptions& options) {
  const auto checked = [&](const char* name, const char* side, const AnyMatrix& scales, const AnyMatrix& x) {
    check_scales(name, side, scales, x);
    if (matrix_span(scales) > largest_extent)
      throw Error("%s, with ld = %lld, spans more than the limit of 2^31 elements", name, LongLong{scales.ld});
    check_operand(name, in_batch(name, scales, problem.batches), problem.d);
    return in_batch(name, scales, problem.batches);
  };
  check_geometry("scale_a", options.scale_a);
  check_geometry("scale_b", options.scale_b);
  if (is_given(options.scale_a)) problem.scale_a = checked("scale_a", "m", options.scale_a, problem.a);
  if (is_given(options.scale_b)) problem.scale_b = checked("scale_b", "n", options.scale_b.transposed(), problem.b);
}

inline Problem check_problem(const AnyMatrix& a, const AnyMatrix& b, const AnyMatrix& d, const GemmOptions& options,
                             bool any_output) {
  const AnyMatrix& c = is_given(options.c) ? options.c : d;
  check_geometry("A", a);
  check_geometry("B", b);
  check_geometry("D", d);
  check_geometry("C", distinct_lines(c));
  const auto sizes_differ = [](const char* rule, const char* x_name, const AnyMatrix& x, const char* y_name,
                               const AnyMatrix& y) {
    return Error("%s is %lld x %lld and %s is %lld x %lld, but %s", x_name, LongLong{x.rows}, LongLong{x.columns},
                 y_name, LongLong{y.rows}, LongLong{y.columns}, rule);
  };
  if (a.columns != b.rows) throw sizes_differ("k must agree: A's columns are B's rows", "A", a, "B", b);
  if (a.rows != d.rows) throw sizes_differ("m must agree: A's rows are D's rows", "A", a, "D", d);
  if (b.columns != d.columns) throw sizes_differ("n must agree: B's columns are D's columns", "B", b, "D", d);
  if (c.rows != d.rows || c.columns != d.columns) throw sizes_differ("they must be the same size", "C", c, "D", d);
  const Precision precision = precision_of(a, b, options.precision);
  const Type input = plain(a).type;
  check_types(a.type == b.type ? input : a.type, a.type == b.type ? input : b.type, c.type, d.type, precision,
              any_output);
  check_scalar("alpha", options.alpha, input);
  check_scalar("beta", options.beta, input);
  if (plain(c).conjugate || plain(d).conjugate) throw Error("only A and B can be conjugated, not C or D");
  if (options.max_sms < 0) throw Error("max_sms = %d is negative", options.max_sms);
  if (options.split_k < 0) throw Error("split_k = %d is negative", options.split_k);
  const int64_t batches = d.batch_count;
  const bool has_product = a.columns > 0 && !options.alpha.known_zero();
  Problem problem = {in_batch("A", plain(a), batches),
                     in_batch("B", plain(b), batches).transposed(),
                     in_batch("C", c, batches),
                     in_batch("D", d, batches),
                     has_product ? options.alpha : 0,
                     options.beta,
                     static_cast<int>(d.rows),
                     static_cast<int>(d.columns),
                     has_product ? static_cast<int>(a.columns) : 0,
                     static_cast<int>(batches),
                     precision};
  if (problem.empty()) return problem;
  check_memory(problem);
  check_output(d);
  if (has_product && (is_given(options.scale_a) || is_given(options.scale_b))) add_scales(problem, options);
  return problem;
}

// Names the call and the user's line in what `check` throws.
template <class Check>
auto checking(const char* call, Where where, Check check) {
  try {
    return check();
  } catch (const Error& error) {
    throw Error("%s: %s", call, error.what()).at(where);
  }
}

}  // namespace detail

// Throws weft::Error, naming the operand, the value and the rule, unless the call is valid. Needs no GPU.
// `any_output` lifts the rule for D's type, for a caller that writes D itself.
inline Problem make_problem(const AnyMatrix& a, const AnyMatrix& b, const AnyMatrix& d, const GemmOptions& options,
                            Where where = {}, bool any_output = false) {
  return detail::checking("gemm", where, [&] { return detail::check_problem(a, b, d, options, any_output); });
}

// Throws unless a caller's workspace is device memory that no operand uses.
inline void check_workspace(const Problem& problem, Workspace workspace, Where where = {}, const char* call = "gemm") {
  detail::checking(call, where, [&] {
    detail::check_on_device("the workspace", workspace.data);
    const auto floats = static_cast<int64_t>(workspace.bytes / 4);
    const AnyMatrix scratch = {workspace.data, Type::f32, Order::row, 1, floats, floats};
    const AnyMatrix operands[] = {
        problem.a,       problem.b,       problem.d,
        problem.scale_a, problem.scale_b, problem.beta.known_zero() ? AnyMatrix{} : detail::distinct_lines(problem.c)};
    for (const AnyMatrix& operand : operands) {
      if (!operand.empty() && detail::operands_meet(operand, scratch))
        throw Error("the workspace at %p overlaps an operand", workspace.data);
    }
  });
}

// The part of the caller's workspace that a call may use. Its data is null if they lent none.
inline Workspace lent_workspace(Workspace given, Where where, const char* call = "gemm") {
  if (given.data == nullptr && given.bytes > 0)
    throw Error("%s: the workspace of %zu bytes is a null pointer", call, given.bytes).at(where);
  return given.aligned_part();
}

// `bytes` of the caller's workspace, checked, or null if it is too small. If they lent none, what allocate() returns.
template <class Allocate>
char* take_workspace(size_t bytes, const Problem& problem, Workspace given, Allocate allocate, Where where,
                     const char* call = "gemm") {
  const Workspace lent = lent_workspace(given, where, call);
  if (lent.data == nullptr) return static_cast<char*>(allocate());
  if (lent.bytes < bytes) return nullptr;
  check_workspace(problem, {lent.data, bytes}, where, call);
  return static_cast<char*>(lent.data);
}

// Throws unless the GPU can reach everything that the problem will touch.
inline void check_on_device(const Problem& problem, Where where = {}, const char* call = "gemm") {
  detail::checking(call, where, [&] {
    detail::check_on_device("D", problem.d.data);
    if (problem.has_product()) {
      detail::check_on_device("A", problem.a.data);
      detail::check_on_device("B", problem.b.data);
    }
    if (!problem.beta.known_zero() && problem.c.data != problem.d.data) detail::check_on_device("C", problem.c.data);
    if (problem.scale_a.data != nullptr) detail::check_on_device("scale_a", problem.scale_a.data);
    if (problem.scale_b.data != nullptr) detail::check_on_device("scale_b", problem.scale_b.data);
    if (problem.alpha.pointer != nullptr) detail::check_on_device("alpha", problem.alpha.pointer);
    if (problem.beta.pointer != nullptr) detail::check_on_device("beta", problem.beta.pointer);
  });
}

}  // namespace weft

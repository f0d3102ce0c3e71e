// A convolution call, checked. Plain C++.
#pragma once

#include "conv_geometry.hpp"
#include "fusion_checks.hpp"

namespace weft {

// The matrices are as the caller gave them: `a` is the one that is gathered. m and n are the sides of `d`.
struct ConvProblem : Problem {
  ConvKind kind;
  Convolution conv;
};

namespace detail {

struct ConvTensor {
  const char* name;
  const AnyMatrix& matrix;
  AnyMatrix wanted;
  bool is_filter;

  void check() const {
    check_geometry(name, matrix);
    if (matrix.rows != wanted.rows || matrix.columns != wanted.columns) {
      throw Error("%s is %lld x %lld, but this convolution needs %lld x %lld: %s", name, LongLong{matrix.rows},
                  LongLong{matrix.columns}, LongLong{wanted.rows}, LongLong{wanted.columns},
                  is_filter ? "k by the filter's taps times c" : "pixels by channels");
    }
    if (matrix.order != Order::row || matrix.batch_count != 1 || matrix.indirect)
      throw Error("%s must be one row-major matrix, with its channels last", name);
    if (is_filter && matrix.rows > 1 && matrix.columns > 0 && matrix.ld != matrix.columns)
      throw Error("%s must be dense, with ld = %lld and not %lld", name, LongLong{matrix.columns}, LongLong{matrix.ld});
  }
  void check_memory() const {
    check_address(name, matrix.data, bytes_of(matrix.type));
    check_on_device(name, matrix.data);
  }
};

inline void check_conv_types(ConvKind kind, const ConvTensor (&tensors)[3], bool any_output) {
  const Type a = tensors[0].matrix.type, b = tensors[1].matrix.type, d = tensors[2].matrix.type;
  const bool floats = (a == Type::f16 || a == Type::bf16) && (any_output || d == a || d == Type::f32);
  const bool integers = a == Type::s8 && kind == ConvKind::forward && (any_output || d == a || d == Type::s32);
  if (a == b && (floats || integers)) return;
  throw Error(
      "unsupported types: %s %s, %s %s, %s %s. They must be one of: f16 -> f16 or f32; bf16 -> bf16 or f32; and "
      "forward, "
      "s8 -> s32 or s8",
      tensors[0].name, name_of(a), tensors[1].name, name_of(b), tensors[2].name, name_of(d));
}

// All that concerns the result alone is checked as for a GEMM with k = 0.
inline Problem check_conv_result(Type input, const ConvTensor& d, const GemmOptions& options, FusionOperands fused) {
  if (is_given(options.scale_a) || is_given(options.scale_b)) throw Error("scale_a and scale_b are only for fp8 GEMM");
  if (d.matrix.read_only) throw Error("%s was made from a pointer to const, and cannot be written", d.name);
  if (!d.matrix.empty()) d.check_memory();
  AnyMatrix c = options.c;
  if (c.ld == 0 && !d.is_filter) c.ld = c.columns;  // a bias
  if (is_given(c)) ConvTensor{"options.c", c, d.wanted, d.is_filter}.check();
  const AnyMatrix a = {nullptr, input, Order::row, d.matrix.rows, 0},
                  b = {nullptr, input, Order::row, 0, d.matrix.columns};
  const Problem problem =
      fused.count > 0 ? check_fusion(a, b, fused, false, options) : check_problem(a, b, d.matrix, options, false);
  if (problem.empty()) return problem;
  if (!options.beta.known_zero() && is_given(options.c)) check_on_device("options.c", options.c.data);
  if (options.alpha.pointer != nullptr) check_on_device("alpha", options.alpha.pointer);
  if (options.beta.pointer != nullptr) check_on_device("beta", options.beta.pointer);
  return problem;
}

inline ConvProblem check_conv(ConvKind kind, const Convolution& conv, const AnyMatrix& a, const AnyMatrix& b,
                              const AnyMatrix& d, const GemmOptions& options, FusionOperands fused) {
  const float* const none = nullptr;
  const AnyMatrix x = conv.x(none), w = conv.w(none), y = conv.y(none);
  const bool data = kind == ConvKind::backward_data, weights = kind == ConvKind::backward_weights;
  const ConvTensor tensors[] = {{data ? "dy" : "x", a, data ? y : x, false},
                                {weights ? "dy" : "w", b, weights ? y : w, !weights},
                                {data      ? "dx"
                                 : weights ? "dw"
                                           : "y",
                                 d,
                                 data      ? x
                                 : weights ? w
                                           : y,
                                 weights}};
  for (const ConvTensor& tensor : tensors) tensor.check();
  check_conv_types(kind, tensors, fused.count > 0);
  ConvProblem problem = {check_conv_result(a.type, tensors[2], options, fused), kind, conv};
  const int64_t depth = weights ? y.rows : conv.taps() * a.columns;
  if (problem.empty() || depth == 0 || options.alpha.known_zero()) return problem;
  if (const int most = exact_depth(a.type, b.type); depth > most)
    throw Error("the filter's taps times c make %lld, but s8 sums are exact only up to %d", LongLong{depth}, most);
  for (const ConvTensor& input : {tensors[0], tensors[1]}) {
    input.check_memory();
    if (operands_meet(d, input.matrix)) throw Error("%s overlaps %s in memory", tensors[2].name, input.name);
    for (const FusionOperand& output : fused) {
      if (output.is_written() && operands_meet(output.matrix, input.matrix))
        throw Error("%s overlaps %s in memory", static_cast<const char*>(OperandName(fused, output)), input.name);
    }
  }
  problem.a = in_batch("", a, 1);
  problem.b = in_batch("", b, 1);
  problem.alpha = options.alpha;
  problem.k = static_cast<int>(depth);
  return problem;
}

}  // namespace detail

// Throws weft::Error, naming the parameter, the value and the rule, unless the call is valid.
// A fusion's operands start with `d`.
inline ConvProblem make_conv_problem(ConvKind kind, const Convolution& conv, const AnyMatrix& a, const AnyMatrix& b,
                                     const AnyMatrix& d, const GemmOptions& options, Where where,
                                     FusionOperands fused = {}) {
  if (kind > ConvKind::backward_weights) refuse(where, "convolve: %lld is not a ConvKind", static_cast<int>(kind));
  return detail::checking(name_of(kind), where,
                          [&] { return detail::check_conv(kind, conv, a, b, d, options, fused); });
}

}  // namespace weft

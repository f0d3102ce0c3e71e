// A fused call, checked and put in the kernels' terms. Plain C++.
#pragma once

#include "fusion_operands.hpp"
#include "problem.hpp"

namespace weft {

enum class Role : std::uint8_t { write, reduce, matrix, vector };

// Anything that a fusion reads or writes. A vector is held as a matrix of one column, whose ld is its stride.
struct FusionOperand {
  Role role = Role::matrix;
  AnyMatrix matrix = {};
  Per per = Per::matrix;
  const char* name = nullptr;  // left out, it is known by its number
  bool absent = false;
  bool along_sums = false;  // a column vector has a number for each column of B, even if the call is gated

  static FusionOperand of(const AnyVector& x, Role role = Role::vector) {
    return {role, {x.data, x.type, Order::row, 0, 0, x.stride, 1, x.batch_stride}, x.per};
  }
  [[nodiscard]] bool is_written() const { return role == Role::write || role == Role::reduce; }
};

// The outputs, D first, and then the inputs.
struct FusionOperands {
  FusionOperand* list;
  int count;

  [[nodiscard]] FusionOperand* begin() const { return list; }
  [[nodiscard]] FusionOperand* end() const { return list + count; }
};

namespace detail {

class OperandName {
 public:
  OperandName(FusionOperands operands, const FusionOperand& x) : name_(x.name) {
    if (name_ != nullptr) return;
    int number = 1;
    for (const FusionOperand* before = operands.list; before != &x; ++before)
      number += before->is_written() == x.is_written() ? 1 : 0;
    std::snprintf(text_, sizeof text_, "%s %d", x.is_written() ? "output" : "input", number);
  }
  operator const char*() const { return name_ != nullptr ? name_ : text_; }

 private:
  const char* name_;
  char text_[24] = {};
};

inline void check_matrix_operand(const char* name, FusionOperand& operand, const AnyMatrix& d) {
  AnyMatrix& x = operand.matrix;
  check_geometry(name, x);
  if (x.rows != d.rows || x.columns != d.columns) {
    throw Error("%s is %lld x %lld and D is %lld x %lld, but they must be the same size", name, LongLong{x.rows},
                LongLong{x.columns}, LongLong{d.rows}, LongLong{d.columns});
  }
  if (operand.is_written() && x.batch_count != d.batch_count) {
    throw Error("%s is a batch of %lld, but D is a batch of %lld", name, LongLong{x.batch_count},
                LongLong{d.batch_count});
  }
  try {
    if (operand.is_written() && !x.empty()) check_output(x);
  } catch (const Error& error) {
    throw Error("%s is written as D is: %s", name, error.what());
  }
  x = in_batch(name, x, d.batch_count);
}

// Gives the vector its length.
inline void check_vector_operand(const char* name, FusionOperand& operand, const AnyMatrix& d, int64_t columns) {
  AnyMatrix& x = operand.matrix;
  if (x.ld < 0) throw Error("%s's stride %lld is negative", name, LongLong{x.ld});
  x.rows = operand.per == Per::matrix || x.ld == 0 ? 1 : operand.per == Per::row ? d.rows : columns;
  x.columns = 1;
  if (x.ld == 0) x.ld = 1;
  if (operand.is_written()) x.batch_stride = x.rows;
  x.batch_count = x.batch_stride == 0 && !operand.is_written() ? 1 : d.batch_count;
  check_geometry(name, x);
}

inline void check_overlaps(const Problem& problem, FusionOperands operands, const FusionOperand& output) {
  const auto refuse_overlap = [&](const char* other) {
    throw Error("%s overlaps %s in memory. An output may share memory only with an input that is the very same matrix",
                static_cast<const char*>(OperandName(operands, output)), other);
  };
  const AnyMatrix& x = output.matrix;
  const AnyMatrix* const factors[] = {&problem.a, &problem.b, &problem.scale_a, &problem.scale_b};
  const char* const names[] = {"A", "B", "scale_a", "scale_b"};
  for (int i = 0; i < 4 && problem.has_product(); ++i) {
    if (!factors[i]->empty() && operands_meet(x, *factors[i])) refuse_overlap(names[i]);
  }
  for (const FusionOperand* other = &output + 1; other != operands.end(); ++other) {
    const AnyMatrix& y = other->matrix;
    if (y.empty() || (problem.empty() && !other->is_written())) continue;
    const bool in_place =
        output.role == Role::write && other->role == Role::matrix && x.type == y.type && is_same_view(x, y);
    if (!in_place && operands_meet(x, y)) refuse_overlap(OperandName(operands, *other));
  }
}

// An empty problem still gives its reductions, as zeros.
inline bool is_touched(const Problem& problem, const FusionOperand& x) {
  return !x.absent && !x.matrix.empty() && (!problem.empty() || x.role == Role::reduce);
}

inline Problem check_product(const AnyMatrix& a, const AnyMatrix& b, const AnyMatrix& d, bool gated,
                             const GemmOptions& options) {
  if (!options.beta.known_zero() || is_given(options.c))
    throw Error("a fused call takes no options.beta or options.c; give the matrix to the fusion as an input");
  AnyMatrix columns_of_d = b;
  if (gated) {
    check_geometry("B", b);
    columns_of_d.columns /= 2;
    if (b.columns % 2 != 0 || columns_of_d.columns != d.columns) {
      throw Error("B has %lld columns and D has %lld, but a gated call takes a pair of B's for each of D's",
                  LongLong{b.columns}, LongLong{d.columns});
    }
  }
  GemmOptions unscaled = options;
  unscaled.scale_a = unscaled.scale_b = {};
  Problem problem = check_problem(a, columns_of_d, d, unscaled, true);
  problem.b.rows = b.columns;
  problem.n = static_cast<int>(b.columns);
  if (!problem.empty() && problem.has_product()) add_scales(problem, options);
  return problem;
}

inline Problem check_fusion(const AnyMatrix& a, const AnyMatrix& b, FusionOperands operands, bool gated,
                            const GemmOptions& options) {
  const AnyMatrix d = operands.list[0].matrix;
  const Problem problem = check_product(a, b, d, gated, options);
  for (FusionOperand& x : operands) {
    if (x.absent) continue;
    const OperandName name(operands, x);
    if (x.role == Role::write || x.role == Role::matrix) {
      check_matrix_operand(name, x, d);
    } else {
      check_vector_operand(name, x, d, x.along_sums ? b.columns : d.columns);
    }
    if (is_touched(problem, x))
      check_address(name, x.matrix.data, x.matrix.indirect ? sizeof(void*) : bytes_of(x.matrix.type));
  }
  for (const FusionOperand& x : operands) {
    if (x.is_written() && is_touched(problem, x)) check_overlaps(problem, operands, x);
  }
  for (const FusionOperand& x : operands) {
    if (&x != operands.list && is_touched(problem, x)) check_on_device(OperandName(operands, x), x.matrix.data);
  }
  return problem;
}

}  // namespace detail

// Throws weft::Error unless the call is valid. The problem's n counts sums, so if `gated` it is twice D's width.
// With `swapped`, the problem and the operands are those of the transpose.
inline Problem fusion_problem(const AnyMatrix& a, const AnyMatrix& b, FusionOperands operands, bool gated, bool swapped,
                              const GemmOptions& options, Where where) {
  const Problem problem =
      detail::checking("gemm", where, [&] { return detail::check_fusion(a, b, operands, gated, options); });
  if (!swapped) return problem;
  for (FusionOperand& x : operands) {
    if (x.role == Role::write || x.role == Role::matrix) x.matrix = x.matrix.transposed();
    x.per = flipped(x.per);
  }
  return problem.swapped();
}

// Throws if a caller's workspace overlaps any of them.
inline void check_workspace(FusionOperands operands, Workspace workspace, Where where) {
  const auto floats = static_cast<int64_t>(workspace.bytes / 4);
  const AnyMatrix scratch = {workspace.data, Type::f32, Order::row, 1, floats, floats};
  for (const FusionOperand& x : operands) {
    if (!x.matrix.empty() && detail::operands_meet(x.matrix, scratch)) {
      throw Error("gemm: the workspace at %p overlaps %s", workspace.data,
                  static_cast<const char*>(detail::OperandName(operands, x)))
          .at(where);
    }
  }
}

}  // namespace weft

// Operands that a kernel cannot load as they are: which those are, and what their prepared copies look like. Plain C++.
#pragma once

#include "config.hpp"
#include "problem.hpp"

namespace weft {

// A dense copy of x at `data`, with aligned lines. Long lines start on a whole cache line.
inline AnyMatrix packed_like(const AnyMatrix& x, void* data) {
  const int64_t bytes = x.line_length() * bytes_of(x.type);
  const int64_t ld = round_up(bytes, bytes >= 1024 ? 128 : bytes_of(x.type) == 8 ? 32 : 16) / bytes_of(x.type);
  return {data, x.type, x.order, x.rows, x.columns, ld, x.batch_count, x.batch_count > 1 ? ld * x.line_count() : 0};
}

inline size_t packed_bytes(const AnyMatrix& x) {
  return round_up(bytes_of(x.type, packed_like(x, nullptr).ld * x.line_count() * x.batch_count), 256);
}

// The type in which `math` reads an operand.
WEFT_HOST_DEVICE constexpr Type type_read(Math math, Type given) {
  switch (math) {
    case Math::int8: return given == Type::s4 ? Type::s8 : given == Type::u4 ? Type::u8 : given;
    case Math::tf32: return Type::tf32;
    case Math::bf16x3: return Type::bf16;
    case Math::f16x2: return Type::f16;
    case Math::fma: return Type::f32;
    case Math::f64: return Type::f64;
    default: return given;
  }
}

// An operand that stays `whole` goes through registers, and is split only there.
WEFT_HOST_DEVICE constexpr Math math_read(Math math, bool whole) {
  return whole && parts_of(math) > 1 ? Math::fma : math;
}

// Throughout, x is A or B as (rows, k).
inline bool needs_preparing(const AnyMatrix& x, Math math, bool whole = false) {
  if (whole) math = Math::fma;
  if (!is_aligned(x) || parts_of(math) > 1 || bits_of(x.type) < bits_of(math)) return true;
  // A column-major complex matrix is already a real one with twice the rows.
  return x.order == Order::row ? is_complex(x.type) : !takes_either_major(math);
}

inline AnyMatrix prepared_like(AnyMatrix x, Math math, void* data) {
  x.rows *= sides_of(x.type);
  x.type = type_read(math, x.type);
  if (math != Math::half) x.order = Order::row;
  if (parts_of(math) > 1) x.columns = parts_of(math) * round_up(x.columns, part_run);
  return packed_like(x, data);
}

// For Math::f16x2 each row has a scale.
inline AnyMatrix row_scales_of(const AnyMatrix& prepared) {
  const int64_t rows = prepared.rows, batches = prepared.batch_count;
  const void* const data =
      prepared.data == nullptr ? nullptr : static_cast<const char*>(prepared.data) + packed_bytes(prepared);
  return {data, Type::f32, Order::column, rows, 1, rows, batches, batches > 1 ? rows : 0};
}

inline size_t prepared_bytes(const AnyMatrix& x, Math math) {
  const AnyMatrix prepared = prepared_like(x, math, nullptr);
  return packed_bytes(prepared) + (math == Math::f16x2 ? packed_bytes(row_scales_of(prepared)) : 0);
}

// Whether the kernel has the registers for block scales that differ from column to column of a tile.
WEFT_HOST_DEVICE constexpr bool takes_column_weights(const Config& config) {
  return config.mainloop == Mainloop::multistage || config.tile.n != 256;
}

// Why a kernel cannot take a problem's scales, or null.
inline const char* objection_to_scales(const Config& config, const Problem& p) {
  if (!p.has_block_scales()) return nullptr;
  if (config.math == Math::fp8_fast) return "scales that change along k need Precision::standard";
  const bool by_column = p.scale_b.rows > ceil_div(p.n, scale_block);
  return by_column && !takes_column_weights(config)
             ? "with scales that change along k, one for each column of D needs a tile.n under 256"
             : nullptr;
}

// A split row's parts are counted as one longer row.
constexpr int longest_split_k(Math math) { return static_cast<int>(largest_extent / parts_of(math)); }

// The longest K that one block can sum without overflow.
constexpr int longest_k(const Config& config, Type a, Type b) {
  return parts_of(config.math) > 1 ? longest_split_k(config.math) : exact_depth(a, b);
}

// Which operands are copied into the workspace, and where B's copy starts.
struct Preparation {
  bool a = false, b = false;
  bool whole_a = false, whole_b = false;
  size_t b_offset = 0, bytes = 0;

  static Preparation of(const Problem& problem, const Config& config, bool swapped = false) {
    if (!config.aligned) return {};
    const Math math = config.math;
    const bool whole_a = config.a_in_registers && !swapped, whole_b = config.a_in_registers && swapped;
    const bool a = needs_preparing(problem.a, math, whole_a), b = needs_preparing(problem.b, math, whole_b);
    const size_t b_offset = a ? prepared_bytes(problem.a, math_read(math, whole_a)) : 0;
    const size_t b_bytes = b ? prepared_bytes(problem.b, math_read(math, whole_b)) : 0;
    return {a, b, whole_a, whole_b, b_offset, b_offset + b_bytes};
  }
};

// The problem as the multiplying kernel sees it: real, and in its own types.
inline Problem prepared_problem(const Problem& problem, Math math, const Preparation& preparation, char* workspace) {
  const auto as_read = [&](const AnyMatrix& x, Math form, bool copied, size_t offset, AnyMatrix& scales) {
    const int sides = sides_of(x.type);
    AnyMatrix read = {x.data,        type_read(form, x.type), x.order,   x.rows * sides, x.columns, x.ld * sides,
                      x.batch_count, x.batch_stride * sides,  x.indirect};
    if (copied) read = prepared_like(x, form, workspace == nullptr ? nullptr : workspace + offset);
    read.conjugate = x.conjugate;
    if (math == Math::f16x2) scales = row_scales_of(read);
    return read;
  };
  Problem result = problem;
  result.given_a = problem.a;
  result.given_b = problem.b;
  result.a = as_read(problem.a, math_read(math, preparation.whole_a), preparation.a, 0, result.scale_a);
  result.b =
      as_read(problem.b, math_read(math, preparation.whole_b), preparation.b, preparation.b_offset, result.scale_b);
  result.m *= sides_of(problem.d.type);
  result.n *= sides_of(problem.d.type);
  return result;
}

}  // namespace weft

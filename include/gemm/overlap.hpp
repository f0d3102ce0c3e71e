// Whether two operands share memory, decided exactly: blocks of one larger matrix do not. Plain C++.
#pragma once

#include "matrix.hpp"

namespace weft::detail {

// Elements from the first of one matrix to just past its last.
inline int64_t matrix_span(const AnyMatrix& x) { return (x.line_count() - 1) * x.ld + x.line_length(); }
inline int64_t batch_span(const AnyMatrix& x) { return (x.batch_count - 1) * x.batch_stride + matrix_span(x); }

// Lines of equal pitch are rectangles in one grid, as blocks of a larger matrix are. `offset` leads from x to y.
inline bool rectangles_meet(int64_t offset, int64_t pitch, int64_t x_lines, int64_t x_width, int64_t y_lines,
                            int64_t y_width) {
  const int64_t column = (offset % pitch + pitch) % pitch;
  const int64_t line = (offset - column) / pitch;
  const auto lines_meet = [&](int64_t first) { return first < x_lines && first + y_lines > 0; };
  return (column < x_width && lines_meet(line)) || (column + y_width > pitch && lines_meet(line + 1));
}

// Whether a matrix of x and the matrix of y that starts `offset` bits later share memory.
inline bool matrices_meet(const AnyMatrix& x, const AnyMatrix& y, int64_t offset) {
  const int64_t x_bits = bits_of(x.type), y_bits = bits_of(y.type);
  if (offset >= matrix_span(x) * x_bits || -offset >= matrix_span(y) * y_bits) return false;
  const int64_t pitch = x.ld * x_bits, x_width = x.line_length() * x_bits, y_width = y.line_length() * y_bits;
  if (pitch == y.ld * y_bits) return rectangles_meet(offset, pitch, x.line_count(), x_width, y.line_count(), y_width);
  for (int64_t line = 0; line < y.line_count(); ++line, offset += y.ld * y_bits) {
    const int64_t first = offset < x_width ? 0 : (offset - x_width) / pitch + 1;  // the first line to end after it
    if (first < x.line_count() && first * pitch < offset + y_width) return true;
  }
  return false;
}

// Whether two operands share memory. Arrays of pointers are on the device, and cannot be checked.
inline bool operands_meet(const AnyMatrix& x, const AnyMatrix& y) {
  if (x.indirect || y.indirect) return false;
  const int64_t x_bits = bits_of(x.type), y_bits = bits_of(y.type);
  int64_t offset = 8 * (reinterpret_cast<std::intptr_t>(y.data) - reinterpret_cast<std::intptr_t>(x.data));
  if (offset >= batch_span(x) * x_bits || -offset >= batch_span(y) * y_bits) return false;
  const int64_t x_step = x.batch_stride * x_bits, x_span = matrix_span(x) * x_bits;
  for (int64_t j = 0; j < y.batch_count; ++j, offset += y.batch_stride * y_bits) {
    int64_t i = x_step == 0 || offset < x_span ? 0 : (offset - x_span) / x_step + 1;
    for (; i < x.batch_count && i * x_step < offset + matrix_span(y) * y_bits; ++i) {
      if (matrices_meet(x, y, offset - i * x_step)) return true;
    }
  }
  return false;
}

inline bool is_same_view(const AnyMatrix& x, const AnyMatrix& y) {
  const auto step = [](const AnyMatrix& z, Order along) { return z.order == along ? z.ld : 1; };
  return x.data == y.data && x.indirect == y.indirect && x.batch_stride == y.batch_stride &&
         (x.rows == 1 || step(x, Order::row) == step(y, Order::row)) &&
         (x.columns == 1 || step(x, Order::column) == step(y, Order::column));
}

}  // namespace weft::detail

// How a caller describes an operand of GEMM. Plain C++.
#pragma once

#include "../tensor/number.hpp"

namespace weft {

enum class Order : std::uint8_t { row, column };

WEFT_HOST_DEVICE constexpr Order flipped(Order order) { return order == Order::row ? Order::column : Order::row; }

constexpr const char* name_of(Order order) { return order == Order::row ? "row" : "column"; }

// A matrix, or a batch of them, in device memory. Distances are in elements.
struct AnyMatrix {
  const void* data = nullptr;
  Type type = Type::f32;
  Order order = Order::row;
  int64_t rows = 0;
  int64_t columns = 0;
  int64_t ld = 0;  // from one row to the next, or one column to the next if column-major
  int64_t batch_count = 1;
  int64_t batch_stride = 0;
  bool indirect = false;   // data is a device array of batch_count pointers
  bool read_only = false;  // made from a pointer to const
  bool conjugate = false;  // a complex A or B is read as its conjugate

  [[nodiscard]] constexpr int64_t line_length() const { return order == Order::row ? columns : rows; }
  [[nodiscard]] constexpr int64_t line_count() const { return order == Order::row ? rows : columns; }
  [[nodiscard]] constexpr bool empty() const { return rows == 0 || columns == 0 || batch_count == 0; }

  [[nodiscard]] constexpr AnyMatrix transposed() const {
    AnyMatrix result = *this;
    result.order = flipped(order);
    result.rows = columns;
    result.columns = rows;
    return result;
  }
};

// The same, with the element type and the order known to the compiler.
template <class T, Order MemoryOrder>
struct Matrix : AnyMatrix {
  constexpr Matrix(const void* data, int64_t rows, int64_t columns, int64_t ld)
      : AnyMatrix{data, type_of<T>, MemoryOrder, rows, columns, ld, 1, 0, false, std::is_const_v<T>} {}

  // `count` matrices, `stride` elements apart. Stride 0 gives every problem the same matrix.
  [[nodiscard]] constexpr Matrix batched(int64_t count, int64_t stride) const {
    Matrix result = *this;
    result.batch_count = count;
    result.batch_stride = stride;
    return result;
  }
  [[nodiscard]] constexpr Matrix batched(int64_t count) const { return batched(count, ld * line_count()); }

  [[nodiscard]] constexpr Matrix<T, flipped(MemoryOrder)> transposed() const {
    Matrix<T, flipped(MemoryOrder)> result(data, columns, rows, ld);
    static_cast<AnyMatrix&>(result) = AnyMatrix::transposed();
    return result;
  }

  [[nodiscard]] constexpr Matrix conjugated() const {
    Matrix result = *this;
    result.conjugate = !conjugate;
    return result;
  }
  [[nodiscard]] constexpr auto adjoint() const { return transposed().conjugated(); }
};

template <class T>
constexpr Matrix<T, Order::row> row_major(T* data, int64_t rows, int64_t columns, int64_t ld) {
  return {data, rows, columns, ld};
}
template <class T>
constexpr Matrix<T, Order::row> row_major(T* data, int64_t rows, int64_t columns) {
  return {data, rows, columns, columns};
}
template <class T>
constexpr Matrix<T, Order::column> column_major(T* data, int64_t rows, int64_t columns, int64_t ld) {
  return {data, rows, columns, ld};
}
template <class T>
constexpr Matrix<T, Order::column> column_major(T* data, int64_t rows, int64_t columns) {
  return {data, rows, columns, rows};
}

// A batch given as a device array of `count` device pointers, each to a rows x columns matrix.
template <Order MemoryOrder, class T>
constexpr Matrix<T, MemoryOrder> pointer_array(T* const* pointers, int64_t count, int64_t rows, int64_t columns,
                                               int64_t ld) {
  Matrix<T, MemoryOrder> result(static_cast<const void*>(pointers), rows, columns, ld);
  result.batch_count = count;
  result.indirect = true;
  return result;
}

}  // namespace weft

// One kernel of each family, built from the headers alone. Each computes D = A * B.
#pragma once

#include <gemm/options.hpp>

namespace weft::test {

template <class T>
struct Operands {
  Matrix<T, Order::row> a;
  Matrix<T, Order::column> b;
  Matrix<T, Order::row> d;
};

void hopper(const Operands<bf16>& x);
void hopper_one_tile(const Operands<bf16>& x);
void multistage_f16(const Operands<f16>& x);
void multistage_bf16(const Operands<bf16>& x);
void multistage_unaligned(const Operands<f16>& x);

// The multistage kernel for any other type and precision. A and D are row-major, B is column-major, and all are
// aligned.
void multistage(const AnyMatrix& a, const AnyMatrix& b, const AnyMatrix& d, const GemmOptions& options);

}  // namespace weft::test

// Multiplies small integers, whose product is exact, through `multiply(a, b, d)`. Returns main's status.
#pragma once

#include <gemm/gemm.hpp>
#include <tensor/buffer.hpp>

template <class Multiply>
int check_product(Multiply multiply) {
  if (!weft::gpu_available()) return 77;
  constexpr int m = 72, n = 40, k = 48;
  weft::Buffer<weft::f16> a(m * k), b(k * n), d(m * n);
  for (int i = 0; i < m * k; ++i) a[i] = static_cast<float>(i % 7 - 3);
  for (int i = 0; i < k * n; ++i) b[i] = static_cast<float>(i % 5 - 2);
  a.upload();
  b.upload();
  multiply(weft::row_major(a.device(), m, k), weft::column_major(b.device(), k, n), weft::row_major(d.device(), m, n));
  d.download();
  int wrong = 0;
  for (int i = 0; i < m * n; ++i) {
    float sum = 0;
    for (int j = 0; j < k; ++j) sum += static_cast<float>(a[i / n * k + j]) * static_cast<float>(b[i % n * k + j]);
    wrong += sum != static_cast<float>(d[i]) ? 1 : 0;
  }
  std::printf("%d of %d wrong\n", wrong, m * n);
  return wrong == 0 ? 0 : 1;
}

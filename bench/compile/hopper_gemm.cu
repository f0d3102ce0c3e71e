#include <gemm/gemm.hpp>

void multiply(const weft::bf16* a, const weft::bf16* b, weft::bf16* d, int m, int n, int k) {
  weft::gemm<weft::Config{}>(weft::row_major(a, m, k), weft::column_major(b, k, n), weft::row_major(d, m, n));
}

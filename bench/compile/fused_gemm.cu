#include <gemm/fusion.hpp>

struct BiasRelu {
  WEFT_DEVICE float operator()(float x, float bias, float skip) const { return weft::relu(x + bias) + skip; }
};

void layer(weft::bf16* a, weft::bf16* b, weft::bf16* bias, weft::bf16* skip, weft::bf16* d, int m, int n, int k) {
  weft::gemm(weft::row_major(a, m, k), weft::column_major(b, k, n), weft::row_major(d, m, n),
             weft::fuse(BiasRelu{}, weft::per_column(bias), weft::row_major(skip, m, n)));
}

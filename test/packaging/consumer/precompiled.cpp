#include "product.hpp"

int main() {
  return check_product([](auto a, auto b, auto d) { weft::gemm(a, b, d); });
}

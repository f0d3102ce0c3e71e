#include "product.hpp"

// A kernel for any GPU, since this project names no architecture.
constexpr weft::Config config = {.mainloop = weft::Mainloop::multistage, .tile = {64, 64, 32}};

int main() {
  return check_product([](auto a, auto b, auto d) { weft::gemm<config>(a, b, d); });
}

#include <gemm/gemm.hpp>

#include "families.hpp"

namespace weft::test {

void hopper(const Operands<bf16>& x) { gemm<Config{}>(x.a, x.b, x.d); }

void hopper_one_tile(const Operands<bf16>& x) { gemm<Config{.tile = {64, 64}, .persistent = false}>(x.a, x.b, x.d); }

void multistage_f16(const Operands<f16>& x) { gemm<Config{.mainloop = Mainloop::multistage}>(x.a, x.b, x.d); }

void multistage_bf16(const Operands<bf16>& x) { gemm<Config{.mainloop = Mainloop::multistage}>(x.a, x.b, x.d); }

void multistage_unaligned(const Operands<f16>& x) {
  gemm<Config{.mainloop = Mainloop::multistage, .aligned = false}>(x.a, x.b, x.d);
}

}  // namespace weft::test

// Calls that must not compile, each with one short error.
#include <gemm/gemm.hpp>

using namespace weft;

void multiply(const bf16* in, const f16* other, bf16* out) {
  [[maybe_unused]] const auto a = row_major(in, 64, 64);
  [[maybe_unused]] const auto b = row_major(other, 64, 64);
  [[maybe_unused]] const auto d = row_major(out, 64, 64);
#if defined(TOO_MANY_STAGES)
  gemm<Config{.stages = 9}>(a, a, d);  // fails: TOO_MANY_STAGES
#elif defined(MIXED_INPUTS)
  gemm<Config{}>(a, b, d);  // fails: MIXED_INPUTS
#endif
}

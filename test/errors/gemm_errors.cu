// Each case must fail to compile, with one short error. CMakeLists.txt lists the messages.
#include <gemm/gemm.hpp>

using namespace weft;

void multiply(const bf16* a, const bf16* b, bf16* d, int n) {
#if defined(SHARED_MEMORY)
  gemm<Config{.stages = 20}>(row_major(a, n, n), row_major(b, n, n), row_major(d, n, n));  // fails: SHARED_MEMORY
#endif
}

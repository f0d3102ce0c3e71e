# One file for each kernel of kernels.hpp.
foreach(kernel RANGE 4)
  set(source "${CMAKE_CURRENT_BINARY_DIR}/triangular_kernel_${kernel}.cu")
  file(CONFIGURE OUTPUT "${source}" CONTENT [[
#define WEFT_KERNEL @kernel@
#include "@CMAKE_CURRENT_SOURCE_DIR@/kernel.cu"
]] @ONLY)
  weft_add_gemm_sources("${source}")
endforeach()

weft_add_gemm_sources(passes.cu triangular.cpp)

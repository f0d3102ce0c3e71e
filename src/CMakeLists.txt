# weft::gemm, and the same sources for the emulator as weft::gemm_emulated.

# One file for each kernel of include/gemm/catalogue.hpp, which checks this count.
set(kernel_count 55)
set(sources device.cpp gemm.cpp kernel_names.cpp workspace.cpp simple_kernels.cu typed_kernels.cu)
math(EXPR last_kernel "${kernel_count} - 1")
foreach(kernel RANGE ${last_kernel})
  set(source "${CMAKE_CURRENT_BINARY_DIR}/kernel_${kernel}.cu")
  file(CONFIGURE OUTPUT "${source}" CONTENT [[
#define WEFT_KERNEL @kernel@
#define WEFT_KERNEL_COUNT @kernel_count@
#include "@CMAKE_CURRENT_SOURCE_DIR@/catalogue_kernel.cu"
]] @ONLY)
  list(APPEND sources "${source}")
endforeach()

add_library(weft_gemm STATIC ${sources})
add_library(weft::gemm ALIAS weft_gemm)
target_link_libraries(weft_gemm PUBLIC weft::weft CUDA::cudart_static)
# The cost model runs on every call, and takes square roots.
set_source_files_properties(gemm.cpp PROPERTIES COMPILE_OPTIONS -fno-math-errno)
set_target_properties(weft_gemm PROPERTIES POSITION_INDEPENDENT_CODE ON)

weft_add_emulated_library(weft_gemm_emulated ${sources})
add_library(weft::gemm_emulated ALIAS weft_gemm_emulated)

# For the folders below, each of which adds one operation.
function(weft_add_gemm_sources)
  target_sources(weft_gemm PRIVATE ${ARGN})
  weft_add_emulated_sources(weft_gemm_emulated ${ARGN})
endfunction()
weft_add_subdirectories("src/*")

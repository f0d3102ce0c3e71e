# weft::gemm, and the same sources for the emulator as weft::gemm_emulated.

set(sources device.cpp gemm.cpp kernel_names.cpp workspace.cpp simple_kernels.cu typed_kernels.cu)
add_library(weft_gemm STATIC ${sources})
add_library(weft::gemm ALIAS weft_gemm)
target_link_libraries(weft_gemm PUBLIC weft::weft CUDA::cudart_static)
# The cost model runs on every call, and takes square roots.
set_source_files_properties(gemm.cpp PROPERTIES COMPILE_OPTIONS -fno-math-errno)
set_target_properties(weft_gemm PROPERTIES POSITION_INDEPENDENT_CODE ON)

weft_add_emulated_library(weft_gemm_emulated ${sources})
add_library(weft::gemm_emulated ALIAS weft_gemm_emulated)

# Each folder below adds one operation.
function(weft_add_gemm_sources)
  target_sources(weft_gemm PRIVATE ${ARGN})
  weft_add_emulated_sources(weft_gemm_emulated ${ARGN})
endfunction()

# Adds weft::library::function<0> to <count - 1>, of which `source` instantiates number WEFT_KERNEL. A few share each
# file, because a third of a lone kernel's compile time goes on what all have in common. clang-tidy reads only one.
function(weft_add_numbered_kernels source function count)
  math(EXPR last "${count} - 1")
  math(EXPR per_file "${last} / (${last} / 6 + 1) + 1") # up to 6, in the fewest files
  foreach(first RANGE 0 ${last} ${per_file})
    set(others "")
    math(EXPR end "${first} + ${per_file}")
    foreach(kernel RANGE ${last})
      if(kernel GREATER first AND kernel LESS end)
        string(APPEND others "template decltype(${function}<${kernel}>) ${function}<${kernel}>;\n")
      endif()
    endforeach()
    set(generated "${CMAKE_CURRENT_BINARY_DIR}/${function}_${first}.cu")
    file(CONFIGURE OUTPUT "${generated}" CONTENT [[
#define WEFT_KERNEL @first@
#define WEFT_KERNEL_COUNT @count@
#include "@CMAKE_CURRENT_SOURCE_DIR@/@source@"
#ifndef __clang_analyzer__
namespace weft::library {
@others@}
#endif
]] @ONLY)
    weft_add_gemm_sources("${generated}")
  endforeach()
endfunction()

# The source checks this count against include/gemm/catalogue.hpp.
weft_add_numbered_kernels(catalogue_kernel.cu compiled_kernel 61)
weft_add_subdirectories("src/*")

weft_add_host_test(mdspan_test mdspan_test.cu)

function(add_packaging_test name script)
  add_test(NAME packaging.${name} COMMAND "${CMAKE_CURRENT_SOURCE_DIR}/${script}" ${ARGN})
  set_tests_properties(packaging.${name} PROPERTIES LABELS packaging TIMEOUT ${WEFT_TEST_TIMEOUT} COST 30
                       ENVIRONMENT "CXX=${CMAKE_CXX_COMPILER};CUDACXX=${CMAKE_CUDA_COMPILER}")
endfunction()

set(ways fetch subdirectory nvcc architectures no-cuda)
if(WEFT_INSTALL)
  list(APPEND ways install archive)
endif()
foreach(way IN LISTS ways)
  add_packaging_test(${way} check-consumer ${way} "${PROJECT_BINARY_DIR}" ${PROJECT_VERSION})
endforeach()

# The layout layer sees no CUDA header. The others are read as the emulator reads them, in a third of nvcc's time.
find_program(WEFT_GCC g++)
find_program(WEFT_CLANG NAMES clang++-22 clang++)
foreach(compiler GCC CLANG)
  if(WEFT_${compiler})
    string(TOLOWER ${compiler} name)
    add_packaging_test(headers.layout.${name} check-headers layout "${WEFT_${compiler}}")
  endif()
endforeach()
list(TRANSFORM CUDAToolkit_INCLUDE_DIRS PREPEND -isystem OUTPUT_VARIABLE toolkit)
foreach(layer tensor atoms gemm)
  add_packaging_test(headers.${layer} check-headers ${layer} "${CMAKE_CXX_COMPILER}" ${toolkit} -DWEFT_EMULATED
                     -Wno-unknown-pragmas -include atoms/emulator/prelude.hpp)
endforeach()

add_test(NAME include_order COMMAND "${CMAKE_CURRENT_SOURCE_DIR}/check-includes" "${PROJECT_SOURCE_DIR}")

# The check itself, on a tree that breaks each rule once.
set(tree "${CMAKE_CURRENT_BINARY_DIR}/bad_tree")
file(WRITE "${tree}/include/gemm/kernel.hpp" "")
file(WRITE "${tree}/include/layout/bad.hpp"
     "#include \"../gemm/kernel.hpp\"\n#include <gemm/kernel.hpp>\n#include <cuda_fp16.h>\nasm volatile(\"exit;\");\n")
add_test(NAME include_order_finds_breaches COMMAND "${CMAKE_CURRENT_SOURCE_DIR}/check-includes" "${tree}")
set_tests_properties(include_order_finds_breaches PROPERTIES PASS_REGULAR_EXPRESSION
                     ":1: layout may not include gemm.*:2: include .* in quotes.*:3: .*CUDA.*:4: inline PTX")

add_test(NAME spill_fails_the_build
         COMMAND "${PROJECT_SOURCE_DIR}/cmake/check-kernels" "${CMAKE_CUDA_COMPILER}" -Xptxas=--warn-on-spills -cubin
                 "${CMAKE_CURRENT_SOURCE_DIR}/spills.cu" -o "${CMAKE_CURRENT_BINARY_DIR}/spills.cubin")
set_tests_properties(spill_fails_the_build PROPERTIES PASS_REGULAR_EXPRESSION "error: ptxas reports a slow kernel")

set_tests_properties(include_order include_order_finds_breaches spill_fails_the_build PROPERTIES LABELS structure)

# One kernel of each family is compiled for every supported architecture, whatever the rest of the build is for.
set(architectures 75-real 80 89-real 90a-real)
if(CMAKE_CUDA_COMPILER_VERSION VERSION_GREATER_EQUAL 12.8)
  list(APPEND architectures 120-real)
endif()

# The library itself is built for sm_80 and sm_90a. An H100 runs these kernels from the PTX of sm_89.
add_library(weft_maths_elsewhere OBJECT maths.cu)
target_link_libraries(weft_maths_elsewhere PRIVATE weft::weft)
set_target_properties(weft_maths_elsewhere PROPERTIES CUDA_ARCHITECTURES "75-real;89")

weft_add_gpu_test(families_test families_test.cpp maths_test.cpp families.cu LIBRARIES weft_maths_elsewhere)
add_library(weft_simple_kernels_everywhere OBJECT "${PROJECT_SOURCE_DIR}/src/simple_kernels.cu")
target_link_libraries(weft_simple_kernels_everywhere PRIVATE weft::weft)
set_target_properties(families_test PROPERTIES CUDA_ARCHITECTURES "${architectures}")
if(90a-real IN_LIST CMAKE_CUDA_ARCHITECTURES)
  list(REMOVE_ITEM architectures 90a-real) # the library has compiled these
endif()
set_target_properties(weft_simple_kernels_everywhere PROPERTIES CUDA_ARCHITECTURES "${architectures}")

# The emulator stands in for the older GPUs.
foreach(sm 75 89)
  weft_add_emulated_test(families_test_sm${sm} families_test.cpp maths_test.cpp families.cu maths.cu)
  target_compile_definitions(families_test_sm${sm} PRIVATE WEFT_SM=${sm})
endforeach()

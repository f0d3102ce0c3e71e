# Tests with no device code are compiled once, for both the GPU's program and the emulator's.
add_library(gemm_host_tests OBJECT
  floats_test.cpp kernels_test.cpp narrow_test.cpp numbers_test.cpp random_test.cpp refusals_test.cpp
  resources_test.cpp shapes_test.cpp)
weft_set_up_test_program(gemm_host_tests)
target_compile_options(gemm_host_tests PRIVATE -O1)

weft_add_device_test(gemm_test cases.cpp configured_test.cu harness.cpp LIBRARIES weft::gemm gemm_host_tests)
target_sources(gemm_test PRIVATE hardware_test.cu large_test.cpp)

weft_add_host_test(gemm_no_gpu_test no_gpu_test.cpp LIBRARIES weft::gemm)

weft_add_compile_failure_test(gemm_too_many_stages must_fail.cu CASE TOO_MANY_STAGES MESSAGE "fewer stages")
weft_add_compile_failure_test(gemm_mixed_inputs must_fail.cu CASE MIXED_INPUTS MESSAGE "does not take these types")

# The reference runs on the host, where the emulator's checks of each memory access would only slow it.
set_source_files_properties(harness.cpp PROPERTIES COMPILE_OPTIONS "-O2;-fno-sanitize=thread")

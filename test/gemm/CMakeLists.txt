weft_add_device_test(gemm_test
  cases.cpp configured_test.cu floats_test.cpp harness.cpp kernels_test.cpp narrow_test.cpp numbers_test.cpp
  random_test.cpp refusals_test.cpp resources_test.cpp shapes_test.cpp
  LIBRARIES weft::gemm)
target_sources(gemm_test PRIVATE hardware_test.cu large_test.cpp)

weft_add_host_test(gemm_no_gpu_test no_gpu_test.cpp LIBRARIES weft::gemm)

weft_add_compile_failure_test(gemm_too_many_stages must_fail.cu CASE TOO_MANY_STAGES MESSAGE "fewer stages")
weft_add_compile_failure_test(gemm_mixed_inputs must_fail.cu CASE MIXED_INPUTS MESSAGE "does not take these types")

# The reference runs on the host, where the emulator's checks of each memory access would only slow it.
set_source_files_properties(harness.cpp PROPERTIES COMPILE_OPTIONS "-O2;-fno-sanitize=thread")

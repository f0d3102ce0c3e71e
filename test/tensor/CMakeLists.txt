weft_add_host_test(tensor_test tensor_test.cpp)
weft_add_device_test(tensor_kernel_test kernel_test.cu)

weft_add_compile_failure_test(recast_backward_bytes must_fail.cpp CASE BACKWARD_BYTES MESSAGE "contiguous elements")
weft_add_compile_failure_test(recast_unknown_stride must_fail.cpp CASE UNKNOWN_STRIDE MESSAGE "contiguous elements")
weft_add_compile_failure_test(recast_strided_words must_fail.cpp CASE STRIDED_WORDS MESSAGE "no mode has stride 1")
weft_add_compile_failure_test(copy_different_sizes must_fail.cpp CASE DIFFERENT_SIZES MESSAGE "the source has")
weft_add_compile_failure_test(partition_bad_threads must_fail.cpp CASE BAD_THREADS MESSAGE "skips or repeats")

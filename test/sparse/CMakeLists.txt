weft_add_host_test(compress_test compress_test.cpp LIBRARIES weft::gemm)
target_compile_definitions(compress_test PRIVATE WEFT_STORED_SPARSE="${CMAKE_CURRENT_SOURCE_DIR}/stored")

# This shares the harness of test/gemm, and so its programs.
target_sources(gemm_host_tests PRIVATE sparse_test.cpp)

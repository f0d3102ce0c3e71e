weft_add_host_test(packing_test packing_test.cpp LIBRARIES weft::gemm)
target_compile_definitions(packing_test PRIVATE WEFT_STORED_WEIGHTS="${CMAKE_CURRENT_SOURCE_DIR}/stored")

# This shares the harness of test/gemm, and so its programs.
target_sources(gemm_host_tests PRIVATE quantised_test.cpp)

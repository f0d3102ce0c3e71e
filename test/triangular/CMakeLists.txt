# These share the harness of test/gemm, and so its programs.
target_sources(gemm_host_tests PRIVATE triangular_test.cpp)
target_sources(gemm_test PRIVATE graphs_test.cpp)

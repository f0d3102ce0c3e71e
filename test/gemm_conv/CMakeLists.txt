# These join the programs of ../gemm, whose harness they share, and one of ../architectures.
target_sources(gemm_host_tests PRIVATE conv_case.cpp conv_test.cpp)
target_sources(gemm_test PRIVATE conv_functor_test.cu conv_graphs_test.cpp)
weft_add_emulated_sources(gemm_test_emulated conv_functor_test.cu)
weft_add_emulated_sources(families_test_sm75 conv_sm75_test.cu)

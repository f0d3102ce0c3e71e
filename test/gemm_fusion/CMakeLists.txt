# These join the programs of ../gemm, whose harness they share.
target_sources(gemm_host_tests PRIVATE precompiled_test.cpp product.cpp)
target_sources(gemm_test PRIVATE functor_test.cu)
weft_add_emulated_sources(gemm_test_emulated functor_test.cu)

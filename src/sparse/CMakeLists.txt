weft_add_gemm_sources(compress.cpp sparse.cpp half_kernels.cu int8_kernels.cu)

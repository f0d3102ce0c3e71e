weft_add_numbered_kernels(kernel.cu launch_tiles 5)
weft_add_gemm_sources(passes.cu triangular.cpp)

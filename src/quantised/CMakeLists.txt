weft_add_numbered_kernels(kernel.cu launch_quantised 8)
weft_add_gemm_sources(packing.cpp quantise.cpp quantised.cpp)

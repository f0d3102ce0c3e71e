weft_add_numbered_kernels(kernel.cu launch_grouped 6)
weft_add_gemm_sources(checks.cpp grouped.cpp)

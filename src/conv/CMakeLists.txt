weft_add_gemm_sources(choice.cpp conv.cpp fused_kernels.cu general_kernels.cu pixel_kernels.cu)

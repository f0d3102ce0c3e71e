weft_add_numbered_kernels(kernel.cu launch_conv_kernel 21)
weft_add_gemm_sources(choice.cpp conv.cpp)

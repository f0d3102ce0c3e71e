# The source checks this count against kernels.hpp.
weft_add_numbered_kernels(kernel.cu launch_sparse_kernel 14)
weft_add_gemm_sources(compress.cpp sparse.cpp)

find_package(LibCsv QUIET)
if(NOT LibCsv_FOUND OR NOT TARGET CUDA::cublasLt)
  message(STATUS "Weft: leaving out weft-profiler, which needs cuBLAS and libcsv (Debian: libcsv-dev)")
  return()
endif()

# Everything that makes no CUDA call, and so serves both programs.
add_library(weft_profiler_core STATIC
  csv.cpp kernel_filter.cpp output_file.cpp problem.cpp report.cpp settings.cpp text.cpp workload_file.cpp
  workload_flags.cpp)
target_include_directories(weft_profiler_core INTERFACE "${PROJECT_SOURCE_DIR}/tools")
target_link_libraries(weft_profiler_core PUBLIC weft::weft PRIVATE CLI11::CLI11 LibCsv::LibCsv)

set(common_sources main.cpp operands.cu session.cpp verifier.cu)

file(GLOB operations CONFIGURE_DEPENDS operations/*.cpp operations/*.cu)
add_executable(weft-profiler
  ${common_sources} accuracy.cu bench_gpu.cpp cublas.cpp gpu.cpp operation.cpp overhead.cpp timer.cpp ${operations})
target_link_libraries(weft-profiler PRIVATE weft_profiler_core weft::gemm CUDA::cublas CUDA::cublasLt)

weft_add_emulated_executable(weft-profiler-emulated ${common_sources} bench_emulated.cpp)
target_link_libraries(weft-profiler-emulated PRIVATE weft_profiler_core weft::gemm_emulated)

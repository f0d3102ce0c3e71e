find_package(LibCsv QUIET)
if(NOT LibCsv_FOUND OR NOT TARGET CUDA::cublasLt) # as the profiler, whose CSV reader this uses
  return()
endif()

add_executable(weft-calibrate main.cpp timings.cpp fit.cpp)
target_include_directories(weft-calibrate PRIVATE "${PROJECT_SOURCE_DIR}/src")
target_link_libraries(weft-calibrate PRIVATE weft_profiler_core weft::gemm CLI11::CLI11)

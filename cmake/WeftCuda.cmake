# Turns on the CUDA language and picks the architectures.

# The GPUs of this machine, or a list that covers Ampere and everything later if it has none.
function(weft_default_architectures result)
  execute_process(COMMAND nvidia-smi --query-gpu=compute_cap --format=csv,noheader
                  RESULT_VARIABLE failed OUTPUT_VARIABLE capabilities ERROR_QUIET)
  string(REGEX MATCHALL "[0-9]+\\.[0-9]" architectures "${capabilities}")
  if(failed OR NOT architectures)
    set(${result} "80;90a-real" PARENT_SCOPE)
    return()
  endif()
  list(REMOVE_DUPLICATES architectures)
  list(TRANSFORM architectures REPLACE "\\." "")
  # CMake's "native" would give plain 90, which has no wgmma.
  list(TRANSFORM architectures REPLACE "^90$" "90a")
  list(TRANSFORM architectures APPEND "-real")
  set(${result} "${architectures}" PARENT_SCOPE)
endfunction()

if(NOT DEFINED CMAKE_CUDA_ARCHITECTURES AND NOT DEFINED ENV{CUDAARCHS})
  weft_default_architectures(architectures)
  set(CMAKE_CUDA_ARCHITECTURES "${architectures}" CACHE STRING "CUDA architectures, such as 80;90a-real")
endif()

enable_language(CUDA)
find_package(CUDAToolkit REQUIRED)
message(STATUS "Weft: CUDA architectures ${CMAKE_CUDA_ARCHITECTURES}")

set(CMAKE_CUDA_RUNTIME_LIBRARY Static)

# Headers only. A program links the runtime through its CUDA sources or CUDA::cudart_static, or else the emulator.
target_include_directories(weft SYSTEM INTERFACE "$<BUILD_INTERFACE:${CUDAToolkit_INCLUDE_DIRS}>")

if(CMAKE_VERSION VERSION_LESS 3.25.2) # the first release that knows nvcc has C++20
  target_compile_options(weft INTERFACE "$<$<COMPILE_LANGUAGE:CUDA>:-std=c++20>")
else()
  target_compile_features(weft INTERFACE cuda_std_20)
endif()

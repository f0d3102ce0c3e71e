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

weft_default_architectures(default_architectures)
if(NOT DEFINED CMAKE_CUDA_ARCHITECTURES AND NOT DEFINED ENV{CUDAARCHS})
  set(CMAKE_CUDA_ARCHITECTURES "${default_architectures}" CACHE STRING "CUDA architectures, such as 80;90a-real")
endif()

enable_language(CUDA)
find_package(CUDAToolkit REQUIRED)

# A project that turned CUDA on without naming an architecture was given nvcc's oldest. Weft's targets do better.
get_property(help CACHE CMAKE_CUDA_ARCHITECTURES PROPERTY HELPSTRING)
if(help STREQUAL "CUDA architectures" AND CMAKE_CUDA_ARCHITECTURES MATCHES "^(52|75)$"
   AND NOT PROJECT_IS_TOP_LEVEL AND NOT DEFINED ENV{CUDAARCHS})
  set(CMAKE_CUDA_ARCHITECTURES "${default_architectures}")
endif()
message(STATUS "Weft: CUDA architectures ${CMAKE_CUDA_ARCHITECTURES}")

set(CMAKE_CUDA_RUNTIME_LIBRARY Static)

include(WeftHeaders)
weft_use_cuda_toolkit(weft)

# Settings for Weft's own targets. They are scoped to this directory, so none reaches a project that includes Weft.

if(PROJECT_IS_TOP_LEVEL)
  if(NOT CMAKE_BUILD_TYPE AND NOT CMAKE_CONFIGURATION_TYPES)
    set(CMAKE_BUILD_TYPE Release CACHE STRING "Debug, Release, RelWithDebInfo or MinSizeRel" FORCE)
  endif()
  # No NDEBUG: what is tested and timed is what a user of the headers gets without it.
  set(CMAKE_CXX_FLAGS_RELEASE -O2)
  set(CMAKE_CUDA_FLAGS_RELEASE -O3)
  set(CMAKE_RUNTIME_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}/bin")
  set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
elseif(NOT CMAKE_BUILD_TYPE AND NOT CMAKE_CONFIGURATION_TYPES)
  add_compile_options(-O2) # or a GEMM call would take several times the host time
endif()

set(CMAKE_CXX_EXTENSIONS OFF)
add_compile_options("$<$<COMPILE_LANGUAGE:CXX>:-Wall;-Wextra>" "$<$<COMPILE_LANGUAGE:CUDA>:-Xcompiler=-Wall,-Wextra>")

if(CMAKE_CXX_COMPILER_ID STREQUAL GNU AND CMAKE_CXX_COMPILER_VERSION MATCHES "^12\\.")
  # GCC 12 sees impossible overlaps inside std::string's operator+.
  add_compile_options("$<$<COMPILE_LANGUAGE:CXX>:-Wno-restrict>" "$<$<COMPILE_LANGUAGE:CUDA>:-Xcompiler=-Wno-restrict>")
endif()

if(WEFT_CUDA AND WEFT_CHECK_KERNELS)
  add_compile_options("$<$<COMPILE_LANGUAGE:CUDA>:-Xptxas=--warn-on-spills>")
  list(PREPEND CMAKE_CUDA_COMPILER_LAUNCHER "${CMAKE_CURRENT_LIST_DIR}/check-kernels")
endif()

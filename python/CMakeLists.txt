# The extension weft._native. pip builds it; see ../pyproject.toml and ../docs/install.md.
cmake_minimum_required(VERSION 3.24)
include(../cmake/WeftVersion.cmake)
project(weft_python VERSION ${weft_version} LANGUAGES CXX)

option(WEFT_PYTHON_EMULATED "Multiply arrays in host memory in the CPU emulator, in place of CUDA arrays" OFF)

find_package(Python REQUIRED COMPONENTS Interpreter Development.Module)
find_package(nanobind CONFIG REQUIRED)

if(weft_ROOT)
  find_package(weft ${weft_version} EXACT REQUIRED PATHS "${weft_ROOT}" NO_DEFAULT_PATH)
else()
  add_subdirectory(.. weft)
endif()

# The algebra on run-time values is weft-layout's, without its command line.
file(GLOB explorer CONFIGURE_DEPENDS ../tools/layout/*.cpp)
list(FILTER explorer EXCLUDE REGEX "/(main|command_line|fuzz)[.]cpp$")

nanobind_build_library(nanobind-static)
add_library(binding OBJECT src/module.cpp src/layout.cpp ${explorer})
target_include_directories(binding PRIVATE ../tools)
target_link_libraries(binding PUBLIC weft::weft nanobind-static)
set_target_properties(binding PROPERTIES POSITION_INDEPENDENT_CODE ON CXX_VISIBILITY_PRESET hidden)

nanobind_add_module(_native NOSTRIP)
target_link_libraries(_native PRIVATE binding)
# Another library in the process may have its own CUDA runtime.
target_link_options(_native PRIVATE LINKER:--exclude-libs,ALL)

if(TARGET weft::gemm)
  target_sources(binding PRIVATE src/call.cpp src/conv.cpp src/matrices.cpp src/matmul.cpp src/grouped.cpp src/quantised.cpp
                 src/triangular.cpp)
  target_compile_definitions(binding PRIVATE WEFT_WITH_GEMM)
  target_sources(_native PRIVATE src/memory.cpp)
  if(WEFT_PYTHON_EMULATED)
    target_link_libraries(_native PRIVATE weft::gemm_emulated) # which finds __shared__ variables by their symbols
  else()
    target_link_libraries(_native PRIVATE weft::gemm)
    target_link_options(_native PRIVATE -s)
  endif()
endif()

install(TARGETS _native LIBRARY DESTINATION weft)

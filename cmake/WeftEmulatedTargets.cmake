# Builds CUDA sources with the host compiler, to run in the CPU emulator. See docs/emulator.md.
#
#   weft_add_emulated_executable(name source...)
#   weft_add_emulated_library(name source...)      a static library for emulated executables
#
# A source may also be in an ordinary CUDA target. A program is wholly emulated or not at all: weft::emulator defines
# the CUDA runtime's functions, so it links no CUDA library.

function(weft_add_emulated_sources name)
  foreach(source IN LISTS ARGN)
    cmake_path(ABSOLUTE_PATH source NORMALIZE)
    # A file has one language in a directory, so a .cu file is compiled through a .cpp file that includes it.
    if(source MATCHES "\\.cu$")
      cmake_path(GET source FILENAME filename)
      string(MD5 hash "${source}")
      string(SUBSTRING "${hash}" 0 8 hash)
      set(wrapper "${CMAKE_CURRENT_BINARY_DIR}/emulated/${hash}/${filename}.cpp")
      file(CONFIGURE OUTPUT "${wrapper}" CONTENT "#include \"${source}\"  // NOLINT(bugprone-suspicious-include)\n")
      set(source "${wrapper}")
    endif()
    target_sources(${name} PRIVATE "${source}")
  endforeach()
  target_link_libraries(${name} PUBLIC weft::emulator PRIVATE weft::emulated_source)
endfunction()

function(weft_add_emulated_executable name)
  add_executable(${name})
  weft_add_emulated_sources(${name} ${ARGN})
endfunction()

function(weft_add_emulated_library name)
  add_library(${name} STATIC)
  set_target_properties(${name} PROPERTIES POSITION_INDEPENDENT_CODE ON)
  target_compile_options(${name} PRIVATE -fno-semantic-interposition)
  weft_add_emulated_sources(${name} ${ARGN})
endfunction()

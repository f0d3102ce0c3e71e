# weft::emulator, and the functions that build programs for it.

set(weft_emulator_directory "${PROJECT_SOURCE_DIR}/include/atoms/emulator")
file(GLOB weft_emulator_sources CONFIGURE_DEPENDS "${weft_emulator_directory}/runtime/*.cpp")

add_library(weft_emulator STATIC EXCLUDE_FROM_ALL ${weft_emulator_sources})
add_library(weft::emulator ALIAS weft_emulator)
set_target_properties(weft_emulator PROPERTIES POSITION_INDEPENDENT_CODE ON)
target_link_libraries(weft_emulator PUBLIC weft::weft PRIVATE ${CMAKE_DL_LIBS})
target_compile_definitions(weft_emulator PUBLIC WEFT_EMULATED)
target_link_options(weft_emulator INTERFACE "LINKER:--wrap=__cxa_allocate_exception"
                    "LINKER:--undefined=__wrap___cxa_allocate_exception")
# The wide alignment of __shared__ can leave a hole in the RELRO segment, which the loader then refuses.
target_link_options(weft_emulator INTERFACE "LINKER:-z,norelro")

# Reports find their source lines through frame pointers and line tables.
target_compile_options(weft_emulator PUBLIC -fno-omit-frame-pointer -fno-optimize-sibling-calls -fno-strict-aliasing
                       "$<$<CXX_COMPILER_ID:Clang>:-gdwarf-4>" # GCC 12's libbacktrace misreads the paths in version 5
                       "$<$<NOT:$<CONFIG:Debug,RelWithDebInfo>>:-g1>" PRIVATE -O2 -fno-semantic-interposition)
target_compile_options(weft_emulator PRIVATE -fno-trapping-math) # or GCC leaves the products unvectorised

find_library(WEFT_BACKTRACE_LIBRARY libbacktrace.a HINTS ${CMAKE_CXX_IMPLICIT_LINK_DIRECTORIES})
find_file(WEFT_BACKTRACE_HEADER backtrace.h HINTS ${CMAKE_CXX_IMPLICIT_LINK_DIRECTORIES} PATH_SUFFIXES include)
if(WEFT_BACKTRACE_LIBRARY AND WEFT_BACKTRACE_HEADER)
  target_compile_definitions(weft_emulator PRIVATE WEFT_BACKTRACE_HEADER="${WEFT_BACKTRACE_HEADER}")
  target_link_libraries(weft_emulator PRIVATE "$<BUILD_INTERFACE:${WEFT_BACKTRACE_LIBRARY}>"
                                              "$<INSTALL_INTERFACE:backtrace>")
else()
  message(STATUS "Weft: no libbacktrace (GCC ships it), so the emulator reports code offsets, not source lines")
endif()

# What a source needs to have its kernels emulated. -fsanitize=thread is a compile option only: the emulator answers
# its calls, and ThreadSanitizer's own runtime is never linked.
add_library(weft_emulated_source INTERFACE)
add_library(weft::emulated_source ALIAS weft_emulated_source)
target_compile_options(weft_emulated_source INTERFACE
  "$<BUILD_INTERFACE:SHELL:-include \"${weft_emulator_directory}/prelude.hpp\">"
  -fsanitize=thread -Wno-unknown-pragmas -Wno-psabi
  "$<$<NOT:$<CONFIG:Debug>>:-O1>"
  "$<$<CXX_COMPILER_ID:GNU>:--param=tsan-instrument-func-entry-exit=0;--param=tsan-distinguish-volatile=1>"
  "$<$<CXX_COMPILER_ID:Clang>:SHELL:-mllvm -tsan-distinguish-volatile>")

include(WeftEmulatedTargets)

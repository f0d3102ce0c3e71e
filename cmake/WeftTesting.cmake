# The kinds of test. Each takes `name source... [LIBRARIES target...]`, links weft::weft, GoogleTest and GoogleMock,
# builds into <build>/test/bin, and carries the label in brackets, for `ctest -L`.
#
#   weft_add_host_test      [host]      plain C++
#   weft_add_gpu_test       [gpu]       runs on the GPU; skipped where there is none
#   weft_add_emulated_test  [emulated]  CUDA sources, built by the host compiler and run in the emulator
#   weft_add_device_test                both of the last two: `name` and `name_emulated`. The second links
#                                       weft::gemm_emulated where LIBRARIES has weft::gemm.

include(GoogleTest)

set(WEFT_TEST_TIMEOUT 900 CACHE STRING "Seconds after which a test counts as hung")

function(weft_set_up_test_program name)
  target_link_libraries(${name} PRIVATE weft::weft GTest::gmock GTest::gtest ${ARGN})
  target_include_directories(${name} PRIVATE "${PROJECT_SOURCE_DIR}/test")
  set_target_properties(${name} PROPERTIES RUNTIME_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}/test/bin")
endfunction()

# Most tests take longer to optimise than to run. A source's own COMPILE_OPTIONS come later, and so win.
function(weft_optimise_less name level)
  target_compile_options(${name} PRIVATE "$<$<AND:$<COMPILE_LANGUAGE:CXX>,$<CONFIG:Release>>:${level}>")
endfunction()

function(weft_discover_tests name label)
  gtest_discover_tests(${name} TEST_PREFIX "${name}." NO_PRETTY_VALUES DISCOVERY_MODE PRE_TEST DISCOVERY_TIMEOUT 60
                       PROPERTIES LABELS ${label} TIMEOUT ${WEFT_TEST_TIMEOUT})
endfunction()

function(weft_add_host_test name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "" LIBRARIES)
  add_executable(${name} ${arg_UNPARSED_ARGUMENTS})
  weft_optimise_less(${name} -Og)
  weft_set_up_test_program(${name} GTest::gtest_main ${arg_LIBRARIES})
  weft_discover_tests(${name} host)
endfunction()

# One CTest entry for the whole program, because starting CUDA takes longer than most tests.
function(weft_add_gpu_test name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "" LIBRARIES)
  add_executable(${name} ${arg_UNPARSED_ARGUMENTS})
  weft_optimise_less(${name} -O1)
  weft_set_up_test_program(${name} weft_gpu_test_main ${arg_LIBRARIES})
  add_test(NAME ${name} COMMAND ${name})
  set_tests_properties(${name} PROPERTIES LABELS gpu SKIP_RETURN_CODE 77 RESOURCE_LOCK gpu TIMEOUT ${WEFT_TEST_TIMEOUT})
endfunction()

function(weft_add_emulated_test name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "" LIBRARIES)
  weft_add_emulated_executable(${name} ${arg_UNPARSED_ARGUMENTS})
  weft_set_up_test_program(${name} GTest::gtest_main ${arg_LIBRARIES})
  weft_discover_tests(${name} emulated)
endfunction()

function(weft_add_device_test name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "" LIBRARIES)
  weft_add_gpu_test(${name} ${arg_UNPARSED_ARGUMENTS} LIBRARIES ${arg_LIBRARIES})
  list(TRANSFORM arg_LIBRARIES REPLACE "^weft::gemm$" "weft::gemm_emulated")
  weft_add_emulated_test(${name}_emulated ${arg_UNPARSED_ARGUMENTS} LIBRARIES ${arg_LIBRARIES})
endfunction()

# weft_add_compile_failure_test(name source CASE macro MESSAGE regex)  [compile]
#
# Compiles `source` with -Dmacro (by nvcc if it is a .cu file). Passes if that gives exactly one error, in at most 15
# lines, that matches `regex` and names the line of `source` which ends in the comment `// fails: macro`.
function(weft_add_compile_failure_test name source)
  cmake_parse_arguments(PARSE_ARGV 2 arg "" "CASE;MESSAGE" "")
  cmake_path(ABSOLUTE_PATH source)
  if(source MATCHES "\\.cu$")
    set(compiler "${CMAKE_CUDA_COMPILER}")
  else()
    set(compiler "${CMAKE_CXX_COMPILER}")
  endif()
  add_test(NAME ${name}
           COMMAND "${CMAKE_COMMAND}" "-DCOMPILER=${compiler}" "-DINCLUDE=${PROJECT_SOURCE_DIR}/include"
                   "-DSOURCE=${source}" "-DCASE=${arg_CASE}" "-DMESSAGE=${arg_MESSAGE}"
                   -P "${CMAKE_CURRENT_FUNCTION_LIST_DIR}/ExpectCompileFailure.cmake")
  set_tests_properties(${name} PROPERTIES LABELS compile TIMEOUT ${WEFT_TEST_TIMEOUT})
endfunction()

if(WEFT_CUDA)
  add_library(weft_gpu_test_main STATIC "${PROJECT_SOURCE_DIR}/test/support/gpu_main.cpp")
  target_link_libraries(weft_gpu_test_main PUBLIC GTest::gtest CUDA::cudart_static)
endif()

weft_add_emulated_test(emulator_findings memory_test.cu pipeline_test.cu scheduling_test.cu)
weft_add_device_test(emulator_parity counters_test.cu launch_test.cu)

find_program(WEFT_GDB gdb)
if(WEFT_GDB)
  # Linked last, so that these options come after those of the build type.
  add_library(emulator_as_in_debug INTERFACE)
  target_compile_options(emulator_as_in_debug INTERFACE -g2 -O0)
  weft_add_emulated_executable(emulator_debugged debugged.cu)
  target_link_libraries(emulator_debugged PRIVATE emulator_as_in_debug)
  set_target_properties(emulator_debugged PROPERTIES RUNTIME_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}/test/bin")
  add_test(NAME emulator_stops_in_gdb
           COMMAND "${WEFT_GDB}" -nx -batch -ex "break debugged.cu:7 if threadIdx.x == 5 && blockIdx.x == 1" -ex run
                   -ex backtrace -ex "print threadIdx" "$<TARGET_FILE:emulator_debugged>")
  set_tests_properties(emulator_stops_in_gdb PROPERTIES LABELS emulated
                       PASS_REGULAR_EXPRESSION "square=25.*square_indices.*x = 5, y = 0, z = 0")
endif()

# test/gemm runs every precompiled kernel on ragged sizes in order. These run them again, shuffled.
foreach(seed RANGE 1 3)
  add_test(NAME emulator_gemm_seed_${seed} COMMAND gemm_test_emulated --gtest_brief=1 --gtest_filter=*EachKernel*)
  set_tests_properties(emulator_gemm_seed_${seed} PROPERTIES LABELS emulated ENVIRONMENT WEFT_EMULATOR_SEED=${seed}
                       TIMEOUT ${WEFT_TEST_TIMEOUT})
endforeach()

if(NOT TARGET weft-profiler)
  return()
endif()

weft_add_host_test(profiler_test command_line_test.cpp report_test.cpp workload_file_test.cpp
                   LIBRARIES weft_profiler_core)
target_compile_definitions(profiler_test PRIVATE "WORKLOADS=\"${PROJECT_SOURCE_DIR}/bench/workloads.csv\"")

set(profiler "${PROJECT_SOURCE_DIR}/tools/profiler")
weft_add_device_test(verifier_test verifier_test.cpp "${profiler}/operands.cu" "${profiler}/verifier.cu"
                     LIBRARIES weft_profiler_core)

weft_add_host_test(profiler_program_test program_test.cpp LIBRARIES weft_profiler_core)
weft_add_gpu_test(profiler_timing_test timing_test.cpp LIBRARIES weft_profiler_core)
foreach(test profiler_program_test profiler_timing_test)
  add_dependencies(${test} weft-profiler weft-profiler-emulated)
endforeach()

if(TARGET weft-calibrate)
  weft_add_host_test(calibrate_test calibrate_test.cpp LIBRARIES weft_profiler_core)
  add_dependencies(calibrate_test weft-calibrate)
endif()

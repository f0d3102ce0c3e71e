set(cases copy_cases.cu tensor_core_cases.cu thread_cases.cu)
add_library(conformance_cases STATIC ${cases})
target_link_libraries(conformance_cases PUBLIC weft::weft CUDA::cudart_static)
weft_add_emulated_library(conformance_cases_emulated ${cases})

foreach(build IN ITEMS "" _emulated)
  add_executable(conformance_record${build} record.cpp)
  target_link_libraries(conformance_record${build} PRIVATE conformance_cases${build})
  set_target_properties(conformance_record${build} PROPERTIES RUNTIME_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}/test/bin")
endforeach()

weft_add_gpu_test(conformance_hardware hardware_test.cpp fragments_test.cu LIBRARIES conformance_cases)
add_dependencies(conformance_hardware conformance_record_emulated)

weft_add_emulated_test(conformance_recorded recorded_test.cpp fragments_test.cu LIBRARIES conformance_cases_emulated)
target_compile_definitions(conformance_recorded PRIVATE WEFT_RECORDING="${CMAKE_CURRENT_SOURCE_DIR}/h100.txt")

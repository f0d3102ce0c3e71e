if(WEFT_CUDA)
  weft_add_device_test(layout_kernel_test kernel_test.cu)
  add_test(NAME layout_instruction_counts COMMAND "${PROJECT_SOURCE_DIR}/bench/count-instructions")
  set_tests_properties(layout_instruction_counts PROPERTIES LABELS compile ENVIRONMENT "CUDACXX=${CMAKE_CUDA_COMPILER}")
endif()

# The tests read and write layouts with weft-layout's parser.
if(NOT TARGET weft_layout_core)
  return()
endif()

set(WEFT_REFERENCE_TABLES "${PROJECT_SOURCE_DIR}/../shared/layout" CACHE PATH
    "The folder of algebra.tsv and atoms.tsv; their tests are skipped without them")

set(typed_sources analysis_test.cpp atoms_test.cpp faults_test.cpp layout_test.cpp print_test.cpp program_test.cpp
                  reference_test.cpp typed_property_test.cpp)
find_path(HANA_INCLUDE_DIR boost/hana.hpp)
if(HANA_INCLUDE_DIR)
  list(APPEND typed_sources sweep_test.cpp)
else()
  message(STATUS "Weft: leaving out the sweep of static and run-time integers, which needs Boost.Hana (Debian: libboost-dev)")
endif()
# These take far longer to optimise than to run.
set_source_files_properties(${typed_sources} PROPERTIES COMPILE_OPTIONS -O0)
set_source_files_properties(laws.cpp property_test.cpp PROPERTIES COMPILE_OPTIONS -O2)

weft_add_host_test(layout_test laws.cpp property_test.cpp ${typed_sources} LIBRARIES weft_layout_core)
target_compile_definitions(layout_test PRIVATE "WEFT_REFERENCE_TABLES=\"${WEFT_REFERENCE_TABLES}\"")
if(HANA_INCLUDE_DIR)
  target_include_directories(layout_test SYSTEM PRIVATE "${HANA_INCLUDE_DIR}")
endif()

add_test(NAME layout_guide COMMAND "${CMAKE_CURRENT_SOURCE_DIR}/check-guide" "$<TARGET_FILE_DIR:weft-layout>")
set_tests_properties(layout_guide PROPERTIES LABELS host)

set(sources access_report.cpp evaluate.cpp explain.cpp figures.cpp functions.cpp operand.cpp syntax.cpp)

# Everything but main, so that tests can run the program in their own process.
add_library(weft_layout_core STATIC ${sources} atom_list.cpp atom_tiling.cpp command_line.cpp)
target_include_directories(weft_layout_core INTERFACE "${PROJECT_SOURCE_DIR}/tools")
target_link_libraries(weft_layout_core PUBLIC weft::weft PRIVATE CLI11::CLI11)
# CLI11 takes twice as long to compile optimised, and runs once.
set_source_files_properties(command_line.cpp atom_list.cpp PROPERTIES COMPILE_OPTIONS -O0)

add_executable(weft-layout main.cpp)
target_link_libraries(weft-layout PRIVATE weft_layout_core)

if(CMAKE_CXX_COMPILER_ID STREQUAL "Clang")
  set(sanitizers -g -fsanitize=fuzzer,address,undefined -fno-sanitize-recover=all)
  add_executable(weft-layout-fuzz EXCLUDE_FROM_ALL fuzz.cpp ${sources})
  target_compile_options(weft-layout-fuzz PRIVATE ${sanitizers})
  target_link_libraries(weft-layout-fuzz PRIVATE weft::weft ${sanitizers})
endif()

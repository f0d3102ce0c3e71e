list(GET CUDAToolkit_INCLUDE_DIRS 0 cuda_include)

add_test(NAME docs COMMAND "${CMAKE_CURRENT_SOURCE_DIR}/check-docs")
add_test(NAME docs_check_finds_mistakes
         COMMAND "${CMAKE_CURRENT_SOURCE_DIR}/check-docs" "${CMAKE_CURRENT_SOURCE_DIR}/mistakes.txt")
set_tests_properties(docs docs_check_finds_mistakes PROPERTIES LABELS compile
                     ENVIRONMENT "CXX=${CMAKE_CXX_COMPILER};CUDA_INCLUDE=${cuda_include}")
set_tests_properties(docs_check_finds_mistakes PROPERTIES PASS_REGULAR_EXPRESSION
                     "to the line: no_such_line.*there is no nowhere.md.*no heading #nothing.*mistakes.txt:13:.*undeclared")

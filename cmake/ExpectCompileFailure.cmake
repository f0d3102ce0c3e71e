# The script behind weft_add_compile_failure_test, which documents it.
set(max_lines 15)

function(count_lines text result)
  string(REGEX REPLACE "[^\n]" "" newlines "${text}")
  string(LENGTH "${newlines}" count)
  set(${result} ${count} PARENT_SCOPE)
endfunction()

file(READ "${SOURCE}" text)
string(FIND "${text}" "// fails: ${CASE}\n" marker)
if(marker EQUAL -1)
  message(FATAL_ERROR "no line of ${SOURCE} ends in `// fails: ${CASE}`")
endif()
string(SUBSTRING "${text}" 0 ${marker} text_before)
count_lines("${text_before}\n" line)

execute_process(COMMAND "${CMAKE_COMMAND}" -E env LC_ALL=C
                        "${COMPILER}" -std=c++20 "-I${INCLUDE}" "-D${CASE}" -c "${SOURCE}" -o /dev/null
                RESULT_VARIABLE failed OUTPUT_VARIABLE output ERROR_VARIABLE output)
message("${output}")
if(NOT failed)
  message(FATAL_ERROR "it compiled")
endif()

string(REGEX MATCHALL ": error[: ]" errors "${output}")
list(LENGTH errors error_count)
string(REGEX REPLACE "\n+" "\n" without_blank_lines "${output}")
count_lines("${without_blank_lines}" line_count)
cmake_path(GET SOURCE FILENAME file)

if(NOT output MATCHES "${MESSAGE}")
  message(SEND_ERROR "the message does not match `${MESSAGE}`")
endif()
if(NOT output MATCHES "${file}[:(]${line}[:),]|at line ${line}(\n| of [^\n]*${file})")
  message(SEND_ERROR "the message does not name ${file}:${line}")
endif()
if(NOT error_count EQUAL 1)
  message(SEND_ERROR "${error_count} errors, not one")
endif()
if(line_count GREATER max_lines)
  message(SEND_ERROR "${line_count} lines, more than ${max_lines}")
endif()

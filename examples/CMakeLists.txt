# Each example is built for the GPU and, as NAME_emulated, for the CPU. It checks its own result, so it is also a test.
file(GLOB sources CONFIGURE_DEPENDS *.cu)
foreach(source IN LISTS sources)
  cmake_path(GET source STEM name)
  add_executable(${name} "${source}")
  target_link_libraries(${name} PRIVATE weft::weft)
  weft_add_emulated_executable(${name}_emulated "${source}")
  target_link_libraries(${name}_emulated PRIVATE weft::weft)

  add_test(NAME ${name} COMMAND ${name})
  set_tests_properties(${name} PROPERTIES LABELS gpu RESOURCE_LOCK gpu SKIP_REGULAR_EXPRESSION "no usable GPU")
  add_test(NAME ${name}_emulated COMMAND ${name}_emulated)
  set_tests_properties(${name}_emulated PROPERTIES LABELS emulated)
endforeach()

# Those in plain C++ need only the layout layer.
file(GLOB sources CONFIGURE_DEPENDS *.cpp)
foreach(source IN LISTS sources)
  cmake_path(GET source STEM name)
  add_executable(${name} "${source}")
  target_link_libraries(${name} PRIVATE weft::weft)
  add_test(NAME ${name} COMMAND ${name})
  set_tests_properties(${name} PROPERTIES LABELS host)
endforeach()

# `cmake --install` and CPack. The component `library` has the headers, the libraries and the CMake package; `tools`
# has the programs.
include(CMakePackageConfigHelpers)
include(GNUInstallDirs)

set(CMAKE_INSTALL_DEFAULT_COMPONENT_NAME library)
set(package_directory "${CMAKE_INSTALL_LIBDIR}/cmake/weft")
set(header_directory "${CMAKE_INSTALL_INCLUDEDIR}/weft")

install(DIRECTORY include/ DESTINATION "${header_directory}" PATTERN runtime EXCLUDE)
install(TARGETS weft EXPORT weft-headers INCLUDES DESTINATION "${header_directory}")
install(EXPORT weft-headers NAMESPACE weft:: DESTINATION "${package_directory}")

if(WEFT_CUDA)
  foreach(name gemm gemm_emulated emulator emulated_source)
    set_target_properties(weft_${name} PROPERTIES EXPORT_NAME ${name})
    install(TARGETS weft_${name} EXPORT weft-libraries)
  endforeach()
  target_compile_options(weft_emulated_source INTERFACE
    "$<INSTALL_INTERFACE:SHELL:-include \"$<INSTALL_PREFIX>/${header_directory}/atoms/emulator/prelude.hpp\">")
  install(EXPORT weft-libraries NAMESPACE weft:: DESTINATION "${package_directory}")
endif()

foreach(program weft-layout weft-profiler)
  if(TARGET ${program})
    set_target_properties(${program} PROPERTIES INSTALL_RPATH_USE_LINK_PATH ON) # for cuBLAS
    install(TARGETS ${program} COMPONENT tools)
  endif()
endforeach()

configure_package_config_file(cmake/weft-config.cmake.in package/weft-config.cmake
                              INSTALL_DESTINATION "${package_directory}" NO_SET_AND_CHECK_MACRO)
write_basic_package_version_file(package/weft-config-version.cmake COMPATIBILITY SameMajorVersion)
install(FILES "${PROJECT_BINARY_DIR}/package/weft-config.cmake" "${PROJECT_BINARY_DIR}/package/weft-config-version.cmake"
              cmake/WeftEmulatedTargets.cmake cmake/WeftHeaders.cmake
        DESTINATION "${package_directory}")

if(PROJECT_IS_TOP_LEVEL)
  set(CPACK_GENERATOR TGZ)
  set(CPACK_SOURCE_GENERATOR TGZ)
  set(CPACK_SOURCE_IGNORE_FILES "/[.]git/;^${PROJECT_SOURCE_DIR}/build[^/]*/")
  set(CPACK_VERBATIM_VARIABLES ON)
  include(CPack)
endif()

# The command, the library, its headers, and the files by which CMake and pkg-config find them.
# Nothing records the prefix, so an installed tree can be moved.

include(CMakePackageConfigHelpers)

if(TARGET cairn_command)
  install(TARGETS cairn_command)
endif()
install(TARGETS cairn EXPORT cairn)
install(DIRECTORY include/cairn TYPE INCLUDE)
install(FILES LICENSE TYPE DOC)

set(package_dir ${CMAKE_INSTALL_LIBDIR}/cmake/cairn)
install(EXPORT cairn NAMESPACE cairn:: FILE cairnConfig.cmake DESTINATION ${package_dir})
write_basic_package_version_file(cairnConfigVersion.cmake COMPATIBILITY SameMinorVersion)
install(FILES ${PROJECT_BINARY_DIR}/cairnConfigVersion.cmake DESTINATION ${package_dir})

# People seldom pass --static, so a static library lists its dependencies where all will see them.
set(pc_libraries "")
if(NOT BUILD_SHARED_LIBS)
  set(pc_libraries ${cairn_compression_names} ${cairn_cxx_runtime})
  list(TRANSFORM pc_libraries PREPEND " -l")
  list(JOIN pc_libraries "" pc_libraries)
endif()
file(RELATIVE_PATH pc_include_dir ${CMAKE_INSTALL_FULL_LIBDIR} ${CMAKE_INSTALL_FULL_INCLUDEDIR})
configure_file(cmake/cairn.pc.in cairn.pc @ONLY)
install(FILES ${PROJECT_BINARY_DIR}/cairn.pc DESTINATION ${CMAKE_INSTALL_LIBDIR}/pkgconfig)

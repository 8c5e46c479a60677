# The command, the library, its headers, and the files by which CMake and pkg-config find them.
# Nothing records the prefix, so an installed tree can be moved.

include(CMakePackageConfigHelpers)

if(TARGET cairn_command)
  install(TARGETS cairn_command)
  install(DIRECTORY ${PROJECT_BINARY_DIR}/libexec/cairn DESTINATION libexec)
  include(${CMAKE_CURRENT_LIST_DIR}/Manual.cmake)
endif()
install(TARGETS cairn cairn_core EXPORT cairn)
install(TARGETS cairn_preload DESTINATION ${CMAKE_INSTALL_LIBDIR})
install(DIRECTORY include/cairn TYPE INCLUDE)
install(FILES LICENSE TYPE DOC)
if(TARGET cairn_no_isal)
  install(TARGETS cairn_no_isal)
endif()
install(FILES ${cairn_isal_scripts} TYPE LIB)

set(package_dir ${CMAKE_INSTALL_LIBDIR}/cmake/cairn)
install(EXPORT cairn NAMESPACE cairn:: FILE cairnTargets.cmake DESTINATION ${package_dir})
write_basic_package_version_file(cairnConfigVersion.cmake COMPATIBILITY SameMinorVersion)
install(FILES cmake/cairnConfig.cmake cmake/StaticLinks.cmake
        ${PROJECT_BINARY_DIR}/cairnConfigVersion.cmake DESTINATION ${package_dir})

# People seldom pass --static, so a static library lists its dependencies where all will see them.
list(TRANSFORM cairn_dependencies PREPEND " " OUTPUT_VARIABLE pc_libraries)
list(JOIN pc_libraries "" pc_libraries)
file(RELATIVE_PATH pc_include_dir ${CMAKE_INSTALL_FULL_LIBDIR} ${CMAKE_INSTALL_FULL_INCLUDEDIR})
foreach(name cairn cairn-core)
  configure_file(cmake/${name}.pc.in ${name}.pc @ONLY)
  install(FILES ${PROJECT_BINARY_DIR}/${name}.pc DESTINATION ${CMAKE_INSTALL_LIBDIR}/pkgconfig)
endforeach()

# How the library's users come to link the compression libraries. `cairn_dependencies` gets the flags.

set(cairn_dependencies "")
set(cairn_isal_scripts "")

# Each library that a preloaded one loads slows the program's start, and adds to its symbols.
foreach(name IN LISTS cairn_compression_names)
  target_link_libraries(cairn_preload PRIVATE ${CAIRN_ARCHIVE_${name}})
endforeach()

if(BUILD_SHARED_LIBS)
  target_link_libraries(cairn_core PRIVATE ${cairn_compression})
  return()
endif()

# By name, so that the linker takes an archive for a static program and otherwise a shared library.
list(TRANSFORM cairn_compression_names PREPEND -l OUTPUT_VARIABLE cairn_dependencies)
foreach(library IN LISTS cairn_compression)
  cmake_path(GET library PARENT_PATH folder)
  target_link_directories(cairn_core INTERFACE ${folder})
endforeach()

# Debian's ISA-L has no archive. "cairn-isal" is then a script that names the shared library, and
# beside it an archive that inflates nothing.
if(isal IN_LIST cairn_compression_names AND NOT CAIRN_ARCHIVE_isal MATCHES "[.]a$")
  add_library(cairn_no_isal STATIC ${PROJECT_SOURCE_DIR}/src/runtime/hooks/no_isal.cpp)
  set_target_properties(cairn_no_isal PROPERTIES
    OUTPUT_NAME cairn-isal ARCHIVE_OUTPUT_DIRECTORY $<1:${PROJECT_BINARY_DIR}>)
  add_dependencies(cairn_core cairn_no_isal)
  set(cairn_isal_scripts ${PROJECT_BINARY_DIR}/libcairn-isal.so)
  file(CONFIGURE OUTPUT ${cairn_isal_scripts} CONTENT "/* GNU ld script */\nINPUT(${CAIRN_SHARED_ISAL})\n")
  list(TRANSFORM cairn_dependencies REPLACE "^-lisal$" -lcairn-isal)
  target_link_directories(cairn_core INTERFACE
    $<BUILD_INTERFACE:${PROJECT_BINARY_DIR}> $<INSTALL_INTERFACE:${CMAKE_INSTALL_LIBDIR}>)
endif()
target_link_libraries(cairn_core INTERFACE ${cairn_dependencies})

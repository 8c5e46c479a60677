# libcairn: the folders marked LIBRARY, as one static or (with BUILD_SHARED_LIBS) shared library.

add_library(cairn)
add_library(cairn::cairn ALIAS cairn)

get_property(folders GLOBAL PROPERTY CAIRN_LIBRARY_FOLDERS)
foreach(folder IN LISTS folders)
  target_sources(cairn PRIVATE $<TARGET_OBJECTS:${folder}>)
endforeach()
if(CAIRN_HAS_CALLBACK_DEMANGLER)
  target_sources(cairn PRIVATE ${cairn_demangler})
endif()

target_include_directories(cairn INTERFACE
  $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include> $<INSTALL_INTERFACE:${CMAKE_INSTALL_INCLUDEDIR}>)
target_compile_features(cairn INTERFACE cxx_std_17)
# Before 1.0, each minor version may change the interface.
set_target_properties(cairn PROPERTIES
  VERSION ${PROJECT_VERSION} SOVERSION ${PROJECT_VERSION_MAJOR}.${PROJECT_VERSION_MINOR})
# Binding a symbol on first use would run the dynamic loader inside a signal handler.
target_link_options(cairn PRIVATE LINKER:-z,now LINKER:--gc-sections)

# A C compiler does not link the C++ runtime unasked.
set(cairn_cxx_runtime ${CMAKE_CXX_IMPLICIT_LINK_LIBRARIES})
list(FILTER cairn_cxx_runtime INCLUDE REGEX "^(stdc\\+\\+|c\\+\\+|m)$")
if(NOT BUILD_SHARED_LIBS)
  foreach(library IN LISTS cairn_cxx_runtime)
    target_link_libraries(cairn INTERFACE $<$<LINK_LANGUAGE:C>:${library}>)
  endforeach()
endif()
target_link_libraries(cairn PRIVATE ${cairn_compression})

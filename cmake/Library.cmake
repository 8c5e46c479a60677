# The library, in three files:
#
#   libcairn             cairn::core: the folders marked LIBRARY, static or (BUILD_SHARED_LIBS) shared
#   libcairn-hooks.a     cairn::cairn, which links the core too: src/runtime/hooks/
#   libcairn-preload.so  both, and a constructor that installs the crash handler

set(hooks ${PROJECT_SOURCE_DIR}/src/runtime/hooks)
get_property(folders GLOBAL PROPERTY CAIRN_LIBRARY_FOLDERS)
list(TRANSFORM folders REPLACE ".+" "$<TARGET_OBJECTS:\\0>" OUTPUT_VARIABLE objects)
if(CAIRN_HAS_CALLBACK_DEMANGLER)
  list(APPEND objects ${cairn_demangler})
endif()

add_library(cairn_core ${objects})
add_library(cairn::core ALIAS cairn_core)
target_include_directories(cairn_core INTERFACE
  $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include> $<INSTALL_INTERFACE:${CMAKE_INSTALL_INCLUDEDIR}>)
target_compile_features(cairn_core INTERFACE cxx_std_17)
# Before 1.0, each minor version may change the interface.
set_target_properties(cairn_core PROPERTIES OUTPUT_NAME cairn EXPORT_NAME core
  VERSION ${PROJECT_VERSION} SOVERSION ${PROJECT_VERSION_MAJOR}.${PROJECT_VERSION_MINOR})

# The library uses the C++ runtime only to end the process, when a check in one of its headers fails.
# With those references weak, a C program needs no runtime and a C++ program may have either.
target_compile_options(cairn_runtime PRIVATE -fno-rtti)
add_library(cairn_no_runtime OBJECT ${hooks}/no_runtime.cpp)
if(BUILD_SHARED_LIBS)
  target_sources(cairn_core PRIVATE $<TARGET_OBJECTS:cairn_no_runtime>)
else()
  add_custom_command(TARGET cairn_core POST_BUILD VERBATIM COMMAND
    ${CMAKE_OBJCOPY} --wildcard --weaken-symbol=_ZSt* --weaken-symbol=_ZNSt*
    --weaken-symbol=__cxa_pure_virtual $<TARGET_FILE:cairn_core>)
endif()

# These run once for each file or each death, so their size matters more than their speed.
set(cold object/module object/unlinked object/pe object/pe_tables object/pe_symbols
  object/mini_debug_info symbols/signal_text symbols/raw_trace runtime/assertion runtime/report
  runtime/crash_signals runtime/crash_terminate runtime/shelter)
list(TRANSFORM cold REPLACE ".+" "${PROJECT_SOURCE_DIR}/src/\\0.cpp")
set_property(SOURCE ${cold} DIRECTORY ${PROJECT_SOURCE_DIR}/src
  APPEND PROPERTY COMPILE_OPTIONS $<$<CONFIG:Release,RelWithDebInfo>:-Os>)

# Binding a symbol on first use would run the dynamic loader inside a signal handler.
set(shared_options LINKER:-z,now,--gc-sections,--as-needed,--exclude-libs,ALL)
target_link_options(cairn_core PRIVATE ${shared_options})

add_library(cairn_interposers OBJECT ${hooks}/throw.cpp ${hooks}/thread.cpp)
add_library(cairn STATIC $<TARGET_OBJECTS:cairn_interposers> ${hooks}/throw_next.cpp
  ${hooks}/throw_wrap.cpp ${hooks}/thread_wrap.cpp ${hooks}/from_exception.cpp ${hooks}/install.cpp
  ${hooks}/install_from_c.cpp)
add_library(cairn::cairn ALIAS cairn)
set_target_properties(cairn PROPERTIES OUTPUT_NAME cairn-hooks)
target_link_libraries(cairn PUBLIC cairn_core)

# Without -u, the archive would have been passed by the time that libstdc++.a asks for a wrapper.
set(cairn_wrap_options
  --wrap=__cxa_throw --wrap=__cxa_init_primary_exception --wrap=pthread_create
  -u,__wrap___cxa_throw -u,__wrap_pthread_create)
list(JOIN cairn_wrap_options "," cairn_wrap_options)
string(REPLACE "," "$<COMMA>" wrap "LINKER:${cairn_wrap_options}")
target_link_options(cairn INTERFACE "$<$<BOOL:$<TARGET_PROPERTY:CAIRN_STATIC_LINK>>:${wrap}>")
include(${CMAKE_CURRENT_LIST_DIR}/StaticLinks.cmake)

add_library(cairn_preload MODULE ${hooks}/preload.cpp $<TARGET_OBJECTS:cairn_interposers>
  $<TARGET_OBJECTS:cairn_no_runtime> ${objects})
set_target_properties(cairn_preload PROPERTIES OUTPUT_NAME cairn-preload)
if(NOT PROJECT_IS_TOP_LEVEL AND NOT CAIRN_INSTALL)
  set_target_properties(cairn_preload PROPERTIES EXCLUDE_FROM_ALL ON)
endif()
target_link_options(cairn_preload PRIVATE ${shared_options} LINKER:--version-script=${hooks}/preload.map)

foreach(target cairn_interposers cairn_no_runtime cairn cairn_preload)
  target_link_libraries(${target} PRIVATE $<BUILD_INTERFACE:cairn_options>)
  # A hook must end in a tail call, in any kind of build.
  target_compile_options(${target} PRIVATE -O2 -fno-sanitize=all -fno-exceptions -fno-rtti
    -fasynchronous-unwind-tables)
  set_target_properties(${target} PROPERTIES
    CXX_VISIBILITY_PRESET hidden VISIBILITY_INLINES_HIDDEN ON)
endforeach()
set_target_properties(${folders} cairn_core cairn_interposers cairn_no_runtime cairn cairn_preload
  PROPERTIES INTERPROCEDURAL_OPTIMIZATION OFF)

include(${CMAKE_CURRENT_LIST_DIR}/LibraryCompression.cmake)

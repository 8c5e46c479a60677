# One program holds all the contenders, so that each reads the same debug information.
add_executable(resolve_trace resolve_trace.cpp)
target_compile_options(resolve_trace PRIVATE -g)

# GCC ships libbacktrace, in a folder where other compilers do not look.
foreach(file libbacktrace.a include/backtrace.h)
  execute_process(COMMAND gcc -print-file-name=${file}
                  OUTPUT_VARIABLE path_of_${file} OUTPUT_STRIP_TRAILING_WHITESPACE)
endforeach()
target_compile_definitions(resolve_trace PRIVATE LIBBACKTRACE_HEADER="${path_of_include/backtrace.h}")
target_link_libraries(resolve_trace PRIVATE cairn_options cairn::core ${path_of_libbacktrace.a})

# Debian has no cpptrace. conda-forge does: name its environment in CMAKE_PREFIX_PATH.
find_library(CAIRN_CPPTRACE_LIBRARY cpptrace)
find_path(CAIRN_CPPTRACE_INCLUDE_DIR cpptrace/basic.hpp)
if(CAIRN_CPPTRACE_LIBRARY AND CAIRN_CPPTRACE_INCLUDE_DIR)
  target_compile_definitions(resolve_trace PRIVATE HAS_CPPTRACE)
  target_include_directories(resolve_trace SYSTEM PRIVATE ${CAIRN_CPPTRACE_INCLUDE_DIR})
  target_link_libraries(resolve_trace PRIVATE ${CAIRN_CPPTRACE_LIBRARY})
  # It brings a newer C++ runtime, which it finds at run time.
  target_link_options(resolve_trace PRIVATE LINKER:--allow-shlib-undefined)
  cmake_path(GET CAIRN_CPPTRACE_LIBRARY PARENT_PATH cpptrace_folder)
  set_target_properties(resolve_trace PROPERTIES BUILD_RPATH ${cpptrace_folder})
endif()

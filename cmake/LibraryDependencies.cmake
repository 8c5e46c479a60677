# What libcairn uses if it is there. The library builds with neither.

# ISA-L inflates compressed debug sections.
option(CAIRN_ISAL "Read compressed debug sections, if ISA-L is installed" ON)
find_library(CAIRN_ISAL_LIBRARY isal)
find_path(CAIRN_ISAL_INCLUDE_DIR isa-l/igzip_lib.h)
if(CAIRN_ISAL AND CAIRN_ISAL_LIBRARY AND CAIRN_ISAL_INCLUDE_DIR)
  set(cairn_has_isal 1)
elseif(CAIRN_ISAL AND CAIRN_COMMAND)
  message(FATAL_ERROR "The command needs ISA-L (Debian: libisal-dev).")
else()
  set(cairn_has_isal 0)
endif()

# GCC's runtime has a demangler that allocates nothing, but only in the static libsupc++. Linking
# that archive would bring a second copy of the exception runtime, so take the one object out of
# it, under a name of our own.
set(cairn_demangler ${PROJECT_BINARY_DIR}/demangler.o)
if(NOT DEFINED CAIRN_HAS_CALLBACK_DEMANGLER OR NOT EXISTS ${cairn_demangler})
  execute_process(COMMAND ${CMAKE_CXX_COMPILER} -print-file-name=libsupc++.a
                  OUTPUT_VARIABLE archive OUTPUT_STRIP_TRAILING_WHITESPACE)
  execute_process(COMMAND ${CMAKE_AR} p ${archive} cp-demangle.o
                  OUTPUT_FILE ${cairn_demangler} ERROR_QUIET)
  execute_process(COMMAND ${CMAKE_OBJCOPY} --localize-symbol=__cxa_demangle
                  --redefine-sym __gcclibcxx_demangle_callback=cairn_demangle_callback
                  ${cairn_demangler} ERROR_QUIET)
  include(CheckFunctionExists)
  set(CMAKE_REQUIRED_LIBRARIES ${cairn_demangler})
  check_function_exists(cairn_demangle_callback CAIRN_HAS_CALLBACK_DEMANGLER)
  unset(CMAKE_REQUIRED_LIBRARIES)
endif()

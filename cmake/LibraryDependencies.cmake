# What libcairn uses if it is there. The library builds with none of it.

# cairn_compression lists the libraries for compressed debug sections, and cairn_object gets
# CAIRN_HAS_<NAME> for each.
option(CAIRN_COMPRESSION "Read compressed debug sections, with the libraries that are installed" ON)
function(cairn_find_compression name header package)
  string(TOUPPER ${name} key)
  find_library(CAIRN_SHARED_${key} ${name})
  find_path(CAIRN_${key}_INCLUDE_DIR ${header})
  set(found 0)
  if(CAIRN_COMPRESSION AND CAIRN_SHARED_${key} AND CAIRN_${key}_INCLUDE_DIR)
    set(found 1)
    set(cairn_compression ${cairn_compression} ${CAIRN_SHARED_${key}} PARENT_SCOPE)
    set(cairn_compression_names ${cairn_compression_names} ${name} PARENT_SCOPE)
    set(cairn_compression_headers ${cairn_compression_headers} ${CAIRN_${key}_INCLUDE_DIR}
        PARENT_SCOPE)
  elseif(CAIRN_COMPRESSION AND CAIRN_COMMAND)
    message(FATAL_ERROR "The command needs lib${name} (Debian: ${package}).")
  endif()
  set(cairn_compression_flags ${cairn_compression_flags} CAIRN_HAS_${key}=${found} PARENT_SCOPE)
endfunction()
cairn_find_compression(isal isa-l/igzip_lib.h libisal-dev)
cairn_find_compression(zstd zstd.h libzstd-dev)
cairn_find_compression(lzma lzma.h liblzma-dev)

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

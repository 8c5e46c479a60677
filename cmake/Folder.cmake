# Every folder of src/ is an object library, cairn_<folder>, made of the sources in it.

# cairn_folder(NAME [LIBRARY] [USES target...])
# LIBRARY marks a folder of libcairn, whose code must run where nothing may be thrown.
function(cairn_folder name)
  cmake_parse_arguments(PARSE_ARGV 1 folder LIBRARY "" USES)
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS ${name}/*.cpp ${name}/*.S)
  # These are linked apart.
  list(FILTER sources EXCLUDE REGEX "/src/(runtime/hooks/[^/]*|cli/main.cpp)$")
  if(NOT sources)
    return()
  endif()
  add_library(cairn_${name} OBJECT ${sources})
  target_link_libraries(cairn_${name} PUBLIC cairn_options ${folder_USES})
  # CMake passes on an object library's flags, but its objects only to direct users.
  target_sources(cairn_${name} INTERFACE $<TARGET_OBJECTS:cairn_${name}>)
  target_compile_options(cairn_${name} PRIVATE -ffunction-sections -fdata-sections
    $<$<BOOL:${folder_LIBRARY}>:-fno-exceptions -fasynchronous-unwind-tables>)
  set_target_properties(cairn_${name} PROPERTIES
    CXX_VISIBILITY_PRESET hidden VISIBILITY_INLINES_HIDDEN ON)
  if(folder_LIBRARY)
    set_property(GLOBAL APPEND PROPERTY CAIRN_LIBRARY_FOLDERS cairn_${name})
  endif()
endfunction()

# cairn::cairn links its hooks by --wrap for a target whose property CAIRN_STATIC_LINK is true.
#
# A link option cannot depend on a target's other link options, so once the whole project has been
# read, this sets that property wherever the flags ask for a static C++ runtime.

include_guard(GLOBAL)

function(cairn_mark_static_links folder)
  get_directory_property(build_type DIRECTORY ${folder} DEFINITION CMAKE_BUILD_TYPE)
  string(TOUPPER "${build_type}" build_type)
  set(common "")
  foreach(kind CXX C EXE_LINKER SHARED_LINKER)
    foreach(variable CMAKE_${kind}_FLAGS CMAKE_${kind}_FLAGS_${build_type})
      get_directory_property(flags DIRECTORY ${folder} DEFINITION ${variable})
      string(APPEND common " ${flags}")
    endforeach()
  endforeach()

  get_directory_property(targets DIRECTORY ${folder} BUILDSYSTEM_TARGETS)
  foreach(target IN LISTS targets)
    set(own "")
    foreach(property LINK_OPTIONS LINK_FLAGS LINK_LIBRARIES)
      get_target_property(flags ${target} ${property})
      string(APPEND own " ${flags}")
    endforeach()
    get_property(is_set TARGET ${target} PROPERTY CAIRN_STATIC_LINK SET)
    if(NOT is_set AND "${common}${own} " MATCHES "[ ;:]-static(-pie|-libstdc[+][+])?[ ;>]")
      set_property(TARGET ${target} PROPERTY CAIRN_STATIC_LINK ON)
    endif()
  endforeach()

  get_directory_property(children DIRECTORY ${folder} SUBDIRECTORIES)
  foreach(child IN LISTS children)
    cairn_mark_static_links(${child})
  endforeach()
endfunction()

cmake_language(DEFER DIRECTORY ${CMAKE_SOURCE_DIR} CALL cairn_mark_static_links ${CMAKE_SOURCE_DIR})

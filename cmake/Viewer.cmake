# Makes one page of the files in viewer/, and compiles it into the command. No Node is needed.
#
# A page opened from file:// cannot load modules, so they are joined into one, with their imports
# and exports taken out. Their top-level names must therefore differ, and only main.js, which comes
# last, may run anything when it is loaded.

if(NOT CMAKE_SCRIPT_MODE_FILE)
  file(GLOB viewer_files CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/viewer/page/*)
  set(page_shell ${CMAKE_CURRENT_BINARY_DIR}/page_shell.cpp)
  add_custom_command(OUTPUT ${page_shell} DEPENDS ${viewer_files} ${CMAKE_CURRENT_LIST_FILE}
    COMMAND ${CMAKE_COMMAND} -D folder=${PROJECT_SOURCE_DIR}/viewer/page -D output=${page_shell}
            -P ${CMAKE_CURRENT_LIST_FILE}
    VERBATIM)
  set_source_files_properties(${page_shell} PROPERTIES COMPILE_OPTIONS -Wno-overlength-strings)
  target_sources(cairn_report PRIVATE ${page_shell})
  target_include_directories(cairn_report SYSTEM PRIVATE ${CAIRN_ISAL_INCLUDE_DIR})
  return()
endif()

cmake_minimum_required(VERSION 3.22)
file(GLOB modules RELATIVE ${folder} ${folder}/*.js)
list(REMOVE_ITEM modules main.js)
foreach(module ${modules} main.js)
  file(READ ${folder}/${module} text)
  string(REGEX REPLACE "\nimport [^;]*;" "" text "${text}")
  string(REPLACE "\nexport " "\n" text "${text}")
  string(APPEND script "${text}")
endforeach()

file(READ ${folder}/style.css style)
file(READ ${folder}/page.html page)
string(REPLACE "/*STYLE*/" "${style}" page "${page}")
string(REPLACE "/*SCRIPT*/" "${script}" page "${page}")
string(REPLACE "/*DATA*/" ")page\"sv;\nconstinit const std::string_view page_after_data = R\"page("
       page "${page}")
file(WRITE ${output} "#include \"report/page_shell.hpp\"
namespace cairn::report {
using namespace std::string_view_literals;
constinit const std::string_view page_before_data = R\"page(${page})page\"sv;
}
")

# The tests link the programs in programs/ themselves, with other compilers and flags.
add_library(runtime_show OBJECT runtime/programs/show.cpp)
set_target_properties(runtime_show PROPERTIES CXX_STANDARD 17)
target_link_libraries(runtime_show PRIVATE cairn_options)
target_compile_options(runtime_show PRIVATE -fno-exceptions)
add_dependencies(runtime_tests runtime_show cairn_preload)

list(JOIN cairn_dependencies " " link_core)
set(link_core "-L'${PROJECT_BINARY_DIR}' -lcairn ${link_core}")
if(BUILD_SHARED_LIBS)
  string(APPEND link_core " -Wl,-rpath,'${PROJECT_BINARY_DIR}'")
endif()
find_package(fmt REQUIRED)
target_link_libraries(runtime_tests PRIVATE fmt::fmt)
target_compile_options(runtime_tests PRIVATE -g)
target_compile_definitions(runtime_tests PRIVATE
  "LINK_CORE=\"${link_core}\"" "WRAP=\"-Wl,${cairn_wrap_options}\""
  "SHOW_OBJECT=\"$<TARGET_OBJECTS:runtime_show>\"" IS_SHARED=$<BOOL:${BUILD_SHARED_LIBS}>)

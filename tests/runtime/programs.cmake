# The tests link the programs in programs/ themselves, with other compilers and flags.
add_library(runtime_show OBJECT runtime/programs/show.cpp)
set_target_properties(runtime_show PROPERTIES CXX_STANDARD 17)
target_link_libraries(runtime_show PRIVATE cairn_options)

# Debian has no static ISA-L, so static programs get the inflater of a build without it.
add_library(runtime_no_isal OBJECT ${PROJECT_SOURCE_DIR}/src/object/inflater.cpp)
target_compile_definitions(runtime_no_isal PRIVATE CAIRN_HAS_ISAL=0 CAIRN_HAS_ZSTD=0 CAIRN_HAS_LZMA=0)
target_link_libraries(runtime_no_isal PRIVATE cairn_options)
add_dependencies(runtime_tests runtime_show runtime_no_isal)

set(link_cairn "'$<TARGET_FILE:cairn>' -lstdc++")
set(link_cairn_static "'$<TARGET_OBJECTS:runtime_no_isal>' ${link_cairn}")
string(APPEND link_cairn " -Wl,-rpath,'$<TARGET_FILE_DIR:cairn>'")
foreach(name IN LISTS cairn_compression_names)
  string(APPEND link_cairn " -l${name}")
endforeach()
target_compile_options(runtime_tests PRIVATE -g)
target_compile_definitions(runtime_tests PRIVATE
  "LINK_CAIRN=\"${link_cairn}\"" "LINK_CAIRN_STATIC=\"${link_cairn_static}\""
  "SHOW_OBJECT=\"$<TARGET_OBJECTS:runtime_show>\"" IS_SHARED=$<BOOL:${BUILD_SHARED_LIBS}>)

# tests/<folder>/ holds the tests of src/<folder>/, and builds as <folder>_tests.

find_package(GTest REQUIRED)
find_package(rapidcheck REQUIRED)
find_package(ZLIB REQUIRED)
include(GoogleTest)

file(GLOB support_sources CONFIGURE_DEPENDS support/*.cpp)
add_library(cairn_test_support STATIC ${support_sources})
target_include_directories(cairn_test_support PUBLIC ${CMAKE_CURRENT_SOURCE_DIR})
target_link_libraries(cairn_test_support PUBLIC cairn_options GTest::gmock GTest::gtest_main
                      rapidcheck)
# Tests take longer to compile than to run, and optimising them would triple that.
target_compile_options(cairn_test_support PUBLIC -O0)
target_compile_definitions(cairn_test_support PRIVATE
  CAIRN_SOURCE_DIR="${PROJECT_SOURCE_DIR}" CAIRN_BINARY_DIR="${PROJECT_BINARY_DIR}")

add_custom_target(unit_tests)

# cairn_tests(FOLDER LABEL unit|system USES target...)
# Unit tests run Cairn's code in their own process, and so also run under the sanitizers.
function(cairn_tests folder)
  cmake_parse_arguments(PARSE_ARGV 1 tests "" LABEL USES)
  file(GLOB sources CONFIGURE_DEPENDS ${folder}/*_test.cpp)
  if(NOT sources)
    return()
  endif()
  add_executable(${folder}_tests ${sources})
  target_link_libraries(${folder}_tests PRIVATE cairn_test_support ${tests_USES})
  if(tests_LABEL STREQUAL unit)
    add_dependencies(unit_tests ${folder}_tests)
  elseif(TARGET cairn_command)
    add_dependencies(${folder}_tests cairn_command)
  endif()
  gtest_discover_tests(${folder}_tests DISCOVERY_MODE PRE_TEST DISCOVERY_TIMEOUT 60 NO_PRETTY_VALUES
    PROPERTIES LABELS ${tests_LABEL} TIMEOUT 300 ENVIRONMENT RC_PARAMS=seed=1)
endfunction()

cairn_tests(base LABEL unit USES cairn_base)
cairn_tests(object LABEL unit USES cairn_object ZLIB::ZLIB)
cairn_tests(dwarf LABEL unit USES cairn_dwarf)
cairn_tests(symbols LABEL unit USES cairn_symbols)
cairn_tests(unwind LABEL unit USES cairn_unwind)
cairn_tests(runtime LABEL system USES cairn)
include(runtime/programs.cmake)
cairn_tests(project LABEL system USES cairn)
add_dependencies(project_tests cairn_preload)
if(CAIRN_COMMAND)
  find_package(nlohmann_json REQUIRED)
  cairn_tests(assembler LABEL unit USES cairn_riscv)
  cairn_tests(rars LABEL system)
  cairn_tests(process LABEL unit USES cairn_process)
  cairn_tests(record LABEL system USES cairn_trace)
  cairn_tests(stack LABEL system USES nlohmann_json::nlohmann_json)
  cairn_tests(symbolize LABEL system USES nlohmann_json::nlohmann_json)
  cairn_tests(view LABEL unit USES cairn_report)
  foreach(name page)
    add_test(NAME Viewer.${name} COMMAND node ${PROJECT_SOURCE_DIR}/viewer/tests/${name}.test.js)
    set_tests_properties(Viewer.${name} PROPERTIES
      LABELS system TIMEOUT 300 ENVIRONMENT CAIRN=$<TARGET_FILE:cairn_command>)
  endforeach()
endif()

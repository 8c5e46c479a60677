# A benchmark that needs programs of its own declares them in bench/NAME.cmake. They are built only
# on request, by scripts/bench, but the linter checks them with everything else.

set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})
set(CMAKE_LIBRARY_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})

file(GLOB declarations CONFIGURE_DEPENDS *.cmake)
foreach(declaration IN LISTS declarations)
  include(${declaration})
endforeach()

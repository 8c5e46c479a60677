# cairn_options: how all of the project's own code is compiled. None of it reaches a consumer.

add_library(cairn_options INTERFACE)
target_include_directories(cairn_options INTERFACE
  ${PROJECT_SOURCE_DIR}/include ${PROJECT_SOURCE_DIR}/src)
target_compile_options(cairn_options INTERFACE
  -Wall -Wextra -Wpedantic -Wshadow -Wconversion -Wno-sign-conversion
  -Wno-missing-field-initializers)

# A newer compiler's new warning must not keep anyone from building.
set(compiler "${CMAKE_CXX_COMPILER_ID} ${CMAKE_CXX_COMPILER_VERSION}")
if(CAIRN_WARNINGS_AS_ERRORS AND compiler MATCHES "^(GNU 12|Clang 14)\\.")
  target_compile_options(cairn_options INTERFACE -Werror)
endif()

if(CAIRN_SANITIZE)
  # With the checkout's path out of the debug information, ccache can serve any checkout.
  add_compile_options(-fsanitize=${CAIRN_SANITIZE} -fno-sanitize-recover=all
                      -fno-omit-frame-pointer -fdebug-prefix-map=${PROJECT_SOURCE_DIR}=.)
  add_compile_definitions(_GLIBCXX_ASSERTIONS)
  add_link_options(-fsanitize=${CAIRN_SANITIZE})
endif()

cmake_minimum_required(VERSION 3.22)
project(cairn VERSION 0.1.0 LANGUAGES C CXX
        DESCRIPTION "Shows how execution got here, and whether every call kept its contract")

option(CAIRN_COMMAND "Build the cairn command, not only the library" ${PROJECT_IS_TOP_LEVEL})
option(CAIRN_WARNINGS_AS_ERRORS "Fail the build on a compiler warning" OFF)
if(PROJECT_IS_TOP_LEVEL)
  option(BUILD_TESTING "Build the tests" ON)
  if(NOT CMAKE_BUILD_TYPE)
    set(CMAKE_BUILD_TYPE Release CACHE STRING "The type of build" FORCE)
  endif()
endif()

set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)

include(GNUInstallDirs)
include(cmake/Folder.cmake)
include(cmake/LibraryDependencies.cmake)

add_subdirectory(src)

if(PROJECT_IS_TOP_LEVEL AND BUILD_TESTING)
  enable_testing()
  add_subdirectory(tests)
endif()

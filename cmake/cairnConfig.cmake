# find_package(cairn) gives cairn::cairn, and cairn::core, which lacks the hooks.
include(${CMAKE_CURRENT_LIST_DIR}/cairnTargets.cmake)
include(${CMAKE_CURRENT_LIST_DIR}/StaticLinks.cmake)

# The command's demanglers for Rust's names and, if LLVM's library is installed, Microsoft's.

find_library(CAIRN_IBERTY_LIBRARY iberty REQUIRED)
target_link_libraries(cairn_toolchain PUBLIC ${CAIRN_IBERTY_LIBRARY})

file(GLOB llvm_roots /usr/lib/llvm-*)
find_library(CAIRN_LLVM_DEMANGLE_LIBRARY LLVMDemangle HINTS ${llvm_roots} PATH_SUFFIXES lib)
if(CAIRN_LLVM_DEMANGLE_LIBRARY)
  cmake_path(GET CAIRN_LLVM_DEMANGLE_LIBRARY PARENT_PATH llvm_libraries)
  set_source_files_properties(toolchain/foreign_names.cpp PROPERTIES
    COMPILE_DEFINITIONS CAIRN_HAS_LLVM_DEMANGLE COMPILE_OPTIONS "-isystem${llvm_libraries}/../include")
  target_link_libraries(cairn_toolchain PUBLIC ${CAIRN_LLVM_DEMANGLE_LIBRARY})
endif()

# The folders, lowest floor first. docs/architecture.md says what each is for.

cairn_folder(base LIBRARY)
cairn_folder(object LIBRARY USES cairn_base)
cairn_folder(dwarf LIBRARY USES cairn_object)
cairn_folder(unwind LIBRARY USES cairn_dwarf)
cairn_folder(symbols LIBRARY USES cairn_dwarf)
cairn_folder(runtime LIBRARY USES cairn_symbols cairn_unwind)

target_compile_definitions(cairn_object PRIVATE ${cairn_compression_flags})
target_include_directories(cairn_object SYSTEM PRIVATE ${cairn_compression_headers})
# Loading a shared library takes a tenth of a short command's time, so programs here take archives.
foreach(name IN LISTS cairn_compression_names)
  find_library(CAIRN_ARCHIVE_${name} NAMES lib${name}.a ${name})
  target_link_libraries(cairn_object INTERFACE ${CAIRN_ARCHIVE_${name}})
endforeach()

if(CAIRN_HAS_CALLBACK_DEMANGLER AND TARGET cairn_symbols)
  target_compile_definitions(cairn_symbols PRIVATE CAIRN_HAS_CALLBACK_DEMANGLER)
  target_link_libraries(cairn_symbols INTERFACE ${cairn_demangler})
endif()

if(NOT CAIRN_COMMAND)
  return()
endif()

find_package(CLI11 REQUIRED)
find_package(nlohmann_json REQUIRED)
find_package(Threads REQUIRED)
find_library(CAIRN_ZYDIS_LIBRARY Zydis REQUIRED)
find_library(CAIRN_ZSTD_LIBRARY NAMES libzstd.a zstd REQUIRED)

cairn_folder(abi USES cairn_dwarf)
cairn_folder(toolchain USES cairn_abi cairn_symbols)
cairn_folder(process USES cairn_symbols cairn_unwind)
cairn_folder(trace USES cairn_abi ${CAIRN_ZSTD_LIBRARY})
cairn_folder(isa USES cairn_base ${CAIRN_ZYDIS_LIBRARY})
cairn_folder(flow USES cairn_isa cairn_process)
cairn_folder(check USES cairn_abi)
cairn_folder(riscv USES cairn_check cairn_trace cairn_flow cairn_process)
# g++ 12 sees an overlap in every std::string joined to a literal (GCC bug 105329).
target_compile_options(cairn_riscv PRIVATE $<$<CXX_COMPILER_ID:GNU>:-Wno-restrict>)
cairn_folder(recognize USES cairn_abi cairn_flow)
cairn_folder(record USES cairn_flow cairn_process cairn_riscv cairn_trace)
cairn_folder(report USES cairn_check cairn_recognize cairn_trace nlohmann_json::nlohmann_json Threads::Threads)
include(${PROJECT_SOURCE_DIR}/cmake/Viewer.cmake)
include(${PROJECT_SOURCE_DIR}/cmake/Demanglers.cmake)
# Without errno, a square root is an instruction, and the command need not load libm.
set_source_files_properties(riscv/float_handlers.cpp PROPERTIES COMPILE_OPTIONS -fno-math-errno)
# A vector load of two words that were just stored one by one stalls the processor.
# A handler is a few dozen bytes, and is fetched sooner when it starts a cache line.
set_source_files_properties(riscv/chains.cpp riscv/frames.cpp riscv/fusion.cpp riscv/handlers.cpp
  PROPERTIES COMPILE_OPTIONS "-fno-tree-vectorize;-fno-tree-slp-vectorize;-falign-functions=64")

cairn_folder(cli USES CLI11::CLI11 cairn_record cairn_report cairn_riscv cairn_toolchain)
add_executable(cairn_command cli/main.cpp)
set_target_properties(cairn_command PROPERTIES
  OUTPUT_NAME cairn RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)
set_source_files_properties(cli/command_line.cpp cli/help.cpp PROPERTIES COMPILE_DEFINITIONS
  "CAIRN_VERSION=\"${PROJECT_VERSION}\";CAIRN_DESCRIPTION=\"${PROJECT_DESCRIPTION}\"")
target_link_libraries(cairn_command PRIVATE cairn_cli)
# The drop-ins, laid out as they are when installed.
file(MAKE_DIRECTORY ${PROJECT_BINARY_DIR}/libexec/cairn)
foreach(name addr2line llvm-symbolizer)
  file(CREATE_LINK ../../bin/cairn ${PROJECT_BINARY_DIR}/libexec/cairn/${name} SYMBOLIC)
endforeach()
# Loading a shared libstdc++ takes longer than most questions do.
target_link_options(cairn_command PRIVATE -static-libstdc++ -static-libgcc LINKER:--gc-sections)
# cmake/Manual.cmake installs these.
file(MAKE_DIRECTORY ${PROJECT_BINARY_DIR}/manual)
foreach(kind man bash zsh fish)
  add_custom_command(TARGET cairn_command POST_BUILD VERBATIM
    COMMAND cairn_command generate ${kind} > ${PROJECT_BINARY_DIR}/manual/${kind})
endforeach()

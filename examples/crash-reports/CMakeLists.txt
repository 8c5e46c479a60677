# The project of docs/guides/crash-reports.md.
cmake_minimum_required(VERSION 3.22)
project(bank CXX)

add_executable(bank bank.cpp)

find_package(cairn REQUIRED)
target_link_libraries(bank PRIVATE cairn::cairn)
target_compile_options(bank PRIVATE -g)
target_link_options(bank PRIVATE LINKER:--build-id)

add_executable(many_threads many_threads.cpp)
target_compile_options(many_threads PRIVATE -g)
target_link_libraries(many_threads PRIVATE cairn_options)

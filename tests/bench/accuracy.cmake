# The program behind scripts/accuracy, which tests/python/test_accuracy.py also runs.
add_executable(published_loops EXCLUDE_FROM_ALL bench/published_loops.cc)
target_compile_options(published_loops PRIVATE ${HFISIM_WARNINGS})
target_link_libraries(published_loops PRIVATE hfisim::scenarios_engine hfisim::host_psm)
add_dependencies(cpp_tests published_loops)

# Counts allocations for scripts/bench and tests/python/test_steady_state.py.
add_library(heap_counter MODULE EXCLUDE_FROM_ALL bench/heap_counter.cc)
target_compile_options(heap_counter PRIVATE ${HFISIM_WARNINGS})
add_dependencies(cpp_tests heap_counter)

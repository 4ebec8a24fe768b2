# Programs that use the C++ libraries as a user would.

add_executable(verbs_messages EXCLUDE_FROM_ALL verbs_messages.cc)
target_compile_options(verbs_messages PRIVATE ${HFISIM_WARNINGS})
target_link_libraries(verbs_messages PRIVATE hfisim::host_psm hfisim::driver_soft
                                             hfisim::driver_verbs)

add_dependencies(cpp_tests verbs_messages)
add_test(NAME verbs_messages_test
         COMMAND ${PROJECT_SOURCE_DIR}/tests/driver/verbs/example_test.sh
                 $<TARGET_FILE:verbs_messages>)
set_tests_properties(verbs_messages_test PROPERTIES TIMEOUT 600)

# tests/python/test_exec_hfi1.py runs it.
add_executable(hfi1_messages hfi1_messages.cc)
target_compile_options(hfi1_messages PRIVATE ${HFISIM_WARNINGS})
target_link_libraries(hfi1_messages PRIVATE hfisim::host_psm hfisim::driver_hfi1)

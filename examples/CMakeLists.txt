# The first two use private headers, so they build only in this tree. scripts/test leaves them in
# build/release/examples.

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

# A project of its own, which tests/python/test_platform.py builds against an installed tree. It is
# here too for the warnings, the linter and the sanitizers.
add_executable(my_platform EXCLUDE_FROM_ALL platform/main.cc)
target_compile_options(my_platform PRIVATE ${HFISIM_WARNINGS} -O0)
target_link_libraries(my_platform PRIVATE hfisim::platform)
set_target_properties(my_platform PROPERTIES CXX_VISIBILITY_PRESET default)  # for sc_main
add_dependencies(cpp_tests my_platform)
add_test(NAME my_platform_test COMMAND my_platform)

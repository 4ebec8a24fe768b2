# Tests and benchmarks of the drivers for real devices.

# A test program that links a suite instantiates it for its own driver.
foreach(kind datagram device)
  add_library(${kind}_conformance OBJECT EXCLUDE_FROM_ALL driver/conformance/${kind}_test.cc)
  target_include_directories(${kind}_conformance PUBLIC ${PROJECT_SOURCE_DIR})
  target_compile_options(${kind}_conformance PUBLIC ${HFISIM_WARNINGS} -O0)
  target_link_libraries(${kind}_conformance PUBLIC hfisim::driver_api GTest::gmock)
endforeach()

hfisim_tests(driver/udp hfisim::driver_udp datagram_conformance device_conformance)

if(NOT TARGET hfisim::driver_verbs)
  message(FATAL_ERROR "The tests need libibverbs: install libibverbs-dev")
endif()

# A boot takes longer than any of these, so all that needs the guest shares one program.
add_executable(driver_guest_test EXCLUDE_FROM_ALL driver/verbs/verbs_port_test.cc
                                                  driver/udp/guest/udp_network_test.cc)
target_link_libraries(driver_guest_test PRIVATE hfisim::driver_verbs hfisim::driver_udp
                      datagram_conformance device_conformance GTest::gtest_main)
add_dependencies(cpp_tests driver_guest_test)
add_test(NAME driver_guest_test COMMAND ${PROJECT_SOURCE_DIR}/scripts/softroce
                                        $<TARGET_FILE:driver_guest_test> --gtest_brief=1)
add_test(NAME softroce_test COMMAND ${CMAKE_CURRENT_LIST_DIR}/verbs/softroce_test.sh
                                    $<TARGET_FILE:driver_guest_test>)
set_tests_properties(driver_guest_test softroce_test PROPERTIES TIMEOUT 600)

add_executable(nic_pingpong EXCLUDE_FROM_ALL bench/nic_pingpong.cc)
target_compile_options(nic_pingpong PRIVATE ${HFISIM_WARNINGS})
target_link_libraries(nic_pingpong PRIVATE hfisim::host_psm hfisim::driver_soft hfisim::driver_udp
                                           hfisim::driver_verbs)

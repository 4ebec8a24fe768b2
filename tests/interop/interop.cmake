# Our PSM stack against real libpsm2. tests/python/test_interop.py runs it under `hfisim exec`.
add_executable(psm_interop EXCLUDE_FROM_ALL interop/main.cc interop/our_peer.cc
                                            interop/libpsm2_peer.cc)
target_compile_options(psm_interop PRIVATE ${HFISIM_WARNINGS} -O1)
target_link_libraries(psm_interop PRIVATE hfisim::host_psm hfisim::driver_hfi1 psm2)
add_dependencies(cpp_tests psm_interop)

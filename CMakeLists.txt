cmake_minimum_required(VERSION 3.25)
project(hfisim LANGUAGES CXX)

option(HFISIM_PYTHON "Build the Python extension" OFF)
option(HFISIM_TESTS "Configure the tests and benchmarks" OFF)
option(HFISIM_WERROR "Treat compiler warnings as errors" OFF)

include(cmake/Toolchain.cmake)
include(cmake/Parts.cmake)
include(cmake/SystemC.cmake)

find_package(fmt REQUIRED)
find_package(PkgConfig REQUIRED)
pkg_check_modules(isal REQUIRED IMPORTED_TARGET libisal)
pkg_check_modules(ibverbs IMPORTED_TARGET libibverbs)

# A part sees the headers of the parts that it USES and of no other.
hfisim_part(base USES fmt::fmt PRIVATE PkgConfig::isal)
hfisim_part(model/logic USES hfisim::base)
hfisim_part(model/systemc USES hfisim::model_logic hfisim::systemc)
hfisim_part(driver/api USES hfisim::base)
hfisim_part(driver/kernel USES hfisim::driver_api hfisim::model_logic)
hfisim_part(driver/usnic USES hfisim::driver_api)
hfisim_part(driver/hfi_eager USES hfisim::driver_api)
hfisim_part(driver/sim USES hfisim::driver_kernel hfisim::driver_usnic hfisim::model_systemc)
hfisim_part(driver/soft USES hfisim::driver_kernel)
hfisim_part(driver/memory USES hfisim::driver_api)
hfisim_part(driver/udp USES hfisim::driver_api)
if(ibverbs_FOUND)
  hfisim_part(driver/verbs USES hfisim::driver_api PRIVATE PkgConfig::ibverbs)
endif()
add_subdirectory(rtl_bridge)
hfisim_part(host/common USES hfisim::driver_api)
hfisim_part(host/rudp USES hfisim::host_common)
hfisim_part(host/psm USES hfisim::host_common)
hfisim_part(host/rxd USES hfisim::host_common)
hfisim_part(host/rxr USES hfisim::host_common)
hfisim_part(host/ch3 USES hfisim::host_common PRIVATE hfisim::host_rudp)
hfisim_part(scenarios/wire_check USES hfisim::base)
hfisim_part(scenarios/engine
  USES hfisim::driver_sim hfisim::driver_memory hfisim::host_common
  PRIVATE hfisim::driver_hfi_eager hfisim::driver_soft hfisim::driver_udp hfisim::rtl_bridge
          hfisim::host_psm hfisim::host_rudp hfisim::host_rxd hfisim::host_rxr
          hfisim::host_ch3 hfisim::scenarios_wire_check)
if(ibverbs_FOUND)
  target_link_libraries(hfisim_scenarios_engine PRIVATE hfisim::driver_verbs)
  set_source_files_properties(scenarios/engine/bench/device_ports.cc
                              PROPERTIES COMPILE_DEFINITIONS HFISIM_HAS_VERBS)
endif()

if(HFISIM_PYTHON)
  add_subdirectory(python)
endif()
if(HFISIM_TESTS)
  enable_testing()
  add_subdirectory(tests)
  add_subdirectory(examples)
endif()

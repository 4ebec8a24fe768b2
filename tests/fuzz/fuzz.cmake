# The libFuzzer targets (docs/testing.md). Without the option their sources are only configured, for
# clang-tidy.
option(HFISIM_FUZZ "Build the fuzz targets, which need HFISIM_SANITIZE" OFF)
file(STRINGS fuzz/libfuzzer.flags fuzz_flags REGEX "^-")
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS fuzz/libfuzzer.flags)

# hfisim_fuzz_library(<target> <STATIC or OBJECT> <source>...)
function(hfisim_fuzz_library target type)
  list(TRANSFORM ARGN PREPEND fuzz/)
  add_library(${target} ${type} EXCLUDE_FROM_ALL ${ARGN})
  target_include_directories(${target} PUBLIC ${PROJECT_SOURCE_DIR})
  target_compile_options(${target} PRIVATE ${HFISIM_WARNINGS})
  target_link_libraries(${target} PUBLIC hfisim::host_common)
endfunction()

hfisim_fuzz_library(fuzz_rig STATIC script.cc wire.cc application.cc stack_run.cc)
hfisim_fuzz_library(fuzz_script_mutator OBJECT script_mutator.cc)

# hfisim_fuzz_target(<name> [RAW] RUNS <count> [SOURCES <file>...] USES <target>...)
# Its test runs that many inputs. A RAW one takes bytes rather than a script.
function(hfisim_fuzz_target name)
  cmake_parse_arguments(PARSE_ARGV 1 fuzz RAW RUNS "SOURCES;USES")
  hfisim_fuzz_library(fuzz_${name}_objects OBJECT ${name}_target.cc ${fuzz_SOURCES})
  target_link_libraries(fuzz_${name}_objects PUBLIC fuzz_rig ${fuzz_USES})
  if(NOT HFISIM_FUZZ)
    return()
  endif()
  add_executable(fuzz_${name} EXCLUDE_FROM_ALL)
  target_link_libraries(fuzz_${name} PRIVATE fuzz_${name}_objects)
  if(NOT fuzz_RAW)
    target_link_libraries(fuzz_${name} PRIVATE fuzz_script_mutator)
  endif()
  # UBSan caches its checks by a vtable's address, and a miss counts as coverage. So a seeded run
  # repeats only if every vtable stays put.
  target_link_options(fuzz_${name} PRIVATE -fsanitize=fuzzer -no-pie -static-libstdc++)
  add_dependencies(cpp_tests fuzz_${name})
  # Compared values include addresses, so a run that learns from them does not repeat.
  add_test(NAME fuzz_${name}
           COMMAND fuzz_${name} -seed=1 -runs=${fuzz_RUNS} -use_cmp=0 -timeout=60 ${fuzz_flags})
endfunction()

hfisim_fuzz_target(psm RUNS 1000 SOURCES ../host/psm/test_port.cc
                   USES hfisim::host_psm hfisim::driver_kernel hfisim::scenarios_wire_check)
hfisim_fuzz_target(rudp RUNS 1000 USES hfisim::host_rudp)
hfisim_fuzz_target(rxd RUNS 1000 USES hfisim::host_rxd)
hfisim_fuzz_target(rxr RUNS 1000 USES hfisim::host_rxr)
hfisim_fuzz_target(ch3 RUNS 1000 USES hfisim::host_ch3 hfisim::host_rudp)
hfisim_fuzz_target(nics RUNS 1000 SOURCES hfi_run.cc usnic_run.cc
                   USES hfisim::driver_soft hfisim::driver_hfi_eager hfisim::driver_usnic)
hfisim_fuzz_target(decoders RAW RUNS 20000
                   USES hfisim::host_psm hfisim::host_rudp hfisim::host_rxd hfisim::host_rxr
                        hfisim::host_ch3 hfisim::driver_soft hfisim::driver_hfi_eager
                        hfisim::driver_udp)
if(TARGET hfisim::driver_verbs)
  target_link_libraries(fuzz_decoders_objects PUBLIC hfisim::driver_verbs)
  target_compile_definitions(fuzz_decoders_objects PRIVATE HFISIM_HAS_VERBS)
endif()

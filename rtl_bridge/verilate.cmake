# cmake -DVERILATOR=... -DOUT=<folder> -P verilate.cmake
# Verilates our RTL, and gathers what Verilator writes, whose names vary, in two sources.
# python/hfisim/_rtl/toolchain.py does the same for a user's RTL.
file(REMOVE_RECURSE ${OUT})
execute_process(
  COMMAND ${VERILATOR} -f ../adapter/verilator.flags -f sources.f --top-module hfi_receive
          --Mdir ${OUT}
  WORKING_DIRECTORY ${CMAKE_CURRENT_LIST_DIR}/rtl COMMAND_ERROR_IS_FATAL ANY)

set(fast "#include \"guard_loops.h\"\n")
set(slow "${fast}")
file(GLOB sources RELATIVE ${OUT} ${OUT}/*.cpp)
foreach(source ${sources})
  if(source MATCHES "__Slow|__Trace|__Syms")
    string(APPEND slow "#include \"${source}\"\n")
  else()
    string(APPEND fast "#include \"${source}\"\n")
  endif()
endforeach()
file(WRITE ${OUT}/fast.cc "${fast}")
file(WRITE ${OUT}/slow.cc "${slow}")

# Defines hfisim::hfi, and hfisim::systemc: the SystemC library, set up as hfisim needs it.
# The latter's definitions let SystemC link whatever your C++ standard is.
include(CMakeFindDependencyMacro)
find_dependency(PkgConfig)
pkg_check_modules(systemc QUIET IMPORTED_TARGET systemc)
if(NOT systemc_FOUND)
  set(hfisim_FOUND FALSE)
  set(hfisim_NOT_FOUND_MESSAGE "pkg-config does not find SystemC (Debian: libsystemc-dev)")
  return()
endif()
include("${CMAKE_CURRENT_LIST_DIR}/hfisimTargets.cmake")

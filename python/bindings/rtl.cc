#include "rtl.h"

#include "convert.h"
#include "hfisim/rtl_bridge/check/random_check.h"
#include "hfisim/rtl_bridge/rtl_library.h"

namespace py = pybind11;

namespace hfisim {
namespace {

py::dict check_rtl(const std::string& library_path, std::uint64_t seed, std::uint64_t packets,
                   const std::string& waves_path) {
  RtlLibrary library(library_path);
  const std::unique_ptr<ReceiveCore> core = library.make_core(
      {.seed = seed, .waves_path = waves_path, .back_pressure = BackPressure::kVaried});
  const check::Report report = check::run_random_check(*core, seed, packets, [] {
    if (PyErr_CheckSignals() != 0) throw py::error_already_set();
  });
  library.finish_waves();

  py::dict reached;
  for (const auto& [name, cases] : report.reached) reached[name.c_str()] = to_python(cases);
  py::dict result;
  result["packets"] = report.packets;
  result["accesses"] = report.accesses;
  result["cycles"] = report.cycles.count();
  result["reached"] = reached;
  result["failure"] = report.failure ? py::object(py::str(*report.failure)) : py::none();
  return result;
}

}  // namespace

void bind_rtl(py::module_& module) { module.def("check_rtl", &check_rtl); }

}  // namespace hfisim

#include "exec.h"

#include "convert.h"
#include "hfisim/scenarios/engine/exec/exec_bench.h"

namespace py = pybind11;

namespace hfisim {
namespace {

std::string path_or_empty(const py::dict& given, const char* key) {
  return given.contains(key) ? given[key].cast<std::string>() : "";
}

py::dict serve_programs(const py::dict& table, const py::dict& given) {
  const Table faults_file = to_table(table);
  const exec::ExecOptions options{.rtl_library = path_or_empty(given, "rtl"),
                                  .trace_folder = path_or_empty(given, "trace"),
                                  .listener = given["listener"].cast<int>(),
                                  .stop = given["stop"].cast<int>(),
                                  .on_ready = [&given] {
                                    const py::gil_scoped_acquire python;
                                    given["on_ready"]();
                                  }};
  exec::ExecOutcome outcome;
  {
    const py::gil_scoped_release other_threads_go_on;
    outcome = exec::serve_programs(faults_file, options);
  }
  py::dict found = to_python(as_plain_data(outcome.result));
  found["seed"] = outcome.seed;
  found["was_cut_short"] = outcome.was_cut_short;
  return found;
}

}  // namespace

void bind_exec(py::module_& module) { module.def("serve_programs", &serve_programs); }

}  // namespace hfisim

#include "run.h"

#include "convert.h"
#include "hfisim/base/errors.h"
#include "hfisim/scenarios/engine/bench/backends.h"
#include "hfisim/scenarios/engine/script/firing_log.h"

namespace py = pybind11;

namespace hfisim {
namespace {

/// Calls a hfisim._rendezvous.Rendezvous from a run, which does not hold the GIL.
class PythonRendezvous final : public Rendezvous {
 public:
  explicit PythonRendezvous(py::handle object) : object_(object) {}

  void offer(Table message) override {
    const py::gil_scoped_acquire python;
    call("offer", to_python(message));
  }

  std::optional<std::vector<Table>> collect() override {
    const py::gil_scoped_acquire python;
    const py::object round = call("collect");
    if (round.is_none()) return std::nullopt;
    std::vector<Table> messages;
    for (const py::handle message : round) messages.push_back(to_table(message.cast<py::dict>()));
    return messages;
  }

 private:
  py::object call(const char* method, const auto&... arguments) {
    try {
      return object_.attr(method)(arguments...);
    } catch (const py::error_already_set& error) {
      if (!error.matches(PyExc_ConnectionError)) throw;
      throw CheckFailure("peer", py::str(error.value()));
    }
  }

  py::handle object_;
};

void raise_pending_signal() {
  const py::gil_scoped_acquire python;
  if (PyErr_CheckSignals() != 0) throw py::error_already_set();
}

template <class T>
void take(const py::dict& given, const char* key, T& target) {
  if (given.contains(key)) target = given[key].cast<T>();
}

template <class T>
void take(const py::dict& given, const char* key, std::optional<T>& target) {
  if (given.contains(key)) target = given[key].cast<T>();
}

RunOptions to_options(const py::dict& given) {
  RunOptions options{.check_interrupt = raise_pending_signal};
  take(given, "backend", options.backend);
  take(given, "device", options.port.device);
  take(given, "port", options.port.port);
  take(given, "gid", options.port.gid_index);
  take(given, "port_mtu", options.port.mtu_bytes);
  take(given, "bind_address", options.port.bind_address);
  take(given, "node", options.node);
  take(given, "rtl", options.rtl_library);
  take(given, "trace", options.trace_folder);
  return options;
}

py::dict run(const py::dict& table, const py::dict& given) {
  RunRequest request(table, given, Traffic::kRequired);
  std::optional<PythonRendezvous> rendezvous;
  if (given.contains("rendezvous")) {
    request.options.rendezvous = &rendezvous.emplace(given["rendezvous"]);
  }
  std::optional<FiringLog> log;
  if (given.contains("firing_log")) {
    request.options.script =
        &log.emplace(request.scenario, given["firing_log"].cast<std::string>());
  }
  Result result;
  {
    const py::gil_scoped_release other_threads_go_on;
    result = run_scenario(request.scenario, request.options);
  }
  return request.report(result);
}

py::object or_none(const std::optional<std::uint64_t>& number) {
  return number ? py::object(py::int_(*number)) : py::none();
}

std::uint32_t check_and_count_nodes(const py::dict& table, const py::dict& given) {
  const Scenario scenario = read_scenario(to_table(table));
  check_options(scenario, to_options(given));
  return scenario.nodes;
}

}  // namespace

RunRequest::RunRequest(const py::dict& table, const py::dict& given, Traffic traffic)
    : scenario(read_scenario(to_table(table), traffic)), options(to_options(given)) {
  if (given.contains("coverage") && given["coverage"].cast<bool>()) {
    options.coverage = &coverage.emplace();
  }
  if (!given.contains("on_packet")) return;
  auto ask = [this, on_packet = py::object(given["on_packet"])](const SeenPacket& seen) {
    const py::gil_scoped_acquire python;
    std::vector<Table> faults;
    for (const py::handle fault : on_packet(packet_arguments(seen, seen.bytes, scenario))) {
      faults.push_back(to_table(fault.cast<py::dict>()));
    }
    return faults;
  };
  options.script =
      &script.emplace(scenario, to_table(given["select"].cast<py::dict>()), std::move(ask));
}

py::dict RunRequest::report(const Result& result) const {
  py::dict found = to_python(as_plain_data(result));
  found["seed"] = scenario.seed;
  py::dict recorded;
  if (script) {
    for (const auto& [place, table] : script->tables()) {
      recorded[py::int_(place)] = to_python(table);
    }
  }
  found["recorded"] = recorded;
  if (coverage) found["coverage"] = to_python(*coverage);
  return found;
}

py::tuple packet_arguments(const SeenPacket& seen, ConstBytes bytes, const Scenario& scenario) {
  const PacketDecoder& decoder = *scenario.protocol().decoder;
  py::dict selectors;
  for (std::size_t index = 0; const SelectorInfo& selector : decoder.selectors()) {
    const py::object value = or_none(seen.fields[index++]);
    selectors[py::cast(selector.name)] =
        selector.is_flag && !value.is_none() ? py::object(py::bool_(value)) : value;
  }
  const auto elapsed =
      std::chrono::round<std::chrono::nanoseconds>(seen.phase.elapsed.value_or(Duration{0}));
  return py::make_tuple(scenario.protocol_index, to_python(bytes), seen.route.src, seen.route.dst,
                        elapsed.count(), or_none(seen.attempt), or_none(seen.entry), selectors);
}

void bind_run(py::module_& module) {
  module.def("describe_backend",
             [](const py::dict& given) { return describe_backend(to_options(given)); });
  module.def("check_options", &check_and_count_nodes);
  module.def("run", &run);
}

}  // namespace hfisim

// hfisim._native: private to the package, and described by _native.pyi. The calls that run nothing
// are here, and each kind of run has a file of its own.
#include <new>

#include <fmt/core.h>
#include <pybind11/pybind11.h>

#include "bench.h"
#include "convert.h"
#include "exec.h"
#include "hfisim/base/errors.h"
#include "hfisim/base/layout/decode.h"
#include "hfisim/scenarios/engine/bench/run_options.h"
#include "hfisim/scenarios/engine/input/hex.h"
#include "hfisim/scenarios/engine/input/names.h"
#include "hfisim/scenarios/engine/input/table_reader.h"
#include "hfisim/scenarios/engine/scenario/scenario.h"
#include "hfisim/scenarios/engine/script/kernel_turn.h"
#include "rtl.h"
#include "run.h"

namespace py = pybind11;

namespace hfisim {
namespace {

py::list schema() {
  py::list tables;
  for (const TableSchema& table : scenario_schema()) tables.append(to_python(table));
  return tables;
}

py::dict by_name(const Abilities& can) {
  using namespace py::literals;
  return py::dict("tags"_a = can.tags, "tag_masks"_a = can.tag_masks,
                  "untagged_list"_a = can.untagged_list,
                  "synchronous_send"_a = can.synchronous_send, "ready_send"_a = can.ready_send,
                  "buffered_send"_a = can.buffered_send, "remote_data"_a = can.remote_data,
                  "probe"_a = can.probe, "discard"_a = can.discard,
                  "cancel_receive"_a = can.cancel_receive, "cancel_send"_a = can.cancel_send,
                  "remote_memory"_a = can.remote_memory, "atomics"_a = can.atomics,
                  "active_messages"_a = can.active_messages, "communicators"_a = can.communicators,
                  "restart"_a = can.restart, "shared_memory"_a = can.shared_memory);
}

py::dict registered_protocols() {
  using namespace py::literals;
  py::dict all;
  for (const Registration& stack : protocols()) {
    const Protocol& protocol = *stack.protocol;
    py::list actions;
    for (const ActionInfo& action : kActions) {
      if (action.suits(protocol)) actions.append(action.name);
    }
    all[py::str(protocol.name)] = py::dict(
        "default_nic"_a = stack.default_nic == NicKind::kHfi ? "hfi" : "usnic",
        "drives_hfi"_a = protocol.driver == DriverKind::kHfi, "max_tag"_a = protocol.max_tag,
        "abilities"_a = by_name(protocol.can), "actions"_a = actions);
  }
  return all;
}

py::tuple decode_header(const std::string& hex) {
  const std::vector<std::uint8_t> bytes = parse_hex(hex);
  if (bytes.size() < kHeaderBytes) {
    throw InputError(
        fmt::format("a header has {} bytes, and this is {}", kHeaderBytes, bytes.size()));
  }
  const PacketDecoder& decoder = *Scenario().protocol().decoder;
  return py::make_tuple(decoder.summary(bytes), to_python(decoder.fields(bytes)));
}

const PacketDecoder& decoder_of(std::size_t protocol) {
  return *protocols()[protocol].protocol->decoder;
}

/// The opcode's name, and where the payload starts.
py::tuple classify(std::size_t protocol, const py::bytes& packet) {
  const PacketDecoder& decoder = decoder_of(protocol);
  const std::optional<std::size_t> opcode = decoder.opcode(view_of(packet));
  return py::make_tuple(opcode ? py::cast(decoder.opcodes()[*opcode].name) : py::none(),
                        decoder.header_bytes(view_of(packet)));
}

py::object field_by_name(std::size_t protocol, const py::bytes& packet, const std::string& name) {
  const auto value = field_of(view_of(packet), name, decoder_of(protocol));
  return value ? py::object(py::int_(*value)) : py::none();
}

py::list all_field_names(std::size_t protocol) {
  py::list names;
  for (const std::string& name : field_names(decoder_of(protocol))) names.append(name);
  return names;
}

/// `given` has one key, which messages name. It is read as a scenario's key of that kind would be.
template <class T, Setting& (Settings::*Declare)(std::string_view, T&, std::string_view)>
T read_as(const py::dict& given) {
  const Table table = to_table(given);
  T value{};
  Settings keys;
  (keys.*Declare)(table.at(0).key, value, {});
  read_table(table, keys, "");
  return value;
}

std::int64_t picoseconds(const py::dict& given) {
  return read_as<Duration, &Settings::time>(given).count();
}

py::list events() {
  py::list all;
  for (const auto& [name, folder, format] : event_catalogue()) {
    all.append(py::make_tuple(name, folder, format));
  }
  return all;
}

std::vector<std::string_view> views_of(const py::list& names) {
  std::vector<std::string_view> views;
  for (const py::handle name : names) views.push_back(name.cast<std::string_view>());
  return views;
}

py::object find_typed_name(const std::string& typed, const py::list& names) {
  const std::optional<std::size_t> index = find_name(typed, views_of(names));
  return index ? py::object(py::int_(*index)) : py::none();
}

std::string suggest_name(const std::string& typed, const py::list& names) {
  return suggest(typed, views_of(names));
}

}  // namespace
}  // namespace hfisim

PYBIND11_MODULE(_native, module) {
  using namespace hfisim;
  const py::module_ errors = py::module_::import("hfisim._errors");
  static const py::handle input_error = py::object(errors.attr("InputError")).release();
  static const py::handle file_error = py::object(errors.attr("file_error")).release();
  static const py::handle unavailable =
      py::object(errors.attr("BackendUnavailableError")).release();
  static const py::handle bench_error =
      py::object(py::module_::import("hfisim._turns").attr("BenchError")).release();
  static const py::handle out_of_memory = py::object(errors.attr("OUT_OF_MEMORY")).release();
  py::register_local_exception_translator([](std::exception_ptr thrown) {
    try {
      std::rethrow_exception(std::move(thrown));
    } catch (const FileError& error) {
      py::set_error(input_error, file_error(py::bytes(error.what())));
    } catch (const InputError& error) {
      py::set_error(input_error, error.what());
    } catch (const BenchError& error) {
      py::set_error(bench_error, error.what());
    } catch (const BackendUnavailable& error) {
      py::set_error(unavailable, error.what());
    } catch (const std::bad_alloc&) {
      py::set_error(PyExc_MemoryError, out_of_memory);
    }
  });

  module.def("validate", [](const py::dict& table) { (void)read_scenario(to_table(table)); });
  module.def("schema", &schema);
  module.def("protocols", &registered_protocols);
  module.def("cover_groups", &cover_groups);
  module.def("find_name", &find_typed_name);
  module.def("suggest", &suggest_name);
  module.def("decode_rhf", [](std::uint64_t word) { return to_python(decode_rhf(word)); });
  module.def("decode_tidflow", [](std::uint64_t word) { return to_python(decode_tidflow(word)); });
  module.def("decode_header", &decode_header);
  module.def("classify", &classify);
  module.def("summary", [](std::size_t protocol, const py::bytes& packet) {
    return decoder_of(protocol).summary(view_of(packet));
  });
  module.def("fields", [](std::size_t protocol, const py::bytes& packet) {
    return to_python(decoder_of(protocol).fields(view_of(packet)));
  });
  module.def("field", &field_by_name);
  module.def("field_names", &all_field_names);
  module.def("picoseconds", &picoseconds);
  module.def("size_bytes", &read_as<std::uint64_t, &Settings::bytes>);
  module.def("whole_number", &read_as<std::uint64_t, &Settings::count>);
  module.def("events", &events);
  bind_run(module);
  bind_bench(module);
  bind_rtl(module);
  bind_exec(module);
}

#include "convert.h"

#include <limits>

#include <fmt/core.h>

#include "hfisim/base/errors.h"

namespace py = pybind11;
using namespace py::literals;

namespace hfisim {
namespace {

constexpr int kDeepestNesting = 8;

Value to_value(py::handle object, const std::string& path, int depth);

std::string to_text(py::handle text) {
  return text.attr("encode")("utf-8", "backslashreplace").cast<std::string>();
}

Table to_nested_table(const py::dict& dict, const std::string& prefix, int depth) {
  Table table;
  for (const auto& [key, value] : dict) {
    const std::string name = to_text(py::str(key));
    table.push_back({name, to_value(value, prefix + name, depth + 1)});
  }
  return table;
}

Value to_integer(py::handle object, const std::string& path) {
  const py::int_ number = object.attr("__index__")();
  const auto bits = number.attr("bit_length")().cast<std::uint64_t>();
  if (bits > 64) {
    throw InputError(
        fmt::format("{}: the number is out of range; no key takes one below 0 or above {}", path,
                    std::numeric_limits<std::uint64_t>::max()));
  }
  if (bits == 64) return {to_text(py::str(py::handle(number)))};
  return {number.cast<std::int64_t>()};
}

Value to_value(py::handle object, const std::string& path, int depth) {
  if (depth > kDeepestNesting) {
    throw InputError(
        fmt::format("{}: nested too deeply; the limit is {} levels", path, kDeepestNesting));
  }
  if (py::isinstance<py::bool_>(object)) return {object.cast<bool>()};
  if (py::isinstance<py::float_>(object)) return {object.cast<double>()};
  if (py::isinstance<py::str>(object)) return {to_text(object)};
  if (py::isinstance<py::dict>(object)) {
    return {to_nested_table(py::reinterpret_borrow<py::dict>(object), path + ".", depth)};
  }
  if (py::isinstance<py::list>(object)) {
    List list;
    for (const py::handle item : object) {
      list.push_back(to_value(item, fmt::format("{}[{}]", path, list.size()), depth + 1));
    }
    return {std::move(list)};
  }
  if (py::hasattr(object, "__index__")) return to_integer(object, path);
  throw InputError(fmt::format("{}: no key takes a value of type {}", path,
                               to_text(py::type::handle_of(object).attr("__name__"))));
}

py::object to_object(const Value& value);

struct ToPython {
  py::object operator()(const List& list) const {
    py::list items;
    for (const Value& item : list) items.append(to_object(item));
    return items;
  }
  py::object operator()(const Table& table) const {
    py::dict members;
    for (const Member& member : table) members[py::str(member.key)] = to_object(member.value);
    return members;
  }
  py::object operator()(const auto& scalar) const { return py::cast(scalar); }
};

py::object to_object(const Value& value) { return std::visit(ToPython{}, value.data); }

py::list labels_of(std::string_view axis) { return py::str(axis).attr("split")(); }

py::list axes_of(const CoverGroup& group) {
  py::list axes;
  for (const std::string_view axis : group.axes) {
    if (!axis.empty()) axes.append(labels_of(axis));
  }
  return axes;
}

py::list bin_names(const CoverGroup& group) {
  const py::object product = py::module_::import("itertools").attr("product");
  py::list names;
  for (const py::handle parts : product(py::make_tuple(group.name), *axes_of(group))) {
    names.append(py::str(".").attr("join")(parts));
  }
  return names;
}

/// In the order of Coverage::hits(). Made once, so that a run's report builds no string.
py::handle all_bin_names() {
  static py::handle all;
  if (all) return all;
  py::list names;
  for (const EnrolledGroup* at = EnrolledGroup::last(); at != nullptr; at = at->previous) {
    names = bin_names(at->group) + names;
  }
  return all = names.release();
}

}  // namespace

Table to_table(const py::dict& table) { return to_nested_table(table, "", 0); }

py::dict to_python(const Table& table) { return ToPython{}(table); }

py::bytes to_python(ConstBytes bytes) {
  return {reinterpret_cast<const char*>(bytes.data()), bytes.size()};
}

ConstBytes view_of(const py::bytes& bytes) {
  const std::string_view text = bytes;
  return {reinterpret_cast<const std::uint8_t*>(text.data()), text.size()};
}

py::dict to_python(const NamedValues& values) {
  py::dict dict;
  for (const auto& [name, value] : values) dict[py::str(name)] = value;
  return dict;
}

py::dict to_python(const TableSchema& table) {
  py::list keys;
  for (const KeySchema& key : table.keys) {
    keys.append(py::dict("name"_a = key.name, "unit"_a = key.unit, "meaning"_a = key.meaning,
                         "accepted"_a = key.accepted,
                         "initial"_a = key.initial ? to_object(*key.initial) : py::none(),
                         "default_note"_a = key.default_note, "is_list"_a = key.is_list,
                         "is_required"_a = key.is_required, "takes_any"_a = key.takes_any));
  }
  return py::dict("kind"_a = table.kind, "variant"_a = table.variant, "meaning"_a = table.meaning,
                  "selects_packets"_a = table.selects_packets, "needs_hfi"_a = table.needs_hfi,
                  "keys"_a = keys);
}

py::dict to_python(const Coverage& coverage) {
  const auto names = py::reinterpret_borrow<py::list>(all_bin_names());
  const std::vector<std::uint64_t>& hits = coverage.hits();
  py::dict found;
  for (std::size_t bin = 0; bin < hits.size(); ++bin) {
    if (hits[bin] != 0) found[names[bin]] = hits[bin];
  }
  return found;
}

py::list cover_groups() {
  py::list groups;
  for (const EnrolledGroup* at = EnrolledGroup::last(); at != nullptr; at = at->previous) {
    const CoverGroup& group = at->group;
    py::dict illegal;
    for (const auto& [pattern, reason] : group.illegal) {
      if (!pattern.empty()) illegal[py::str(pattern)] = reason;
    }
    groups.append(py::make_tuple(group.name, labels_of(group.rules), group.meaning, axes_of(group),
                                 illegal, bin_names(group)));
  }
  return groups;
}

}  // namespace hfisim

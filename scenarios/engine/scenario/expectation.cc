#include "hfisim/scenarios/engine/scenario/expectation.h"

#include <algorithm>
#include <charconv>
#include <map>

#include <fmt/core.h>

#include "hfisim/base/errors.h"
#include "hfisim/scenarios/engine/input/quantity.h"
#include "hfisim/scenarios/engine/input/table_reader.h"

namespace hfisim {
namespace {

void check_exists(const std::string& counter, const CounterCatalogue& catalogue) {
  std::uint32_t node = 0;
  const std::size_t digits = std::min(counter.find_first_of("0123456789."), counter.size());
  std::from_chars(counter.data() + digits, counter.data() + counter.size(), node);
  if (node >= catalogue.nodes) {
    throw InputError(fmt::format("expect.{}: the scenario has nodes 0 to {}", spell_key(counter),
                                 catalogue.nodes - 1));
  }
  std::vector<std::string> names;
  for (const NamedValue& nic : catalogue.nic) {
    names.push_back(fmt::format("node{}.nic.{}", node, nic.name));
  }
  for (const NamedValue& host : catalogue.host) {
    names.push_back(fmt::format("node{}.host.{}", node, host.name));
  }
  if (std::ranges::find(names, counter) != names.end()) return;
  if (counter.find(".nic.Port") != std::string::npos) {
    throw InputError(
        fmt::format("expect.{}: a real port's own counters are only reported, since "
                    "a scenario must also run on the model",
                    spell_key(counter)));
  }
  if (counter.find('.') == std::string::npos) names.insert(names.end(), {"time", "order"});

  // The right name under the wrong unit is nearer than its spelling suggests.
  const std::string ending = "." + counter.substr(counter.rfind('.') + 1);
  std::vector<std::string_view> candidates(names.begin(), names.end());
  const auto same_name = std::ranges::find_if(
      candidates, [&](std::string_view name) { return name.ends_with(ending); });
  if (same_name != candidates.end()) candidates = {*same_name};
  const char* among = catalogue.host.empty() ? " among the NICs', which are all that exec has" : "";
  throw UnknownKey(fmt::format("expect.{}: no such counter{}; {}", spell_key(counter), among,
                               suggest(counter, candidates)),
                   counter);
}

Expectation read_bounds(const std::string& counter, const Value& value) {
  Expectation expectation{.counter = counter};
  const std::string path = "expect." + counter;
  Settings keys;
  if (const Table* bounds = std::get_if<Table>(&value.data)) {
    keys.count("min", expectation.min, {});
    keys.count("max", expectation.max, {});
    read_table(*bounds, keys, path);
  } else {
    keys.count(counter, expectation.min, {});
    read_table({{counter, value}}, keys, "expect");
    expectation.max = expectation.min;
  }
  if (!expectation.min && !expectation.max) {
    throw InputError(fmt::format("{}: give a number, or min, max or both", path));
  }
  if (expectation.max && expectation.min > expectation.max) {
    throw InputError(fmt::format("{}: min is greater than max", path));
  }
  return expectation;
}

Expectation read_time(const Value& value) {
  const Table* bounds = std::get_if<Table>(&value.data);
  if (bounds == nullptr || bounds->empty()) {
    throw InputError("expect.time: give min, max or both, as in time = { max = \"1ms\" }");
  }
  Expectation expectation{.counter = "time", .kind = Expectation::Kind::kTime};
  Settings keys;
  keys.time("min", expectation.min, {});
  keys.time("max", expectation.max, {});
  read_table(*bounds, keys, "expect.time");
  if (expectation.max && expectation.min > expectation.max) {
    throw InputError("expect.time: min is greater than max");
  }
  return expectation;
}

Expectation read_order(const Value& value, std::uint32_t nodes) {
  const List* steps = std::get_if<List>(&value.data);
  if (steps == nullptr || steps->empty()) {
    throw InputError(
        "expect.order: give a list of events, as in order = [\"fault[0]\", \"node1.gap\"]");
  }
  Expectation expectation{.counter = "order", .kind = Expectation::Kind::kOrder};
  for (const Value& step : *steps) {
    const std::string path = fmt::format("expect.order[{}]", expectation.order.size());
    expectation.order.push_back(read_event_pattern(step, path, nodes));
  }
  return expectation;
}

/// Whether `value` holds further parts of counters' names, rather than one counter's bounds.
bool continues_the_name(const std::string& name, const Value& value) {
  const Table* table = std::get_if<Table>(&value.data);
  return table != nullptr && !table->empty() && std::ranges::count(name, '.') < 2 &&
         find(*table, "min") == nullptr && find(*table, "max") == nullptr;
}

void collect(const Table& table, const std::string& prefix, const CounterCatalogue& catalogue,
             std::vector<Expectation>& expectations) {
  for (const auto& [key, value] : table) {
    const std::string name = prefix + key;
    if (name == "time") {
      expectations.push_back(read_time(value));
    } else if (name == "order") {
      expectations.push_back(read_order(value, catalogue.nodes));
    } else if (continues_the_name(name, value)) {
      collect(std::get<Table>(value.data), name + ".", catalogue, expectations);
    } else {
      check_exists(name, catalogue);
      expectations.push_back(read_bounds(name, value));
    }
  }
}

std::string wanted(const Expectation& expectation) {
  const auto spelled = [&](std::optional<std::uint64_t> bound) {
    return expectation.kind == Expectation::Kind::kTime ? spell_quantity(*bound, Unit::kTime)
                                                        : std::to_string(*bound);
  };
  if (expectation.min == expectation.max) return spelled(expectation.min);
  if (!expectation.max) return "at least " + spelled(expectation.min);
  if (!expectation.min) return "at most " + spelled(expectation.max);
  return spelled(expectation.min) + " to " + spelled(expectation.max);
}

bool allows(const Expectation& expectation, std::uint64_t value) {
  return value >= expectation.min.value_or(value) && value <= expectation.max.value_or(value);
}

}  // namespace

std::vector<Expectation> read_expectations(const Table& table, const CounterCatalogue& counters) {
  std::vector<Expectation> expectations;
  collect(table, "", counters, expectations);
  std::map<std::string_view, int> mentions;
  for (const Expectation& expectation : expectations) {
    if (++mentions[expectation.counter] > 1) {
      throw InputError(fmt::format("expect.{}: it is given twice", expectation.counter));
    }
  }
  return expectations;
}

void check_expectations(const std::vector<Expectation>& expectations, const NamedValues& counters,
                        Duration time, const std::string& disorder) {
  if (expectations.empty()) return;
  std::map<std::string_view, std::uint64_t> values;
  for (const NamedValue& counter : counters) values[counter.name] = counter.value;

  std::vector<std::string> broken;
  for (const Expectation& expectation : expectations) {
    const auto found = values.find(expectation.counter);
    if (expectation.kind == Expectation::Kind::kOrder) {
      if (!disorder.empty()) broken.push_back(disorder);
    } else if (expectation.kind == Expectation::Kind::kTime) {
      if (allows(expectation, time.count())) continue;
      broken.push_back(fmt::format("the run took {}, but {} was expected", spell_roughly(time),
                                   wanted(expectation)));
    } else if (found == values.end()) {
      broken.push_back(fmt::format("{} does not exist on this backend", expectation.counter));
    } else if (!allows(expectation, found->second)) {
      broken.push_back(fmt::format("{} is {}, but {} was expected", expectation.counter,
                                   found->second, wanted(expectation)));
    }
  }
  if (!broken.empty()) throw CheckFailure("expect", join(broken, "\n"));
}

}  // namespace hfisim

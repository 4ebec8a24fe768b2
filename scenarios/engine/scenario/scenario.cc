#include "hfisim/scenarios/engine/scenario/scenario.h"

#include <algorithm>
#include <array>

#include <fmt/core.h>

#include "hfisim/base/errors.h"
#include "hfisim/scenarios/engine/input/table_reader.h"
#include "hfisim/scenarios/engine/scenario/limits.h"
#include "hfisim/scenarios/engine/scenario/nic_settings.h"
#include "hfisim/scenarios/engine/scenario/node_settings.h"
#include "hfisim/scenarios/engine/scenario/references.h"
#include "hfisim/scenarios/engine/scenario/schema.h"
#include "hfisim/scenarios/engine/scenario/topology.h"

namespace hfisim {
namespace {

constexpr std::array<std::string_view, 7> kTables{"nic",     "host",  "timing", "switch",
                                                  "traffic", "fault", "expect"};

/// Before any other key, since a later format may have keys that this one lacks.
void check_format(const Table& top) {
  std::uint32_t format = kScenarioFormat;
  Settings keys;
  keys.count("format", format, {});
  peek_table(top, keys, "");
  if (format > kScenarioFormat) {
    throw InputError(fmt::format("format = {}: this hfisim reads format {}; it needs a newer one",
                                 format, kScenarioFormat));
  }
}

NicKind read_nic_kind(const Table& top, Scenario& scenario) {
  if (const Value* section = find(top, "nic")) {
    Settings keys;
    declare_nic_kind(keys, scenario);
    peek_table(as_table(*section, "nic"), keys, "nic");
  }
  return scenario.stated_nic_kind.value_or(protocols()[scenario.protocol_index].default_nic);
}

/// Returns whether the scenario sets any of its keys.
template <class Declare>
bool read_section(const Table& top, std::string_view name, const Declare& declare_keys) {
  const Value* section = find(top, name);
  if (section == nullptr) return false;
  const Table& table = as_table(*section, name);
  Settings keys;
  declare_keys(keys);
  read_table(table, keys, name);
  return !table.empty();
}

template <class Read>
auto read_entries(const Table& top, std::string_view name, const Read& read_entry) {
  std::vector<std::invoke_result_t<Read, const Table&, std::string_view>> entries;
  const Value* section = find(top, name);
  if (section == nullptr) return entries;
  const List* list = std::get_if<List>(&section->data);
  if (list == nullptr) {
    throw InputError(fmt::format("{0}: expected a list of tables; write [[{0}]]", name));
  }
  for (const Value& item : *list) {
    const std::string path = fmt::format("{}[{}]", name, entries.size());
    entries.push_back(read_entry(as_table(item, path), path));
  }
  return entries;
}

std::uint32_t count_nodes(const Scenario& scenario, const std::vector<TrafficEntry>& traffic) {
  std::uint32_t named = 2;
  for (const TrafficEntry& entry : traffic) named = std::max({named, entry.src + 1, entry.dst + 1});
  return scenario.stated_nodes.value_or(named);
}

void check_fault(const Scenario& scenario, std::size_t index) {
  const FaultRule& rule = scenario.faults[index];
  check_nodes(rule, index, scenario.nodes);
  const Protocol& protocol = scenario.protocol();
  if (const ActionInfo& action = info_of(rule.action); !action.suits(protocol)) {
    throw InputError(fmt::format("fault[{}]: {} {}", index, protocol.name, action.refusal));
  }
}

void check_memory(const Scenario& scenario, const std::vector<Stream>& streams) {
  double nic_bytes = 0;
  for (NodeId node = 0; node < scenario.nodes; ++node)
    nic_bytes += static_cast<double>(nic_bytes_of(scenario, node));
  double bytes = nic_bytes;
  double entry_bytes = 0;
  double most_bytes = nic_bytes;
  const Stream* largest = nullptr;
  for (const Stream& stream : streams) {
    bytes += stream.buffer_bytes();
    entry_bytes = stream.buffer_bytes() + (stream.role == Role::kPong ? entry_bytes : 0);
    if (entry_bytes > most_bytes) {
      most_bytes = entry_bytes;
      largest = &stream;
    }
  }
  if (bytes <= limits::kMemoryBytes) return;

  const double most_gib = most_bytes / (1 << 30);
  const std::string remedy =
      largest == nullptr
          ? fmt::format("the NICs take {:.1f} GiB, so lower nodes or the buffers in [nic]",
                        most_gib)
          : fmt::format(
                "traffic[{}] takes {:.1f} GiB, so lower its count ({}), size or outstanding",
                largest->entry_index, most_gib, largest->entry.count);
  throw InputError(
      fmt::format("the scenario needs {:.1f} GiB of buffers, and the limit is {} GiB; {}",
                  bytes / (1 << 30), limits::kMemoryBytes >> 30, remedy));
}

/// `program_nodes` is given where programs bring their own stack and traffic.
Scenario read_all_tables(const Table& table, Traffic need,
                         std::optional<std::uint32_t> program_nodes) {
  check_format(table);
  Scenario scenario;
  Settings top_keys;
  declare_top_keys(top_keys, scenario);
  std::vector<std::string_view> tables(kTables.begin(), kTables.end());
  for (const std::string_view key : node_tables_in(table)) tables.push_back(key);
  read_table(table, top_keys, "", tables);
  const Protocol& protocol = scenario.protocol();

  scenario.stack = protocol.make_builder();
  choose_nic(scenario, read_nic_kind(table, scenario));
  read_section(table, "nic", [&](Settings& keys) { declare_nic_keys(keys, scenario); });
  note_stated_nic_keys(table, scenario);
  scenario.tunes_simulation |=
      read_section(table, "timing", [&](Settings& keys) { declare_timing_keys(keys, scenario); });
  scenario.tunes_simulation |=
      read_section(table, "switch", [&](Settings& keys) { declare_switch_keys(keys, scenario); });
  read_section(table, "host", [&](Settings& keys) {
    declare_host_keys(keys, scenario);
    scenario.stack->declare(keys);
  });
  const auto traffic =
      read_entries(table, "traffic", [&](const Table& entry, std::string_view path) {
        return read_traffic_entry(entry, path, protocol);
      });
  scenario.faults = read_entries(table, "fault", [&](const Table& entry, std::string_view path) {
    return read_fault_rule(entry, path, *protocol.decoder);
  });
  if (program_nodes) scenario.stated_nodes = program_nodes;
  if (traffic.empty() && need == Traffic::kRequired &&
      std::ranges::count(scenario.faults, Action::kInject, &FaultRule::action) == 0) {
    throw InputError("traffic is missing: without a [[traffic]] table, a run would test nothing");
  }

  scenario.nodes = count_nodes(scenario, traffic);
  for (std::size_t index = 0; index < traffic.size(); ++index)
    check_nodes(traffic[index], index, scenario.nodes);
  for (std::size_t index = 0; index < scenario.faults.size(); ++index) check_fault(scenario, index);
  validate_nics(scenario);
  scenario.stack->validate();
  read_special_nodes(table, scenario);
  refuse_idle_sdma_stalls(scenario);
  scenario.streams = plan_streams(traffic);
  if (need == Traffic::kOptional) expect_more_streams(scenario.streams);
  plan_topology(scenario);
  if (!program_nodes) check_memory(scenario, scenario.streams);
  if (const Value* expect = find(table, "expect")) {
    scenario.expectations = read_expectations(
        as_table(*expect, "expect"), {scenario.nodes, zero_nic_counters(scenario),
                                      program_nodes ? NamedValues{} : protocol.zero_counters()});
  }
  check_references(scenario);
  return scenario;
}

}  // namespace

void declare_top_keys(Settings& keys, Scenario& scenario) {
  std::vector<std::string_view> names;
  for (const Registration& stack : protocols()) names.push_back(stack.protocol->name);
  keys.count("format", scenario.format, "The version of the file format.")
      .one_of({kScenarioFormat});
  keys.text("description", scenario.description, "What the scenario shows, in one line.");
  keys.choice("protocol", scenario.protocol_index, std::move(names), "The host stack.");
  keys.count("nodes", scenario.stated_nodes, "How many nodes there are, numbered from 0.")
      .range(2, limits::kNodes)
      .defaults_to("as many as the traffic names");
  keys.count("seed", scenario.seed, "Decides every random choice.");
  keys.time("watchdog", scenario.watchdog,
            "How long the nodes may go on sending packets without getting any further.")
      .range(std::chrono::microseconds{1}, std::chrono::hours{1})
      .defaults_to("60s times `timer_scale`, at least 1s, and more for delays and `unreachable`");
}

void declare_host_keys(Settings& keys, Scenario& scenario) {
  keys.ratio("timer_scale", scenario.timer_scale, "Multiplies every protocol timeout.")
      .ratio_range(1e-5, 100);
}

Scenario read_scenario(const Table& table, Traffic traffic) {
  try {
    return read_all_tables(table, traffic, std::nullopt);
  } catch (const UnknownKey& unknown) {
    // The nearest name misleads when the key is right and its table, protocol or NIC is not.
    const std::string homes = homes_of_key(unknown.key());
    if (homes.empty()) throw;
    throw InputError(fmt::format("{}\n\"{}\" belongs {}", unknown.what(), unknown.key(), homes));
  }
}

void append_traffic(Scenario& scenario, const Table& entry) {
  const std::size_t index = scenario.streams.empty() ? 0 : scenario.streams.back().entry_index + 1;
  const TrafficEntry added =
      read_traffic_entry(entry, fmt::format("traffic[{}]", index), scenario.protocol());
  check_nodes(added, index, scenario.nodes);
  check_can_join(scenario, added, index);
  std::vector<Stream> all = scenario.streams;
  add_streams(all, added);
  check_memory(scenario, all);
  for (std::size_t id = scenario.streams.size(); id < all.size(); ++id) {
    join_nodes(scenario, scenario.streams.emplace_back(all[id]));
  }
}

void check_added_fault(const Scenario& scenario, std::size_t index) {
  check_fault(scenario, index);
  validate_nics(scenario);
  refuse_idle_sdma_stalls(scenario);
  const FaultRule& rule = scenario.faults[index];
  if (rule.action != Action::kRevoke || rule.communicator == 0) return;
  const auto members = scenario.communicators.find(rule.communicator);
  if (members == scenario.communicators.end() ||
      !std::ranges::binary_search(members->second, rule.node)) {
    throw InputError(fmt::format("fault[{}]: node {} is no member of communicator {}", index,
                                 rule.node, rule.communicator));
  }
}

Scenario read_scenario_for_programs(const Table& table, std::uint32_t nodes) {
  for (const std::string_view key : {"traffic", "host", "protocol", "nodes", "watchdog"}) {
    if (find(table, key) == nullptr) continue;
    throw InputError(fmt::format("{}: the programs that are run decide that; leave it out", key));
  }
  return read_all_tables(table, Traffic::kOptional, nodes);
}

}  // namespace hfisim

#include "hfisim/scenarios/engine/scenario/schema.h"

#include <algorithm>
#include <array>

#include <fmt/core.h>

#include "hfisim/scenarios/engine/input/quantity.h"
#include "hfisim/scenarios/engine/input/table_reader.h"
#include "hfisim/scenarios/engine/scenario/nic_settings.h"
#include "hfisim/scenarios/engine/scenario/scenario.h"

namespace hfisim {
namespace {

constexpr std::array kUnitNames{"count", "size", "time",   "clocks", "rate",
                                "ratio", "flag", "choice", "text"};

Value as_written(const SettingValue& value, const Setting& key) {
  if (key.unit == Unit::kRatio) return {std::get<double>(value)};
  if (key.unit == Unit::kText) return {std::get<std::string>(value)};
  const std::uint64_t number = std::get<std::uint64_t>(value);
  if (key.unit == Unit::kFlag) return {number != 0};
  if (key.unit == Unit::kChoice) return {std::string(key.choices.at(number))};
  const std::string spelled = spell_quantity(number, key.unit);
  if (spelled == std::to_string(number)) return {static_cast<std::int64_t>(number)};
  return {spelled};
}

KeySchema describe(const Setting& key) {
  KeySchema schema{.name = std::string(key.name),
                   .unit = kUnitNames.at(static_cast<std::size_t>(key.unit)),
                   .meaning = std::string(key.meaning),
                   .accepted = accepted_values(key),
                   .default_note = std::string(key.default_note),
                   .is_list = key.is_list,
                   .is_required = key.is_required,
                   .takes_any = key.takes_any};
  if (key.is_same_on_all_nodes) schema.meaning += " All nodes have the same.";
  List initial;
  for (const SettingValue& value : key.initial) initial.push_back(as_written(value, key));
  if (!initial.empty()) schema.initial = key.is_list ? Value{initial} : initial.front();
  return schema;
}

std::string place_of(const TableSchema& table) {
  if (table.kind == "top") return "above the first table";
  if (table.kind == "traffic" || table.kind == "fault") return fmt::format("in [[{}]]", table.kind);
  if (table.kind == "selection") return "in a wire fault for " + table.variant;
  if (table.kind == "operation") return fmt::format("with op = \"{}\"", table.variant);
  if (table.kind == "action") return fmt::format("with do = \"{}\"", table.variant);
  return fmt::format("in [{}]{}{}", table.kind, table.variant.empty() ? "" : " for ",
                     table.variant);
}

}  // namespace

std::vector<TableSchema> scenario_schema() {
  std::vector<TableSchema> tables;
  const auto add = [&tables](std::string_view kind, std::string_view variant,
                             const auto& declare_keys) -> TableSchema& {
    Settings keys;
    declare_keys(keys);
    TableSchema& table = tables.emplace_back(TableSchema{std::string(kind), std::string(variant)});
    for (const Setting& key : keys.all()) table.keys.push_back(describe(key));
    return table;
  };

  Scenario scenario;
  TrafficEntry entry;
  FaultRule rule;
  add("top", "", [&](Settings& keys) { declare_top_keys(keys, scenario); });
  add("traffic", "", [&](Settings& keys) { declare(keys, entry); });
  for (std::size_t index = 0; index < kOperations.size(); ++index) {
    entry.op = static_cast<Operation>(index);
    add("operation", kOperations[index].name, [&](Settings& keys) {
      declare_operation_keys(keys, entry);
    }).meaning = kOperations[index].meaning;
  }
  add("fault", "", [&](Settings& keys) { declare_common_keys(keys, rule); });
  for (const Registration& stack : protocols()) {
    const Protocol* protocol = stack.protocol;
    add("selection", protocol->name,
        [&](Settings& keys) { declare_selection_keys(keys, rule, *protocol->decoder); });
  }
  for (const ActionInfo& action : kActions) {
    rule.action = action.action;
    TableSchema& table =
        add("action", action.name, [&](Settings& keys) { declare_action_keys(keys, rule); });
    table.meaning = action.meaning;
    table.selects_packets = selects_packets(rule.action);
    table.needs_hfi = action.needs_hfi;
  }
  const auto add_for_each_nic = [&](std::string_view kind,
                                    void (*declare_keys)(Settings&, Scenario&)) {
    for (const auto& [nic, name] :
         {std::pair(NicKind::kHfi, "hfi"), std::pair(NicKind::kUsnic, "usnic")}) {
      choose_nic(scenario, nic);
      add(kind, name, [&](Settings& keys) { declare_keys(keys, scenario); });
    }
  };
  add("nic", "", [&](Settings& keys) { declare_nic_kind(keys, scenario); });
  add_for_each_nic("nic", declare_device_keys);
  add("host", "", [&](Settings& keys) { declare_host_keys(keys, scenario); });
  for (const Registration& stack : protocols()) {
    const Protocol* protocol = stack.protocol;
    const std::unique_ptr<StackBuilder> builder = protocol->make_builder();
    add("host", protocol->name, [&](Settings& keys) { builder->declare(keys); });
  }
  add("switch", "", [](Settings& /*keys*/) {});
  add_for_each_nic("switch", declare_switch_keys);
  add("timing", "", [](Settings& /*keys*/) {});
  add_for_each_nic("timing", declare_timing_keys);
  return tables;
}

std::string homes_of_key(std::string_view name) {
  std::vector<std::string> homes;
  for (const TableSchema& table : scenario_schema()) {
    if (std::ranges::find(table.keys, name, &KeySchema::name) != table.keys.end()) {
      homes.push_back(place_of(table));
    }
  }
  return join(homes, ", or ");
}

}  // namespace hfisim

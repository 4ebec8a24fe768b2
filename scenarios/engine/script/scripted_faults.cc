#include "hfisim/scenarios/engine/script/scripted_faults.h"

#include <algorithm>
#include <ranges>
#include <string>

#include <fmt/core.h>

#include "hfisim/base/errors.h"
#include "hfisim/scenarios/engine/scenario/references.h"

namespace hfisim {
namespace {

constexpr std::string_view kPath = "on_packet";
/// An answer like one of so many recent ones lengthens that rule's `nth`.
constexpr std::ptrdiff_t kRulesCompared = 16;

}  // namespace

ScriptedFaults::ScriptedFaults(Scenario& scenario, const Table& selection, Ask ask)
    : scenario_(scenario),
      decoder_(*scenario.protocol().decoder),
      selection_(read_selection(selection, "select", decoder_)),
      ask_(std::move(ask)) {
  check_references(scenario, selection_, "select");
}

bool ScriptedFaults::is_connection(const SeenPacket& seen) const {
  return seen.opcode && decoder_.opcodes()[*seen.opcode].is_connection;
}

// It counts each packet just as a rule that names its kind would.
bool ScriptedFaults::look(const SeenPacket& seen) {
  if (!seen.phase.has_traffic && !is_connection(seen)) return false;
  const auto [src, dst] = seen.route;
  const std::pair size(seen.extent.payload - seen.extent.header,
                       seen.extent.end - seen.extent.payload);
  if (seen.phase.has_traffic) ++records_[{src, dst, std::nullopt}].packets[size];
  if (seen.opcode) ++records_[{src, dst, seen.opcode}].packets[size];
  return selects(selection_, seen, decoder_);
}

FaultRule ScriptedFaults::read_answer(const Table& answer, const SeenPacket& seen) const {
  const auto refuse = [&](std::string_view cause) {
    throw InputError(fmt::format("{}, for {}: {}", kPath, decoder_.summary(seen.bytes), cause));
  };
  FaultRule rule = read_fault_rule(answer, kPath, decoder_);
  if (!selects_packets(rule.action)) {
    refuse(fmt::format("{} does not act on a packet; add it to a Bench", name_of(rule.action)));
  }
  const PacketSelection everything{.fields = decltype(everything.fields)(seen.fields.size())};
  if (rule.selection != everything || rule.trigger != Trigger{} || rule.armed_by) {
    refuse("the fault acts on this packet, so it takes no selector, trigger or armed_by");
  }
  if (!can_damage(rule, seen.extent)) refuse("the packet is too short for that damage");
  rule.selection.src = seen.route.src;
  rule.selection.dst = seen.route.dst;
  if (seen.opcode) rule.selection.opcodes = {*seen.opcode};
  return rule;
}

std::size_t ScriptedFaults::rule_for(const Table& answer, const SeenPacket& seen, Record& record,
                                     const std::vector<std::size_t>& firing) {
  FaultRule rule = read_answer(answer, seen);
  for (const std::size_t index :
       record.rules | std::views::reverse | std::views::take(kRulesCompared)) {
    FaultRule& earlier = scenario_.faults[index];
    Trigger trigger = std::exchange(earlier.trigger, {});
    const bool is_alike = earlier == rule;
    earlier.trigger = std::move(trigger);
    if (is_alike && std::ranges::count(firing, index) == 0) return index;
  }
  append_fault(scenario_, std::move(rule), kPath);
  answers_[scenario_.faults.size() - 1] = answer;
  return record.rules.emplace_back(scenario_.faults.size() - 1);
}

void ScriptedFaults::act(const SeenPacket& seen, std::vector<std::size_t>& firing) {
  Record& record = records_.at({seen.route.src, seen.route.dst, seen.opcode});
  for (const Table& answer : ask_(seen)) {
    const std::size_t index = rule_for(answer, seen, record, firing);
    FaultRule& rule = scenario_.faults[index];
    std::uint64_t nth = 0;
    for (const auto& [size, count] : record.packets) {
      if (can_damage(rule, {0, size.first, size.first + size.second})) nth += count;
    }
    rule.trigger.nth.push_back(nth);
    firing.push_back(index);
  }
}

std::map<std::size_t, Table> ScriptedFaults::tables() const {
  std::map<std::size_t, Table> tables = answers_;
  for (auto& [index, table] : tables) {
    const FaultRule& rule = scenario_.faults[index];
    table.push_back({"src", integer(*rule.selection.src)});
    table.push_back({"dst", integer(*rule.selection.dst)});
    for (const std::size_t opcode : rule.selection.opcodes) {
      table.push_back({"opcode", {std::string(decoder_.opcodes()[opcode].name)}});
    }
    List nth;
    for (const std::uint64_t one : rule.trigger.nth) nth.push_back(integer(one));
    table.push_back({"nth", nth.size() == 1 ? nth.front() : Value{nth}});
  }
  return tables;
}

}  // namespace hfisim

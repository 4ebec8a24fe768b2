#include "hfisim/scenarios/engine/exec/program_rules.h"

#include <algorithm>
#include <array>
#include <charconv>

#include <fmt/core.h>

#include "hfisim/base/errors.h"
#include "hfisim/scenarios/engine/input/quantity.h"

namespace hfisim::exec {
namespace {

constexpr std::string_view kNodePrefix = "node";

struct Refusal {
  std::string_view key;
  std::string_view reason;
};

constexpr std::array<Refusal, 6> kRefusals{{
    {"timing", "these runs follow host time"},
    {"switch", "these runs follow host time"},
    {"host", "the programs that are run decide that"},
    {"nodes_per_nic", "here every node has a NIC to itself"},
    {"shared_context", "here every node has a NIC to itself"},
    {"initial_pio_count", "programs count their PIO blocks from 0"},
}};

void refuse_keys(const Table& table, const std::string& path) {
  for (const auto& [key, value] : table) {
    if (const auto* found = std::ranges::find(kRefusals, key, &Refusal::key);
        found != kRefusals.end()) {
      throw InputError(fmt::format("{}{}: {}; leave it out", path, key, found->reason));
    }
    const Table* inner = std::get_if<Table>(&value.data);
    if (inner != nullptr && key != "expect") refuse_keys(*inner, path + key + ".");
  }
}

void refuse_host_fault(const FaultRule& rule, std::size_t index) {
  if (!acts_on_a_host(rule)) return;
  throw InputError(
      fmt::format("fault[{}]: {} acts on a host, and here the hosts are other programs", index,
                  rule.action == Action::kStall ? "a stall of the host" : name_of(rule.action)));
}

void spare_connections(PacketSelection& selection, std::span<const OpcodeInfo> opcodes) {
  if (!selection.opcodes.empty()) return;
  for (std::size_t opcode = 0; opcode < opcodes.size(); ++opcode) {
    if (!opcodes[opcode].is_connection) selection.opcodes.push_back(opcode);
  }
}

std::string never_appeared(NodeId node, std::size_t nodes) {
  if (nodes == 0) return fmt::format("node {} never appeared: nothing opened the device", node);
  return fmt::format("node {} never appeared: the last to open the device was node {}", node,
                     nodes - 1);
}

void check_rule(const FaultRule& rule, std::size_t index, const Attendance& attendance) {
  const std::vector<Stay>& nodes = attendance.nodes;
  const auto object = [&](const std::string& reason) {
    throw CheckFailure("fault",
                       fmt::format("fault[{}] ({}): {}", index, name_of(rule.action), reason));
  };
  const bool is_timed = !selects_packets(rule.action);
  const NodeId target = rule.action == Action::kInject ? *rule.selection.dst : rule.node;
  for (const std::optional<NodeId> node :
       {rule.selection.src, rule.selection.dst, is_timed ? std::optional(target) : std::nullopt}) {
    if (node && *node >= nodes.size()) object(never_appeared(*node, nodes.size()));
  }
  if (const std::string_view why = why_untested(attendance); !why.empty()) object(std::string(why));
  if (!is_timed) return;

  Duration begins = rule.at;
  if (rule.armed_by) {
    const auto armed = attendance.first_firings.find(*rule.armed_by);
    if (armed == attendance.first_firings.end()) return;  // the tally objects to that
    begins += armed->second;
  }
  if (begins + rule.duration < nodes[target].from || begins > nodes[target].until) {
    object(fmt::format("node {} did not have the device open at = {}", target,
                       spell_quantity(rule.at.count(), Unit::kTime)));
  }
}

}  // namespace

Scenario read_faults_file(const Table& table, std::uint32_t most_nodes) {
  refuse_keys(table, "");
  Scenario scenario = read_scenario_for_programs(table, most_nodes);
  if (scenario.nic_kind != NicKind::kHfi) {
    throw InputError("nic.kind: the programs are given an HFI; leave it out");
  }
  for (const Expectation& expectation : scenario.expectations) {
    if (expectation.kind == Expectation::Kind::kCounter) continue;
    throw InputError(
        fmt::format("expect.{}: `hfisim exec` can expect only nic counters", expectation.counter));
  }
  const std::span<const OpcodeInfo> opcodes = scenario.protocol().decoder->opcodes();
  for (std::size_t index = 0; FaultRule & rule : scenario.faults) {
    refuse_host_fault(rule, index++);
    if (selects_packets(rule.action)) spare_connections(rule.selection, opcodes);
    if (rule.action == Action::kHold) spare_connections(rule.release.selection, opcodes);
  }
  return scenario;
}

std::string_view why_untested(const Attendance& attendance) {
  if (attendance.nodes.empty()) return "nothing opened the device";
  return attendance.sent_packets ? "" : "the programs opened the device but sent no packet";
}

void check_nodes_took_part(const Scenario& scenario, const Attendance& attendance) {
  const std::vector<Stay>& nodes = attendance.nodes;
  for (std::size_t index = 0; index < scenario.faults.size(); ++index) {
    if (!scenario.faults[index].optional) check_rule(scenario.faults[index], index, attendance);
  }
  for (const Expectation& expectation : scenario.expectations) {
    const std::string& name = expectation.counter;
    if (!name.starts_with(kNodePrefix)) continue;
    NodeId node = 0;
    std::from_chars(name.data() + kNodePrefix.size(), name.data() + name.size(), node);
    if (node >= nodes.size()) {
      throw CheckFailure("expect", fmt::format("{}: {}", name, never_appeared(node, nodes.size())));
    }
  }
  for (const auto& [node, settings] : scenario.special_nodes) {
    if (node < nodes.size()) continue;
    throw CheckFailure("exec",
                       fmt::format("[node{}.nic]: {}", node, never_appeared(node, nodes.size())));
  }
}

}  // namespace hfisim::exec

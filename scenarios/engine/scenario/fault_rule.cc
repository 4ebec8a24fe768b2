#include "hfisim/scenarios/engine/scenario/fault_rule.h"

#include <algorithm>
#include <array>
#include <chrono>

#include <fmt/core.h>

#include "hfisim/base/errors.h"
#include "hfisim/base/layout/header.h"
#include "hfisim/host/common/communicators.h"
#include "hfisim/scenarios/engine/input/hex.h"
#include "hfisim/scenarios/engine/input/table_reader.h"
#include "hfisim/scenarios/engine/scenario/limits.h"

namespace hfisim {
namespace {

constexpr std::uint64_t kMost = Setting::kAny;

void declare_action(Settings& keys, FaultRule& rule) {
  std::vector<std::string_view> names;
  names.reserve(kActions.size());
  for (const ActionInfo& action : kActions) names.push_back(action.name);
  keys.choice("do", rule.action, std::move(names), "What the fault does.").required();
}

void declare_start(Settings& keys, FaultRule& rule) {
  keys.time("at", rule.at, "When it happens, counted from when all nodes are connected.");
}

void declare_node_and_start(Settings& keys, FaultRule& rule) {
  keys.count("node", rule.node, "The node.").range(0, limits::kLastNode).required();
  declare_start(keys, rule);
}

void declare_outage(Settings& keys, FaultRule& rule) {
  declare_node_and_start(keys, rule);
  keys.time("duration", rule.duration, "How long it lasts.")
      .range(std::chrono::nanoseconds{1}, std::chrono::hours{1})
      .required();
}

void check_consistent(const FaultRule& rule, std::string_view path) {
  const auto refuse = [path](std::string_view cause) {
    throw InputError(fmt::format("{}: {}", path, cause));
  };
  const Trigger& trigger = rule.trigger;
  if (int{!trigger.nth.empty()} + int{trigger.every.has_value()} +
          int{trigger.probability.has_value()} >
      1) {
    refuse("give only one of nth, every and probability");
  }
  if (rule.payload_offset && rule.header_offset) refuse("give offset or header_offset, not both");
  check_consistent(rule.selection, path);
}

Release read_release(const Table& rule, std::string_view rule_path, const PacketDecoder& decoder) {
  const std::string path = fmt::format("{}.release", rule_path);
  const Value* table = find(rule, "release");
  if (table == nullptr) {
    throw InputError(fmt::format(
        "{} is missing. It selects the packet to wait for, as in release = {{ opcode = \"ACK\" }}",
        path));
  }
  Release release;
  const std::vector<std::string>& fields = field_names(decoder);
  std::vector<std::size_t> same;
  Settings keys;
  declare(keys, release.selection, decoder);
  keys.count("nth", release.nth, {}).range(1, kMost);
  keys.choice("same", same, {fields.begin(), fields.end()}, {});
  read_table(as_table(*table, path), keys, path);
  check_consistent(release.selection, path);
  for (const std::size_t field : same) release.same.push_back(fields[field]);
  return release;
}

std::vector<std::uint8_t> read_injected(const FaultRule& rule, std::string_view path) {
  try {
    std::vector<std::uint8_t> bytes = parse_hex(rule.hex);
    if (bytes.size() > limits::kInjectedBytes) {
      throw InputError(fmt::format("a packet has at most {} bytes", limits::kInjectedBytes));
    }
    return bytes;
  } catch (const InputError& cause) {
    throw InputError(fmt::format("{}.hex: {}", path, cause.what()));
  }
}

}  // namespace

void declare_common_keys(Settings& keys, FaultRule& rule) {
  declare_action(keys, rule);
  keys.flag("optional", rule.optional, "The run may pass even if this fault never fires.");
  keys.count("armed_by", rule.armed_by,
             "An earlier fault, counted from 0. This one does nothing until that one has fired, "
             "and its `at` counts from then. `after` and `until` still count from the start.");
}

void declare_selection_keys(Settings& keys, FaultRule& rule, const PacketDecoder& decoder) {
  declare(keys, rule.selection, decoder);
  keys.count("nth", rule.trigger.nth, "Fires on these of the selected packets, counted from 1.")
      .range(1, kMost);
  keys.count("every", rule.trigger.every, "Fires on every Nth selected packet.").range(1, kMost);
  keys.ratio("probability", rule.trigger.probability,
             "Fires on each selected packet with this probability.");
}

void declare_action_keys(Settings& keys, FaultRule& rule) {
  switch (rule.action) {
    case Action::kDrop:
    case Action::kMark:
      break;
    case Action::kDelay:
      keys.time("by", rule.by, "How long the packet is held.")
          .range(std::chrono::nanoseconds{1}, std::chrono::hours{1})
          .required();
      break;
    case Action::kDuplicate:
      keys.time("by", rule.by, "How long after the packet its copy follows.");
      break;
    case Action::kHold:
      keys.time("by", rule.by, "How long after the packet that releases it the held one follows.");
      break;
    case Action::kCorrupt:
      keys.bytes("offset", rule.payload_offset, "The byte's place in the payload.")
          .range(0, kMaxMtuBytes - 1)
          .defaults_to("a seeded choice; in the header if there is no payload");
      keys.bytes("header_offset", rule.header_offset, "The byte's place in the header.")
          .range(0, kHeaderBytes - 1);
      keys.count("xor", rule.flipped_bits, "The bits of that byte that are flipped.")
          .range(1, UINT8_MAX)
          .defaults_to("a seeded choice");
      keys.flag("undetected", rule.undetected, "Also repairs the CRCs, so that no NIC notices.");
      break;
    case Action::kTruncate:
      keys.bytes("to", rule.kept_bytes,
                 "The payload bytes that are kept. A packet with no more is not selected.")
          .range(0, kMaxMtuBytes - 1)
          .required();
      break;
    case Action::kFlag:
      keys.choice("rhf", rule.errors, {"ICRC", "ECC", "LEN", "DC", "DCUN", "KHDRLEN"},
                  "The errors. ICRC, ECC, DC and DCUN also change a byte of any payload. LEN takes "
                  "a dword off the payload, or adds one if there is none, and KHDRLEN cuts the "
                  "packet to 52 bytes.")
          .required();
      break;
    case Action::kStall:
      declare_outage(keys, rule);
      keys.choice("unit", rule.unit, {"host", "pio", "sdma", "receive"},
                  "What stops. A stalled host neither polls, posts nor runs timers; its NIC goes "
                  "on. On a usNIC with no software HFI, `sdma` is the work queue.")
          .required();
      break;
    case Action::kLinkDown:
      declare_outage(keys, rule);
      break;
    case Action::kReset:
    case Action::kRestart:
      declare_node_and_start(keys, rule);
      break;
    case Action::kRevoke:
      declare_node_and_start(keys, rule);
      keys.count("communicator", rule.communicator, "The communicator.")
          .range(0, kLastCommunicator);
      break;
    case Action::kInject:
      keys.count("dst", rule.selection.dst, "The node that it is sent to.")
          .range(0, limits::kLastNode)
          .required();
      keys.text("hex", rule.hex, "The header and payload, as hexadecimal bytes.").required();
      keys.count("src", rule.selection.src, "The node that it seems to come from.")
          .range(0, limits::kLastNode)
          .defaults_to("the first peer of `dst`");
      declare_start(keys, rule);
      keys.flag(
          "raw", rule.raw,
          "Takes `hex` as the whole packet on the wire, ending in its ICRC or FCS. Otherwise it "
          "is the protocol's packet, and any framing, CRCs, addresses, job key and connection "
          "index are filled in.");
      break;
  }
}

FaultRule read_fault_rule(const Table& table, std::string_view path, const PacketDecoder& decoder) {
  FaultRule rule;
  Settings action_key;
  declare_action(action_key, rule);
  peek_table(table, action_key, path);

  Settings keys;
  declare_common_keys(keys, rule);
  if (selects_packets(rule.action)) declare_selection_keys(keys, rule, decoder);
  declare_action_keys(keys, rule);
  constexpr std::array<std::string_view, 1> kHoldsTables{"release"};
  const bool holds = rule.action == Action::kHold;
  read_table(table, keys, path, holds ? Names(kHoldsTables) : Names());
  check_consistent(rule, path);
  if (holds) rule.release = read_release(table, path, decoder);

  std::vector<std::uint64_t>& nth = rule.trigger.nth;
  std::ranges::sort(nth);
  nth.erase(std::ranges::unique(nth).begin(), nth.end());
  if (rule.action == Action::kInject) rule.injected = read_injected(rule, path);
  return rule;
}

}  // namespace hfisim

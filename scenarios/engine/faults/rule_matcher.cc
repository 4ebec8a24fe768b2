#include "hfisim/scenarios/engine/faults/rule_matcher.h"

#include <algorithm>

namespace hfisim {

RuleMatcher::RuleMatcher(const std::vector<FaultRule>& rules, const PacketDecoder& decoder,
                         std::uint64_t seed)
    : rules_(rules), decoder_(decoder) {
  for (std::size_t index = 0; index < rules.size(); ++index) {
    const PacketSelection& selection = rules[index].selection;
    states_.push_back({RandomStream(seed, "fault trigger", index),
                       std::ranges::any_of(selection.opcodes, [&](std::size_t opcode) {
                         return decoder.opcodes()[opcode].is_connection;
                       })});
    if (selects_packets(rules[index].action)) wire_rules_.push_back(index);
    counts_attempts_ |= selection.attempt.has_value();
  }
}

void RuleMatcher::start(Instant now) {
  origin_ = now;
  running_ = true;
}

void RuleMatcher::stop() { running_ = false; }

std::optional<std::uint64_t> RuleMatcher::count_attempt(ConstBytes packet, Route route) {
  const std::optional<std::uint64_t> identity =
      counts_attempts_ ? decoder_.identity(packet) : std::nullopt;
  if (!identity) return std::nullopt;
  return ++attempts_[{route.src, route.dst, *identity}];
}

bool RuleMatcher::selects(const PacketSelection& selection, const Seen& seen) const {
  if ((selection.src && selection.src != seen.route.src) ||
      (selection.dst && selection.dst != seen.route.dst) ||
      (selection.attempt && selection.attempt != seen.attempt) ||
      (selection.after && seen.elapsed < selection.after) ||
      (selection.until && seen.elapsed >= selection.until)) {
    return false;
  }
  const auto& opcodes = selection.opcodes;
  if (!opcodes.empty() && std::find(opcodes.begin(), opcodes.end(), seen.opcode) == opcodes.end()) {
    return false;
  }
  for (std::size_t index = 0; index < selection.fields.size(); ++index) {
    const std::optional<std::uint64_t>& wanted = selection.fields[index];
    if (wanted && wanted != decoder_.select(index, seen.packet)) return false;
  }
  return true;
}

bool RuleMatcher::fires(const Trigger& trigger, State& state) {
  ++state.selected;
  if (trigger.every) return state.selected % *trigger.every == 0;
  if (trigger.probability) return state.random.chance(*trigger.probability);
  return trigger.nth.empty() || std::ranges::binary_search(trigger.nth, state.selected);
}

std::span<const std::size_t> RuleMatcher::match(ConstBytes wire, Extent extent, Route route,
                                                Instant now) {
  firing_.clear();
  const ConstBytes packet = wire.subspan(extent.header, extent.end - extent.header);
  const Seen seen{packet, route, decoder_.opcode(packet), count_attempt(packet, route),
                  origin_ ? std::optional(now - *origin_) : std::nullopt};
  for (const std::size_t index : wire_rules_) {
    const FaultRule& rule = rules_[index];
    State& state = states_[index];
    if ((running_ || state.names_connection) && selects(rule.selection, seen) &&
        can_damage(rule, extent) && fires(rule.trigger, state)) {
      firing_.push_back(index);
    }
  }
  return firing_;
}

}  // namespace hfisim

#include "hfisim/scenarios/engine/faults/held_packets.h"

#include <algorithm>
#include <utility>

#include <fmt/core.h>

#include "hfisim/scenarios/engine/input/names.h"

namespace hfisim {
namespace {

constexpr std::size_t kMostListed = 10;

}  // namespace

HeldPackets::Values HeldPackets::compared_fields(std::size_t rule, ConstBytes packet) const {
  Values values;
  for (const std::string& name : rules_[rule].release.same) {
    values.push_back(field_of(packet, name, decoder_));
  }
  return values;
}

std::vector<DelayedPacket>& HeldPackets::hold(const SeenPacket& seen,
                                              std::span<const std::size_t> firing, Freed named) {
  const auto held = held_.insert(held_.end(), Held{std::move(named)});
  for (const std::size_t rule : firing) {
    if (rules_[rule].action != Action::kHold) continue;
    waits_[rule].push_back({held, compared_fields(rule, seen.bytes)});
    ++held->waits;
  }
  return held->contents.packets;
}

std::vector<HeldPackets::Freed> HeldPackets::free_by(const SeenPacket& later) {
  std::vector<Freed> freed;
  for (auto& [rule, waits] : waits_) {
    const Release& release = rules_[rule].release;
    if (!selects(release.selection, later, decoder_)) continue;
    const Values values = compared_fields(rule, later.bytes);
    if (std::ranges::any_of(values, [](const auto& value) { return !value; })) continue;
    for (auto wait = waits.begin(); wait != waits.end();) {
      if (wait->same != values || ++wait->selected < release.nth) {
        ++wait;
        continue;
      }
      if (--wait->held->waits == 0) {
        freed.emplace_back(std::move(wait->held->contents)).rule = rule;
        held_.erase(wait->held);
      }
      wait = waits.erase(wait);
    }
  }
  std::erase_if(waits_, [](const auto& of_rule) { return of_rule.second.empty(); });
  return freed;
}

std::size_t HeldPackets::size() const {
  std::size_t packets = 0;
  for (const Held& held : held_) packets += held.contents.packets.size();
  return packets;
}

std::string HeldPackets::describe() const {
  std::vector<std::string> lines;
  for (const auto& [rule, waits] : waits_) {
    if (lines.size() == kMostListed) break;
    const Wait& first = waits.front();
    const Release& release = rules_[rule].release;
    std::string why = first.selected == 0
                          ? "release selected no later packet"
                          : fmt::format("release selected only {} of nth = {} later packets",
                                        first.selected, release.nth);
    for (std::size_t field = 0; field < first.same.size(); ++field) {
      if (!first.same[field]) why = "it has no field " + release.same[field];
    }
    lines.push_back(fmt::format(
        "fault[{}] (hold) never released {}{}: {} (packet {})", rule, first.held->contents.summary,
        waits.size() > 1 ? fmt::format(" and {} more", waits.size() - 1) : "", why,
        first.held->contents.id));
  }
  return join(lines, "\n");
}

}  // namespace hfisim

#include "hfisim/scenarios/engine/faults/rule_matcher.h"

#include <algorithm>
#include <array>
#include <bit>

namespace hfisim {
namespace {

/// The values that a selection names, or that a packet has.
struct KeyValues {
  std::array<std::optional<std::uint64_t>, 5> common;
  std::span<const std::optional<std::uint64_t>> fields;

  [[nodiscard]] std::size_t size() const { return common.size() + fields.size(); }
  const std::optional<std::uint64_t>& operator[](std::size_t key) const {
    return key < common.size() ? common[key] : fields[key - common.size()];
  }
};

KeyValues values_of(const PacketSelection& selection, std::optional<std::size_t> opcode) {
  return {{selection.src, selection.dst, opcode, selection.attempt, selection.entry},
          selection.fields};
}

KeyValues values_of(const SeenPacket& seen) {
  return {{seen.route.src, seen.route.dst, seen.opcode, seen.attempt, seen.entry}, seen.fields};
}

std::uint64_t shape_of(const KeyValues& values) {
  std::uint64_t shape = 0;
  for (std::size_t key = 0; key < values.size(); ++key) {
    if (values[key]) shape |= std::uint64_t{1} << key;
  }
  return shape;
}

std::uint64_t hash_of(const KeyValues& values, std::uint64_t shape) {
  std::uint64_t hash = mix_bits(shape);
  for (; shape != 0; shape &= shape - 1) {
    hash = mix_bits(hash + values[std::countr_zero(shape)].value_or(Setting::kAny));
  }
  return hash;
}

bool select_alike(const FaultRule& a, const FaultRule& b) {
  return a.selection == b.selection && a.armed_by == b.armed_by && can_damage_alike(a, b);
}

}  // namespace

std::size_t RuleMatcher::group_for(std::size_t rule) {
  const PacketSelection& selection = rules_[rule].selection;
  std::vector<std::optional<std::size_t>> opcodes(selection.opcodes.begin(),
                                                  selection.opcodes.end());
  if (opcodes.empty()) opcodes.emplace_back();
  for (const std::optional<std::size_t>& opcode : opcodes) {
    const KeyValues values = values_of(selection, opcode);
    const Shape shape = shape_of(values);
    if (std::ranges::count(shapes_, shape) == 0) shapes_.push_back(shape);
    std::vector<std::size_t>& bucket = index_[hash_of(values, shape)];
    if (!bucket.empty() && bucket.back() == groups_.size()) continue;  // an opcode listed twice
    for (const std::size_t group : bucket) {
      if (groups_[group].selected == 0 &&
          select_alike(rules_[groups_[group].first_rule], rules_[rule])) {
        return group;
      }
    }
    bucket.push_back(groups_.size());
  }
  groups_.push_back({.first_rule = rule});
  return groups_.size() - 1;
}

void RuleMatcher::add(std::size_t rule) {
  group_of_rule_.resize(rules_.size());
  group_of_rule_[rule] = group_for(rule);
  Group& group = groups_[*group_of_rule_[rule]];
  const std::vector<std::uint64_t>& nths = rules_[rule].trigger.nth;
  for (const std::uint64_t nth : nths) group.awaited.emplace(nth, rule);
  if (nths.empty()) group.others.emplace_back(rule, RandomStream(seed_, "fault trigger", rule));
}

std::uint64_t RuleMatcher::selected(std::size_t rule) const {
  if (rule >= group_of_rule_.size() || !group_of_rule_[rule]) return 0;
  return groups_[*group_of_rule_[rule]].selected;
}

void RuleMatcher::count(Group& group, std::vector<std::size_t>& firing) {
  ++group.selected;
  while (!group.awaited.empty() && group.awaited.top().first == group.selected) {
    firing.push_back(group.awaited.top().second);
    group.awaited.pop();
  }
  for (auto& [rule, random] : group.others) {
    const Trigger& trigger = rules_[rule].trigger;
    if (trigger.probability ? random.chance(*trigger.probability)
                            : group.selected % trigger.every.value_or(1) == 0) {
      firing.push_back(rule);
    }
  }
}

void RuleMatcher::match(const SeenPacket& seen, std::span<const std::uint64_t> fired,
                        std::vector<std::size_t>& firing) {
  const KeyValues values = values_of(seen);
  for (const Shape shape : shapes_) {
    const auto bucket = index_.find(hash_of(values, shape));
    if (bucket == index_.end()) continue;
    for (const std::size_t group : bucket->second) {
      const FaultRule& rule = rules_[groups_[group].first_rule];
      if ((!rule.armed_by || fired[*rule.armed_by] > 0) &&
          selects(rule.selection, seen, decoder_) && can_damage(rule, seen.extent)) {
        count(groups_[group], firing);
      }
    }
  }
}

}  // namespace hfisim

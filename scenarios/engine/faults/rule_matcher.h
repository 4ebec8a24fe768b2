// Decides which rules fire on a packet. Every rule sees the packet as its sender made it, and
// counts and draws for itself, so no rule changes when another fires, unless that one arms it.
//
// Rules that select the same packets share one count, and such groups are found by hashing. A
// packet therefore costs nothing for the rules that do not select it or that await another `nth`.
#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <queue>
#include <span>
#include <unordered_map>
#include <utility>
#include <vector>

#include "hfisim/base/random.h"
#include "hfisim/scenarios/engine/faults/packet_reader.h"

namespace hfisim {

class RuleMatcher {
 public:
  RuleMatcher(const std::vector<FaultRule>& rules, const PacketDecoder& decoder, std::uint64_t seed)
      : rules_(rules), decoder_(decoder), seed_(seed) {}

  /// The rule counts from the next packet on.
  void add(std::size_t rule);
  [[nodiscard]] bool has_rules() const { return !groups_.empty(); }

  /// Appends the rules that fire, in no order. `fired` says how often each has so far.
  void match(const SeenPacket& seen, std::span<const std::uint64_t> fired,
             std::vector<std::size_t>& firing);
  /// How many packets a rule has selected.
  [[nodiscard]] std::uint64_t selected(std::size_t rule) const;

 private:
  /// A bit for each key in which a selection names one value.
  using Shape = std::uint64_t;
  using NthOfRule = std::pair<std::uint64_t, std::size_t>;

  struct Group {
    std::size_t first_rule = 0;
    std::uint64_t selected = 0;
    std::priority_queue<NthOfRule, std::vector<NthOfRule>, std::greater<>> awaited;
    /// The rules that have no `nth`, and must be asked each time.
    std::vector<std::pair<std::size_t, RandomStream>> others;
  };

  [[nodiscard]] std::size_t group_for(std::size_t rule);
  void count(Group& group, std::vector<std::size_t>& firing);

  const std::vector<FaultRule>& rules_;
  const PacketDecoder& decoder_;
  std::uint64_t seed_;
  std::vector<Group> groups_;
  std::vector<std::optional<std::size_t>> group_of_rule_;
  std::vector<Shape> shapes_;
  /// Groups, by the hash of their shape and its values.
  std::unordered_map<std::uint64_t, std::vector<std::size_t>> index_;
};

}  // namespace hfisim

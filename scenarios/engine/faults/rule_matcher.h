// Decides which rules fire on a packet. Every rule sees the packet as its sender made it, and
// counts and draws for itself, so no rule changes when another fires.
#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <span>
#include <tuple>
#include <vector>

#include "hfisim/base/random.h"
#include "hfisim/scenarios/engine/faults/damage.h"

namespace hfisim {

class RuleMatcher {
 public:
  RuleMatcher(const std::vector<FaultRule>& rules, const PacketDecoder& decoder,
              std::uint64_t seed);

  /// Before start() and after stop(), only rules that name a connection opcode act.
  void start(Instant now);
  void stop();

  /// The rules that fire, in file order. Valid until the next call.
  [[nodiscard]] std::span<const std::size_t> match(ConstBytes wire, Extent extent, Route route,
                                                   Instant now);
  [[nodiscard]] bool has_wire_rules() const { return !wire_rules_.empty(); }
  /// How many packets a rule has selected.
  [[nodiscard]] std::uint64_t selected(std::size_t rule) const { return states_[rule].selected; }

 private:
  struct State {
    RandomStream random;
    bool names_connection = false;
    std::uint64_t selected = 0;
  };
  struct Seen {
    ConstBytes packet;
    Route route;
    std::optional<std::size_t> opcode;
    std::optional<std::uint64_t> attempt;
    std::optional<Duration> elapsed;  ///< nothing before the start
  };

  [[nodiscard]] bool selects(const PacketSelection& selection, const Seen& seen) const;
  [[nodiscard]] static bool fires(const Trigger& trigger, State& state);
  std::optional<std::uint64_t> count_attempt(ConstBytes packet, Route route);

  const std::vector<FaultRule>& rules_;
  const PacketDecoder& decoder_;
  std::vector<State> states_;
  std::vector<std::size_t> wire_rules_;
  std::vector<std::size_t> firing_;
  std::optional<Instant> origin_;
  bool running_ = false;
  bool counts_attempts_ = false;
  std::map<std::tuple<NodeId, NodeId, std::uint64_t>, std::uint64_t> attempts_;
};

}  // namespace hfisim

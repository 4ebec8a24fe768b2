// Applies a scenario's fault rules, on any backend, and knows afterwards which of them fired.
#pragma once

#include <algorithm>
#include <cstdint>
#include <map>
#include <memory>
#include <vector>

#include "hfisim/base/packet.h"
#include "hfisim/scenarios/engine/faults/fault_reach.h"
#include "hfisim/scenarios/engine/faults/fault_site.h"
#include "hfisim/scenarios/engine/faults/fault_tally.h"
#include "hfisim/scenarios/engine/faults/held_packets.h"
#include "hfisim/scenarios/engine/faults/rule_matcher.h"
#include "hfisim/scenarios/engine/faults/script.h"

namespace hfisim {

class FaultInjector {
 public:
  FaultInjector(const Scenario& scenario, const Framing& framing, PacketPool& packets,
                FaultSite& site, FaultObserver& observer, Script* script);

  /// All nodes are connected: times count from here.
  void start(Instant now);
  /// A stall or outage that has not begun never will, and so has not fired.
  void cancel_outages();
  /// The traffic is over. Outages end, and only rules that name a connection opcode go on.
  void stop();

  /// Takes on the rule that has just been appended to the scenario. Its times count from the start.
  void on_rule_added();

  /// Returns the packet to carry on, or null.
  [[nodiscard]] PacketPtr on_wire(PacketPtr packet, Route route, Extent extent, Instant now);
  void on_alarm(Instant now);

  /// A delayed packet, a copy or an injected packet is still to come.
  [[nodiscard]] bool has_packets_to_come() const { return packets_to_come_ > 0; }
  /// Those that wait for a later packet, which may never come.
  [[nodiscard]] const HeldPackets& held() const { return held_; }
  [[nodiscard]] bool outage_under_way() const { return outages_ > 0; }
  [[nodiscard]] FaultTally tally(std::size_t rule) const {
    return {std::max(matcher_.selected(rule), fired_[rule]), fired_[rule]};
  }
  [[nodiscard]] const FaultReach& reach(std::size_t rule) const { return reach_[rule]; }

 private:
  /// kFollow releases a packet whose hold has just ended, ahead of any that is sent later.
  enum class Step { kRelease, kFollow, kInject, kBeginOutage, kEndOutage, kStrike };
  struct Appointment {
    Step step = Step::kRelease;
    std::size_t rule = 0;
    PacketPtr packet;
  };

  void make_room_for_rules();
  void take_on(std::size_t index);
  void schedule(std::size_t index, Instant from);
  void count_firing(std::size_t index, Instant now, bool is_overridden = false);
  [[nodiscard]] bool fires(Action action) const;
  void tell_wire_faults(const SeenPacket& seen, const Provenance& packet, Instant now);
  [[nodiscard]] PacketPtr apply_rules(PacketPtr packet, Route route, Extent extent, Instant now);
  [[nodiscard]] PacketPtr act_on(PacketPtr packet, const SeenPacket& seen, Instant now);
  void release(PacketPtr packet);
  /// Carries out a timed rule: on a NIC through FaultTargets, or on a host through its application.
  void strike(std::size_t index);
  void release_at(Instant when, Appointment appointment);
  void carry_out(Appointment appointment, Instant now);
  void inject(std::size_t index);
  void set_outage(const FaultRule& rule, bool begins);
  void set_alarm();

  const std::vector<FaultRule>& rules_;
  const PacketDecoder& decoder_;
  const Framing& framing_;
  PacketPool& packets_;
  FaultSite& site_;
  FaultObserver& observer_;
  Script* script_;
  PacketReader reader_;
  std::unique_ptr<PacketNarrator> narrator_;
  RuleMatcher matcher_;
  HeldPackets held_;
  std::vector<std::size_t> firing_;  ///< on the present packet, in file order
  /// The rules with an `at`, by the rule that has yet to arm them.
  std::multimap<std::size_t, std::size_t> unarmed_;
  std::optional<Instant> origin_;
  bool running_ = false;
  std::uint64_t seed_;
  std::vector<RandomStream> damage_random_;
  std::vector<std::uint64_t> fired_;
  std::vector<FaultReach> reach_;
  std::multimap<Instant, Appointment> agenda_;
  std::uint64_t packets_to_come_ = 0;
  std::uint64_t outages_ = 0;
};

}  // namespace hfisim

// Applies a scenario's fault rules, on any backend, and knows afterwards which of them fired.
#pragma once

#include <algorithm>
#include <cstdint>
#include <map>
#include <memory>
#include <string>
#include <vector>

#include "hfisim/base/packet.h"
#include "hfisim/scenarios/engine/faults/fault_tally.h"
#include "hfisim/scenarios/engine/faults/held_packets.h"
#include "hfisim/scenarios/engine/faults/rule_matcher.h"
#include "hfisim/scenarios/engine/faults/script.h"

namespace hfisim {

/// What faults do to a backend, beyond the packets that they are shown.
class FaultTargets {
 public:
  virtual ~FaultTargets() = default;
  /// Stalls and outages may overlap, and each start has its end.
  virtual void set_stalled(NodeId node, StallUnit unit, bool stalled) = 0;
  virtual void set_link_down(NodeId node, bool down) = 0;
  /// Halts the node's PIO send context, which its host must then reset.
  virtual void halt_send_context(NodeId node) = 0;
  /// Puts a held packet or a copy back on the wire, behind the tap.
  virtual void release(PacketPtr packet) = 0;
  /// Delivers a packet to the NIC of `route.dst`, whatever its bytes say.
  virtual void deliver(PacketPtr packet, Route route) = 0;
};

/// What faults need of the run that they are part of.
class FaultSite {
 public:
  virtual ~FaultSite() = default;
  [[nodiscard]] virtual Instant now() const = 0;
  [[nodiscard]] virtual FaultTargets& targets() = 0;
  /// Asks for FaultInjector::on_alarm(), in place of any earlier request.
  virtual void set_alarm(Deadline when) = 0;
  /// False for a node of another process, which applies that node's faults itself.
  [[nodiscard]] virtual bool runs_here(NodeId node) const = 0;
  /// Addresses a hand-made packet as `route.src` would.
  virtual void address_packet(Route route, Bytes packet) = 0;
  /// Has a node's application carry out a revoke or a restart.
  virtual void ask_application(const FaultRule& rule) = 0;
};

class FaultObserver {
 public:
  virtual ~FaultObserver() = default;
  /// A rule has fired on a node. `deed` follows the rule's name: "halts node 1's send context".
  virtual void tell_fault(std::size_t rule, std::string deed) = 0;
  /// The same for the packet that on_wire() is looking at.
  virtual void tell_hit(std::size_t rule, std::string deed, const Provenance& packet) = 0;
  /// The same for the end of a hold, which is no firing.
  virtual void tell_release(std::size_t rule, std::string deed, std::uint64_t packet) = 0;
  /// The same for a packet that the rule has made. It is given its id here, and then goes on.
  virtual void tell_injection(std::size_t rule, std::string deed, Packet& packet) = 0;

  /// on_wire() keeps this packet for later.
  virtual void on_kept(const Packet& packet) = 0;
  /// A kept packet, or a copy, goes on.
  virtual void on_released(const Packet& packet) = 0;
  /// Something other than a packet has changed the node's context, so its packets may break the
  /// rules.
  virtual void excuse(NodeId node) = 0;
};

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
  [[nodiscard]] bool holds_packets() const { return packets_to_come_ > 0; }
  /// Those that wait for a later packet, which may never come.
  [[nodiscard]] const HeldPackets& held() const { return held_; }
  [[nodiscard]] bool outage_under_way() const { return outages_ > 0; }
  [[nodiscard]] FaultTally tally(std::size_t rule) const {
    return {std::max(matcher_.selected(rule), fired_[rule]), fired_[rule]};
  }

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
  void count_firing(std::size_t index, Instant now);
  void tell_wire_faults(const SeenPacket& seen, const Provenance& packet, Instant now);
  [[nodiscard]] PacketPtr apply_rules(PacketPtr packet, Route route, Extent extent, Instant now);
  [[nodiscard]] PacketPtr act_on(PacketPtr packet, const SeenPacket& seen, Instant now);
  void release(PacketPtr packet);
  void strike(std::size_t index);
  void hold(PacketPtr packet, Instant until);
  void keep(Appointment appointment, Instant now);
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
  std::multimap<Instant, Appointment> agenda_;
  std::uint64_t packets_to_come_ = 0;
  std::uint64_t outages_ = 0;
};

}  // namespace hfisim

// The nodes of this process, on real ports, in wall time. One thread takes turns between the NICs
// and the hosts, so a NIC goes on while its host is stalled.
#pragma once

#include <chrono>
#include <cstdint>
#include <map>
#include <memory>
#include <vector>

#include "hfisim/scenarios/engine/bench/run_options.h"
#include "hfisim/scenarios/engine/devices/pumped_devices.h"
#include "hfisim/scenarios/engine/run/run.h"

namespace hfisim {

class RealNodes final : public Bench, private WireTap {
 public:
  RealNodes(const Scenario& scenario, const RunOptions& options);

  [[nodiscard]] Run& run() { return run_; }
  /// Of this process's NICs, in order.
  [[nodiscard]] std::vector<DatagramAddress> port_addresses() const;

  /// Gives every NIC and every host that has work one turn. False if none had any.
  bool take_turn();
  /// Until there may be work, and no longer than `limit`.
  void sleep(Instant limit);
  /// Keeps the hosts from their turns, while the NICs go on.
  void hold_hosts(bool held) { hosts_held_ = held; }

  /// No packet is under way, and each host has seen all that reached it.
  [[nodiscard]] bool at_rest() const;
  /// When a host, a NIC or a fault next needs a turn.
  [[nodiscard]] Deadline deadline() const;
  /// Rises with each host's turn.
  [[nodiscard]] std::uint64_t activity() const { return activity_; }

  PumpedDevices& devices() override { return devices_; }
  [[nodiscard]] Instant now() const override;
  Instant host_now(NodeId /*node*/) override { return now(); }
  void wake(NodeId node) override { hosts_.at(node).woken = true; }
  void set_alarm(Deadline when) override { alarm_ = when; }

 private:
  struct Port {
    std::unique_ptr<DevicePort> device;
    std::vector<NodeId> nodes;
  };
  struct Host {
    Deadline deadline;
    bool woken = true;
  };

  PacketPtr on_wire(PacketPtr packet, Instant now) override;
  [[nodiscard]] bool may_step(NodeId node) const;
  bool pump_nics();
  bool step_hosts();

  std::chrono::steady_clock::time_point birth_ = std::chrono::steady_clock::now();
  Run run_;  // first, since it owns the pool of everyone's packets
  std::map<std::uint32_t, Port> ports_;
  PumpedDevices devices_;
  std::map<NodeId, Host> hosts_;
  Deadline alarm_;
  bool hosts_held_ = false;
  std::uint64_t activity_ = 0;
};

}  // namespace hfisim

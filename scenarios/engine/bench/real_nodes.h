// The nodes of this process, on software HFIs over real ports, in wall time. One thread takes turns
// between the NICs and the hosts, so a NIC goes on while its host is stalled.
#pragma once

#include <chrono>
#include <cstdint>
#include <map>
#include <memory>
#include <vector>

#include "hfisim/driver/api/datagram_driver.h"
#include "hfisim/driver/soft/soft_hfi.h"
#include "hfisim/scenarios/engine/bench/run_options.h"
#include "hfisim/scenarios/engine/run/run.h"

namespace hfisim {

class RealNodes final : public Bench, private WireTap {
 public:
  struct Address {
    EndpointAddress endpoint;
    DatagramAddress port;
  };

  RealNodes(const Scenario& scenario, const RunOptions& options);

  [[nodiscard]] Run& run() { return run_; }
  /// Of this process's nodes, in order.
  [[nodiscard]] const std::vector<Address>& addresses() const { return addresses_; }
  /// `all` is by node.
  void connect(const std::vector<Address>& all);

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

  [[nodiscard]] Instant now() const override;
  Instant host_now(NodeId /*node*/) override { return now(); }
  void wake(NodeId node) override { hosts_.at(node).woken = true; }
  [[nodiscard]] NamedValues nic_counters(NodeId node) const override;
  [[nodiscard]] std::vector<std::string> held(NodeId node) const override;

  void set_stalled(NodeId node, StallUnit unit, bool stalled) override;
  void set_link_down(NodeId node, bool down) override;
  void release(PacketPtr packet) override;
  void deliver(PacketPtr packet, Route route) override;
  void set_alarm(Deadline when) override { alarm_ = when; }

 private:
  struct Nic {
    std::unique_ptr<DevicePort> port;
    std::unique_ptr<SoftHfi> hfi;
    std::vector<NodeId> nodes;
  };
  struct Host {
    Deadline deadline;
    bool woken = true;
    int stalls = 0;
  };

  PacketPtr on_wire(PacketPtr packet, Instant now) override;
  [[nodiscard]] std::uint32_t nic_of(NodeId node) const {
    return node / scenario_.nic.nodes_per_nic;
  }
  [[nodiscard]] std::uint32_t index_of(NodeId node) const {
    return node % scenario_.nic.nodes_per_nic;
  }
  [[nodiscard]] SoftHfi& hfi_of(NodeId node) const { return *nics_.at(nic_of(node)).hfi; }
  bool pump_nics();
  bool step_hosts();

  const Scenario& scenario_;
  std::chrono::steady_clock::time_point birth_ = std::chrono::steady_clock::now();
  Run run_;
  std::map<std::uint32_t, Nic> nics_;  // after run_, which owns the pool of their packets
  std::map<NodeId, Host> hosts_;
  std::vector<Address> addresses_;
  Deadline alarm_;
  bool hosts_held_ = false;
  std::uint64_t activity_ = 0;
};

}  // namespace hfisim

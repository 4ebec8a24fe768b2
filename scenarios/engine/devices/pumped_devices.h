// Software NICs over datagram ports, real or simulated. Each shares a thread with its hosts, so a
// host's stall is kept here: whoever pumps the NIC must leave that host out.
#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <vector>

#include "hfisim/scenarios/engine/devices/pumped_nic.h"

namespace hfisim {

class PumpedDevices final : public Devices {
 public:
  /// `on_change` is told of each node whose NIC or host a fault has given something to do.
  PumpedDevices(const Scenario& scenario, std::function<void(NodeId)> on_change);

  void add_nic(std::uint32_t number, DatagramDriver& port, SoftHooks hooks);
  /// `port_addresses` is by NIC, those of other processes included.
  void connect(const std::vector<DatagramAddress>& port_addresses);

  [[nodiscard]] PumpedNic& nic(std::uint32_t number) const { return *nics_.at(number); }
  [[nodiscard]] bool host_is_stalled(NodeId node) const { return host_stalls_[node] > 0; }

  Attachment attachment(NodeId node) override { return nic_of(node).attachment(index_of(node)); }
  [[nodiscard]] NamedValues counters(NodeId node) const override { return nic_of(node).counters(); }
  [[nodiscard]] std::vector<std::string> held(NodeId node) const override {
    return nic_of(node).held(index_of(node));
  }

  void set_stalled(NodeId node, StallUnit unit, bool stalled) override;
  void set_link_down(NodeId node, bool down) override;
  void halt_send_context(NodeId node) override;
  void release(PacketPtr packet) override;
  void deliver(PacketPtr packet, Route route) override;

 private:
  [[nodiscard]] PumpedNic& nic_of(NodeId node) const { return nic(scenario_.nic_of(node)); }
  [[nodiscard]] std::uint32_t index_of(NodeId node) const {
    return node % scenario_.nodes_per_nic();
  }

  const Scenario& scenario_;
  std::function<void(NodeId)> on_change_;
  std::map<std::uint32_t, std::unique_ptr<PumpedNic>> nics_;
  std::vector<int> host_stalls_;
};

}  // namespace hfisim

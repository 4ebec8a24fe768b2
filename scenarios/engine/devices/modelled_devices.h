// The NICs of a simulated cluster, used as they are.
#pragma once

#include <utility>

#include "hfisim/driver/sim/sim_cluster.h"
#include "hfisim/scenarios/engine/devices/devices.h"
#include "hfisim/scenarios/engine/scenario/scenario.h"

namespace hfisim {

class ModelledDevices final : public Devices {
 public:
  ModelledDevices(const Scenario& scenario, SimCluster& cluster)
      : scenario_(scenario), cluster_(cluster) {}

  Attachment attachment(NodeId node) override {
    SimHost& host = cluster_.host(node);
    if (scenario_.nic_kind == NicKind::kHfi) return {.hfi = &host.port()};
    return {.datagrams = &host.datagrams()};
  }
  [[nodiscard]] NamedValues counters(NodeId node) const override {
    return cluster_.nic_counters(scenario_.nic_of(node));
  }
  [[nodiscard]] std::vector<std::string> held(NodeId node) const override {
    return cluster_.held(node);
  }

  void set_stalled(NodeId node, StallUnit unit, bool stalled) override {
    cluster_.set_stalled(node, unit, stalled);
  }
  void set_link_down(NodeId node, bool down) override {
    cluster_.set_link_down(scenario_.nic_of(node), down);
  }
  void halt_send_context(NodeId node) override { cluster_.halt_send_context(node); }
  void release(PacketPtr packet) override { cluster_.insert(std::move(packet)); }
  void deliver(PacketPtr packet, Route route) override {
    cluster_.insert(std::move(packet), scenario_.nic_of(route.dst));
  }

 private:
  const Scenario& scenario_;
  SimCluster& cluster_;
};

}  // namespace hfisim

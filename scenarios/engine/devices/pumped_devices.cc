#include "hfisim/scenarios/engine/devices/pumped_devices.h"

#include <set>
#include <utility>

namespace hfisim {

PumpedDevices::PumpedDevices(const Scenario& scenario, std::function<void(NodeId)> on_change)
    : scenario_(scenario), on_change_(std::move(on_change)), host_stalls_(scenario.nodes) {}

void PumpedDevices::add_nic(std::uint32_t number, DatagramDriver& port, SoftHooks hooks) {
  nics_[number] =
      (scenario_.has_hfi() ? make_emulated_hfi : make_bare_port)(scenario_, number, port, hooks);
}

void PumpedDevices::connect(const std::vector<DatagramAddress>& port_addresses) {
  std::set<std::pair<std::uint32_t, std::uint32_t>> links;
  for (NodeId node = 0; node < scenario_.nodes; ++node) {
    for (const NodeId peer : scenario_.peers[node]) {
      links.emplace(scenario_.nic_of(node), scenario_.nic_of(peer));
    }
  }
  for (const auto& [own, other] : links) {
    if (nics_.contains(own)) nic(own).add_peer_nic(other, port_addresses.at(other));
  }
}

void PumpedDevices::set_stalled(NodeId node, StallUnit unit, bool stalled) {
  if (unit == StallUnit::kHost) {
    host_stalls_[node] += stalled ? 1 : -1;
  } else {
    nic_of(node).set_stalled(index_of(node), unit, stalled);
  }
  on_change_(node);
}

void PumpedDevices::set_link_down(NodeId node, bool down) {
  nic_of(node).set_link_down(down);
  on_change_(node);
}

void PumpedDevices::halt_send_context(NodeId node) {
  nic_of(node).halt_send_context(index_of(node));
  on_change_(node);
}

void PumpedDevices::release(PacketPtr packet) {
  const std::uint32_t sender = packet->sideband.source_nic;
  nic(sender).insert(std::move(packet), std::nullopt);
  on_change_(sender * scenario_.nodes_per_nic());
}

void PumpedDevices::deliver(PacketPtr packet, Route route) {
  nic_of(route.src).insert(std::move(packet), scenario_.nic_of(route.dst));
  on_change_(route.src);
}

}  // namespace hfisim

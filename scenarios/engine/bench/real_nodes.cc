#include "hfisim/scenarios/engine/bench/real_nodes.h"

#include <algorithm>
#include <set>
#include <utility>

#include <poll.h>

#include "hfisim/scenarios/engine/bench/device_ports.h"
#include "hfisim/scenarios/engine/bench/hfi_route.h"

namespace hfisim {

RealNodes::RealNodes(const Scenario& scenario, const RunOptions& options)
    : scenario_(scenario), run_(scenario, *this) {
  for (NodeId node = 0; node < scenario.nodes; ++node) {
    if (options.node.value_or(node) != node) continue;
    nics_[nic_of(node)].nodes.push_back(node);
    hosts_[node];
  }
  for (auto& [number, nic] : nics_) {
    nic.port = open_device_port(options);
    nic.hfi = std::make_unique<SoftHfi>(
        number, static_cast<std::uint32_t>(nic.nodes.size()), scenario.nic, *nic.port,
        SoftHooks{.packets = &run_.packets(), .tap = this, .events = &run_.nic_events(number)});
    for (const NodeId node : nic.nodes) {
      addresses_.push_back(
          {run_.add_node(node, nic.hfi->port(index_of(node))), nic.port->address()});
    }
  }
}

void RealNodes::connect(const std::vector<Address>& all) {
  for (auto& [number, nic] : nics_) {
    std::set<std::uint32_t> known{number};
    for (const NodeId node : nic.nodes) {
      for (const NodeId peer : scenario_.peers[node]) {
        if (known.insert(nic_of(peer)).second) nic.hfi->add_peer(nic_of(peer), all.at(peer).port);
      }
    }
  }
  std::vector<EndpointAddress> endpoints;
  endpoints.reserve(all.size());
  for (const Address& address : all) endpoints.push_back(address.endpoint);
  run_.connect(std::move(endpoints));
}

Instant RealNodes::now() const { return Instant{std::chrono::steady_clock::now() - birth_}; }

bool RealNodes::pump_nics() {
  bool worked = false;
  for (auto& [number, nic] : nics_) {
    if (!nic.hfi->pump(now())) continue;
    worked = true;
    for (const NodeId node : nic.nodes) wake(node);
  }
  return worked;
}

bool RealNodes::step_hosts() {
  const std::uint64_t before = activity_;
  for (auto& [node, host] : hosts_) {
    const bool is_due = host.woken || (host.deadline && *host.deadline <= now());
    if (!is_due || host.stalls > 0 || hosts_held_) continue;
    host.woken = false;
    host.deadline = run_.step(node);
    ++activity_;
  }
  return activity_ != before;
}

bool RealNodes::take_turn() {
  if (alarm_ && *alarm_ <= now()) run_.faults().on_alarm(now());
  // NICs first: a host should see what has arrived before it looks at its timers.
  const bool pumped = pump_nics();
  return step_hosts() || pumped;
}

Deadline RealNodes::deadline() const {
  Deadline next = alarm_;
  for (const auto& [number, nic] : nics_) next = earlier(next, nic.hfi->deadline());
  for (const auto& [node, host] : hosts_) {
    if (host.stalls == 0 && !hosts_held_)
      next = earlier(next, host.woken ? Instant{} : host.deadline);
  }
  return next;
}

void RealNodes::sleep(Instant limit) {
  std::vector<pollfd> ports;
  for (auto& [number, nic] : nics_) {
    if (!nic.port->prepare_to_sleep()) return;
    ports.push_back({.fd = nic.port->descriptor(), .events = POLLIN});
  }
  const auto wait =
      std::chrono::ceil<std::chrono::nanoseconds>(*earlier(deadline(), limit) - now());
  if (wait.count() <= 0) return;
  const timespec timeout{wait.count() / std::nano::den, wait.count() % std::nano::den};
  ppoll(ports.data(), ports.size(), &timeout, nullptr);  // a signal just ends the sleep early
}

bool RealNodes::at_rest() const {
  return std::ranges::all_of(nics_, [](const auto& nic) { return nic.second.hfi->idle(); }) &&
         std::ranges::none_of(hosts_, [](const auto& host) { return host.second.woken; });
}

NamedValues RealNodes::nic_counters(NodeId node) const { return hfi_of(node).counters(); }

std::vector<std::string> RealNodes::held(NodeId node) const {
  return hfi_of(node).held(index_of(node));
}

void RealNodes::set_stalled(NodeId node, StallUnit unit, bool stalled) {
  if (unit == StallUnit::kHost) {
    hosts_.at(node).stalls += stalled ? 1 : -1;
  } else {
    hfi_of(node).set_stalled(index_of(node), unit, stalled);
  }
}

void RealNodes::set_link_down(NodeId node, bool down) { hfi_of(node).set_link_down(down); }

void RealNodes::release(PacketPtr packet) {
  SoftHfi& sender = *nics_.at(packet->sideband.source_nic).hfi;
  sender.insert(std::move(packet));
}

void RealNodes::deliver(PacketPtr packet, Route route) {
  hfi_of(route.src).insert(std::move(packet), nic_of(route.dst));
}

PacketPtr RealNodes::on_wire(PacketPtr packet, Instant now) {
  const Route route = hfi_route(*packet, scenario_.nic.nodes_per_nic);
  return run_.on_wire(std::move(packet), route, now);
}

}  // namespace hfisim

#include "hfisim/scenarios/engine/bench/real_nodes.h"

#include <algorithm>
#include <utility>

#include <poll.h>

#include "hfisim/scenarios/engine/bench/device_ports.h"

namespace hfisim {

RealNodes::RealNodes(const Scenario& scenario, const RunOptions& options)
    : run_(scenario, *this,
           {.trace_folder = options.trace_folder, .sees_all_nodes = !options.node}),
      devices_(scenario, [this](NodeId node) { wake(node); }) {
  for (NodeId node = 0; node < scenario.nodes; ++node) {
    if (options.node.value_or(node) != node) continue;
    ports_[scenario.nic_of(node)].nodes.push_back(node);
    hosts_[node];
  }
  // Runs that follow each other in one process may be given the same ports again.
  const auto run_id =
      static_cast<std::uint32_t>(options.node ? 0 : birth_.time_since_epoch().count());
  for (auto& [nic, port] : ports_) {
    port.device = open_device_port(options);
    devices_.add_nic(nic, *port.device, {&run_.packets(), this, &run_.nic_events(nic), run_id});
    for (const NodeId node : port.nodes) run_.add_node(node);
  }
}

std::vector<DatagramAddress> RealNodes::port_addresses() const {
  std::vector<DatagramAddress> addresses;
  addresses.reserve(ports_.size());
  for (const auto& [nic, port] : ports_) addresses.push_back(port.device->address());
  return addresses;
}

Instant RealNodes::now() const { return Instant{std::chrono::steady_clock::now() - birth_}; }

bool RealNodes::may_step(NodeId node) const {
  return !hosts_held_ && !devices_.host_is_stalled(node);
}

bool RealNodes::pump_nics() {
  bool worked = false;
  for (const auto& [nic, port] : ports_) {
    if (!devices_.nic(nic).pump(now())) continue;
    worked = true;
    for (const NodeId node : port.nodes) wake(node);
  }
  return worked;
}

bool RealNodes::step_hosts() {
  const std::uint64_t before = activity_;
  for (auto& [node, host] : hosts_) {
    const bool is_due = host.woken || (host.deadline && *host.deadline <= now());
    if (!is_due || !may_step(node)) continue;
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
  for (const auto& [nic, port] : ports_) next = earlier(next, devices_.nic(nic).deadline());
  for (const auto& [node, host] : hosts_) {
    if (may_step(node)) next = earlier(next, host.woken ? Instant{} : host.deadline);
  }
  return next;
}

void RealNodes::sleep(Instant limit) {
  std::vector<pollfd> descriptors;
  for (const auto& [nic, port] : ports_) {
    if (!port.device->prepare_to_sleep()) return;
    descriptors.push_back({.fd = port.device->descriptor(), .events = POLLIN});
  }
  const auto wait =
      std::chrono::ceil<std::chrono::nanoseconds>(*earlier(deadline(), limit) - now());
  if (wait.count() <= 0) return;
  const timespec timeout{wait.count() / std::nano::den, wait.count() % std::nano::den};
  ppoll(descriptors.data(), descriptors.size(), &timeout, nullptr);  // a signal just ends it early
}

bool RealNodes::at_rest() const {
  const auto is_idle = [this](const auto& port) { return devices_.nic(port.first).idle(); };
  return std::ranges::all_of(ports_, is_idle) &&
         std::ranges::none_of(hosts_, [](const auto& host) { return host.second.woken; });
}

PacketPtr RealNodes::on_wire(PacketPtr packet, Instant now) {
  return run_.on_wire(std::move(packet), now);
}

}  // namespace hfisim

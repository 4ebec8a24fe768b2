#include "hfisim/driver/sim/sim_cluster.h"

#include <deque>
#include <utility>

#include <fmt/core.h>

#include "hfisim/base/errors.h"
#include "hfisim/driver/sim/sim_hfi_port.h"
#include "hfisim/model/logic/joined_values.h"
#include "hfisim/model/systemc/crossbar_switch.h"
#include "hfisim/model/systemc/omni_path.h"

namespace hfisim {
namespace {

/// Setting the NICs up takes simulated time, and a run counts from when that is over.
struct RunTime {
  Duration origin{0};

  [[nodiscard]] Instant from_systemc(Instant time) const { return time - origin; }
  [[nodiscard]] Deadline to_systemc(Deadline time) const {
    return time && *time < Instant::max() - origin ? Deadline{*time + origin} : std::nullopt;
  }
};

/// Counts the causes of a stall or an outage.
class Nesting {
 public:
  /// Returns whether any cause remains.
  bool apply(bool begins) {
    ensure(begins || depth_ != 0, "only a stall or an outage that has begun is ended");
    depth_ = begins ? depth_ + 1 : depth_ - 1;
    return depth_ != 0;
  }

 private:
  std::uint32_t depth_ = 0;
};

class Node final : public SimHost {
 public:
  Node(const RunTime& time, SimNic& nic, const HfiConfig& config, const HostCosts& costs,
       PacketPool& packets)
      : cpu(costs), hfi_port(cpu, nic, config, costs, packets), time_(time) {}

  HfiPort& port() override { return hfi_port; }
  DatagramDriver& datagrams() override { throw DriverError("an HFI has no datagram port"); }
  [[nodiscard]] Instant now() const override { return time_.from_systemc(cpu.now()); }
  void sleep_until(Deadline deadline) override { cpu.sleep_until(time_.to_systemc(deadline)); }
  void wake() override { cpu.wake(); }

  SimCpu cpu;
  SimHfiPort hfi_port;
  Nesting stalls;
  Nesting pio_stalls;

 private:
  const RunTime& time_;
};

struct Server {
  std::unique_ptr<SimNic> nic;
  Nesting sdma_stalls;
  Nesting receive_stalls;
  Nesting outages;
};

}  // namespace

class SimCluster::Impl final : private WireTap {
 public:
  Impl(std::uint32_t node_count, HfiConfig nic_config, const SimConfig& sim_config,
       SimHooks sim_hooks)
      : config(std::move(nic_config)),
        sim(sim_config),
        hooks(std::move(sim_hooks)),
        events(event_sinks(divide_up(node_count, config.nodes_per_nic))),
        fabric("switch", sim.fabric, protocol, events, hooks.tap != nullptr ? this : nullptr),
        alarm("alarm", [this] { hooks.on_alarm(now()); }) {
    for (std::uint32_t number = 0; number < events.size(); ++number) add_server(number);
    for (std::uint32_t node = 0; node < node_count; ++node) {
      nodes.emplace_back(time, *server_of(node).nic, config, sim.host, *hooks.packets);
    }
    simulation.run();
    time.origin = simulated_now().time_since_epoch();
  }

  [[nodiscard]] Instant now() const { return time.from_systemc(simulated_now()); }
  [[nodiscard]] Server& server_of(std::uint32_t node) {
    return servers.at(node / config.nodes_per_nic);
  }

  Simulation simulation;
  HfiConfig config;
  SimConfig sim;
  SimHooks hooks;
  RunTime time;
  NoEvents no_events;
  std::vector<EventSink*> events;
  OmniPath protocol;
  CrossbarSwitch fabric;
  Timer alarm;
  std::vector<Server> servers;
  std::deque<Node> nodes;

 private:
  std::vector<EventSink*> event_sinks(std::uint32_t nics) {
    std::vector<EventSink*> sinks(nics, &no_events);
    for (std::uint32_t nic = 0; nic < nics && hooks.nic_events; ++nic) {
      sinks[nic] = &hooks.nic_events(nic);
    }
    return sinks;
  }

  void add_server(std::uint32_t number) {
    std::unique_ptr<ReceiveCore> core = hooks.make_receive_core
                                            ? hooks.make_receive_core(number)
                                            : std::make_unique<ModelReceiveCore>(sim.receive);
    auto nic = std::make_unique<SimNic>(fmt::format("nic{}", number).c_str(), number, config,
                                        sim.nic, std::move(core), *hooks.packets, *events[number]);
    nic->hfi().link.bind(fabric.port(number));
    servers.push_back({.nic = std::move(nic)});
  }

  PacketPtr on_wire(PacketPtr packet, Instant systemc_now) override {
    return hooks.tap->on_wire(std::move(packet), time.from_systemc(systemc_now));
  }
};

SimCluster::SimCluster(std::uint32_t nodes, const HfiConfig& nic, const SimConfig& sim,
                       SimHooks hooks) {
  ensure(nodes != 0 && hooks.packets != nullptr, "a cluster has nodes and a packet pool");
  validate(nic, nodes);
  impl_ = std::make_unique<Impl>(nodes, nic, sim, std::move(hooks));
}

// Here rather than in Impl, since the programs may use the cluster while they unwind.
SimCluster::~SimCluster() { impl_->simulation.end(); }

SimHost& SimCluster::host(std::uint32_t node) { return impl_->nodes.at(node); }

void SimCluster::load(std::uint32_t node, std::function<void(SimHost&)> program) {
  Node& target = impl_->nodes.at(node);
  target.cpu.start([&target, program = std::move(program)] { program(target); });
}

void SimCluster::run() { impl_->simulation.run(); }

void SimCluster::pause() { impl_->simulation.pause(); }

Instant SimCluster::now() const { return impl_->now(); }

void SimCluster::set_alarm(Deadline when) { impl_->alarm.set(impl_->time.to_systemc(when)); }

void SimCluster::set_stalled(std::uint32_t node, StallUnit unit, bool stalled) {
  Node& target = impl_->nodes.at(node);
  Server& server = impl_->server_of(node);
  if (unit == StallUnit::kHost) {
    target.cpu.set_stalled(target.stalls.apply(stalled));
  } else if (unit == StallUnit::kPio) {
    server.nic->hfi().set_pio_stalled(target.hfi_port.info().context,
                                      target.pio_stalls.apply(stalled));
  } else if (unit == StallUnit::kSdma) {
    server.nic->hfi().set_sdma_stalled(server.sdma_stalls.apply(stalled));
  } else {
    server.nic->hfi().set_receive_stalled(server.receive_stalls.apply(stalled));
  }
}

void SimCluster::set_link_down(std::uint32_t nic, bool down) {
  Server& server = impl_->servers.at(nic);
  const bool up = !server.outages.apply(down);
  impl_->fabric.set_link_up(nic, up);
  server.nic->kernel().set_link_up(up);
}

void SimCluster::insert(PacketPtr packet) { impl_->fabric.insert(std::move(packet)); }

void SimCluster::insert(PacketPtr packet, std::uint32_t nic) {
  impl_->fabric.insert(std::move(packet), nic);
}

NamedValues SimCluster::nic_counters(std::uint32_t nic) const {
  SimNic& target = *impl_->servers.at(nic).nic;
  return joined({target.hfi().counters(impl_->config.nodes_per_nic + 1),
                 target.kernel().counters().values(), impl_->fabric.counters(nic).values()});
}

NamedValues SimCluster::zero_nic_counters(const HfiConfig& nic) {
  return joined({HfiModule::zero_counters(nic.nodes_per_nic + 1), KernelCounters{}.values(),
                 SwitchPortCounters{}.values()});
}

std::vector<std::string> SimCluster::held(std::uint32_t node) const {
  return KernelDriver::held(impl_->nodes.at(node).hfi_port.context());
}

}  // namespace hfisim

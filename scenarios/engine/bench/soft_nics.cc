#include <algorithm>
#include <map>
#include <utility>

#include <poll.h>

#include "hfisim/scenarios/engine/bench/device_ports.h"
#include "hfisim/scenarios/engine/bench/real_nics.h"
#include "hfisim/scenarios/engine/devices/pumped_devices.h"

namespace hfisim {
namespace {

class SoftNics final : public RealNics, private WireTap {
 public:
  explicit SoftNics(const RealSite& site)
      : bench_(site.bench),
        run_(site.run),
        devices_(site.scenario, [this](NodeId node) { bench_.wake(node); }) {
    for (const NodeId node : site.nodes) ports_[site.scenario.nic_of(node)].nodes.push_back(node);
    // Runs that follow each other in one process may be given the same ports again.
    const auto run_id = static_cast<std::uint32_t>(
        site.options.node ? 0 : std::chrono::steady_clock::now().time_since_epoch().count());
    for (auto& [nic, port] : ports_) {
      port.device = open_device_port(site.options);
      devices_.add_nic(nic, *port.device, {&run_.packets(), this, &run_.nic_events(nic), run_id});
    }
  }

  Devices& devices() override { return devices_; }

  [[nodiscard]] std::vector<DatagramAddress> addresses() const override {
    std::vector<DatagramAddress> all;
    all.reserve(ports_.size());
    for (const auto& [nic, port] : ports_) all.push_back(port.device->address());
    return all;
  }
  void connect(const std::vector<DatagramAddress>& all) override { devices_.connect(all); }

  bool pump() override {
    bool worked = false;
    for (const auto& [nic, port] : ports_) {
      if (!devices_.nic(nic).pump(bench_.now())) continue;
      worked = true;
      for (const NodeId node : port.nodes) bench_.wake(node);
    }
    return worked;
  }

  void sleep(Duration most) override {
    std::vector<pollfd> descriptors;
    for (const auto& [nic, port] : ports_) {
      if (!port.device->prepare_to_sleep()) return;
      descriptors.push_back({.fd = port.device->descriptor(), .events = POLLIN});
    }
    const auto wait = std::chrono::ceil<std::chrono::nanoseconds>(most);
    const timespec timeout{wait.count() / std::nano::den, wait.count() % std::nano::den};
    // A signal just ends it early.
    ppoll(descriptors.data(), descriptors.size(), &timeout, nullptr);
  }

  [[nodiscard]] Deadline deadline() const override {
    Deadline next;
    for (const auto& [nic, port] : ports_) next = earlier(next, devices_.nic(nic).deadline());
    return next;
  }

  [[nodiscard]] bool idle() const override {
    return std::ranges::all_of(
        ports_, [this](const auto& port) { return devices_.nic(port.first).idle(); });
  }

  [[nodiscard]] bool host_is_stalled(NodeId node) const override {
    return devices_.host_is_stalled(node);
  }

 private:
  struct Port {
    std::unique_ptr<DevicePort> device;
    std::vector<NodeId> nodes;
  };

  PacketPtr on_wire(PacketPtr packet, Instant now) override {
    return run_.on_wire(std::move(packet), now);
  }

  Bench& bench_;
  Run& run_;
  std::map<std::uint32_t, Port> ports_;
  PumpedDevices devices_;
};

}  // namespace

std::unique_ptr<RealNics> open_soft_nics(const RealSite& site) {
  return std::make_unique<SoftNics>(site);
}

}  // namespace hfisim

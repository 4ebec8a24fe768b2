#include <deque>

#include <fmt/core.h>

#include "hfisim/driver/kernel/zero_pages.h"
#include "hfisim/driver/sim/host_memory.h"
#include "hfisim/driver/sim/sim_server.h"
#include "hfisim/driver/usnic/usnic_driver.h"
#include "hfisim/model/logic/joined_values.h"
#include "hfisim/model/systemc/host_bus.h"
#include "hfisim/model/systemc/usnic_module.h"

namespace hfisim {
namespace {

namespace vic = usnic::reg;

/// An open queue pair. Its constructor does the kernel driver's part.
class SimUsnicPort final : public UsnicPort {
 public:
  SimUsnicPort(SimCpu& cpu, HostBus& bus, BusMap& map, ethernet::Place place,
               const UsnicGeometry& sizes)
      : cpu_(cpu),
        bus_(bus),
        map_(map),
        memory_(sizes.total_bytes()),
        info_{.address = ethernet::simulated_address(place),
              .queue_pair = place.queue_pair,
              .geometry = sizes,
              .memory = memory_.bytes(),
              .bus_address = map.map(memory_.bytes(), place.queue_pair)} {
    // VIC-14, VIC-15
    const std::uint32_t filter = vic::address(vic::Block::kFilter, place.queue_pair, 0);
    bus.write(filter + vic::kFilterProtocol, ethernet::kUdp);
    bus.write(filter + vic::kFilterDestinationAddress, info_.address.ip);
    bus.write(filter + vic::kFilterDestinationPort, info_.address.port);
    bus.write(filter + vic::kFilterValid, vic::valid_bit(vic::kFilterProtocol) |
                                              vic::valid_bit(vic::kFilterDestinationAddress) |
                                              vic::valid_bit(vic::kFilterDestinationPort));
  }

  [[nodiscard]] const UsnicPortInfo& info() const override { return info_; }
  void write_register(std::uint32_t address, std::uint64_t value) override {
    cpu_.settle_without_throwing();
    bus_.write(address, value);
  }
  BusAddress map(ConstBytes bytes) override { return map_.map_read_only(bytes, info_.queue_pair); }
  void unmap(BusAddress address) override { map_.unmap(address); }
  void spend(Work kind, std::size_t bytes) override { cpu_.spend(kind, bytes); }
  void before_poll() override { cpu_.settle(); }

  void wake() { cpu_.wake(); }

 private:
  SimCpu& cpu_;
  HostBus& bus_;
  BusMap& map_;
  ZeroPages memory_;
  UsnicPortInfo info_;
};

class UsnicServer final : public sc_core::sc_module, public SimServer {
 public:
  UsnicServer(const sc_core::sc_module_name& name, const UsnicConfig& config,
              const ServerSite& site)
      : sc_module(name),
        sizes_(geometry(config)),
        site_(site),
        memory_("memory", map_),
        bus_("bus", site.sim.usnic.bus),
        nic_("usnic", *site.hooks.packets, site.events,
             {.number = site.number,
              .queue_pairs = config.nodes_per_nic,
              .timing = site.sim.usnic,
              .dma = Blocking::kNever,
              .on_completion = [this](BusAddress address) {
                ports_[map_.resolve(address, 1, true).owner].wake();
              }}) {
    bus_.socket.bind(nic_.registers);
    nic_.dma.bind(memory_.socket);
  }

  LinkPort& link() override { return nic_.link; }
  void add_node(SimCpu& cpu) override {
    const ethernet::Place place{site_.number, static_cast<std::uint32_t>(ports_.size())};
    drivers_.emplace_back(ports_.emplace_back(cpu, bus_, map_, place, sizes_), site_.events);
  }
  HfiPort& port(std::uint32_t /*node*/) override {
    throw DriverError("a simulated usNIC is reached through datagrams()");
  }
  DatagramDriver& datagrams(std::uint32_t node) override { return drivers_.at(node); }

  void set_stalled(std::uint32_t /*node*/, StallUnit unit, bool stalled) override {
    if (unit == StallUnit::kSdma) nic_.set_send_stalled(stalled);
    if (unit == StallUnit::kReceive) nic_.set_receive_stalled(stalled);
  }

  NamedValues counters() override {
    NamedValues sums = usnic::DriverCounters{}.values();
    for (const UsnicDriver& driver : drivers_) {
      const NamedValues own = driver.counters();
      for (std::size_t index = 0; index < own.size(); ++index) {
        sums[index].value += own[index].value;
      }
    }
    return joined({nic_.counters().values(), sums});
  }
  [[nodiscard]] std::vector<std::string> held(std::uint32_t node) const override {
    return drivers_.at(node).held();
  }

 private:
  UsnicGeometry sizes_;
  ServerSite site_;
  BusMap map_;
  HostMemory memory_;
  HostBus bus_;
  UsnicModule nic_;
  std::deque<SimUsnicPort> ports_;
  std::deque<UsnicDriver> drivers_;
};

}  // namespace

std::unique_ptr<SimServer> make_server(const UsnicConfig& nic, const ServerSite& site) {
  return std::make_unique<UsnicServer>(fmt::format("nic{}", site.number).c_str(), nic, site);
}

NamedValues zero_server_counters(const UsnicConfig& /*nic*/) {
  return joined({usnic::Counters{}.values(), usnic::DriverCounters{}.values()});
}

}  // namespace hfisim

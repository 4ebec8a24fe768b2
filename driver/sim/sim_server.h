// One server of a simulated cluster, whichever NIC it has. Its nodes are numbered from 0.
#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <vector>

#include "hfisim/driver/sim/sim_cluster.h"
#include "hfisim/driver/sim/sim_cpu.h"
#include "hfisim/model/systemc/link_port.h"

namespace hfisim {

class SimServer {
 public:
  virtual ~SimServer() = default;

  [[nodiscard]] virtual LinkPort& link() = 0;
  /// Opens the NIC for the next node.
  virtual void add_node(SimCpu& cpu) = 0;
  // A server has one of these two, and the other throws DriverError.
  [[nodiscard]] virtual HfiPort& port(std::uint32_t node) = 0;
  [[nodiscard]] virtual DatagramDriver& datagrams(std::uint32_t node) = 0;

  /// `unit` is a part of the NIC.
  virtual void set_stalled(std::uint32_t node, StallUnit unit, bool stalled) = 0;
  virtual void set_link_up(bool /*up*/) {}

  [[nodiscard]] virtual NamedValues counters() = 0;
  [[nodiscard]] virtual std::vector<std::string> held(std::uint32_t node) const = 0;
};

/// What it refers to outlives the server.
struct ServerSite {
  std::uint32_t number = 0;
  const SimConfig& sim;
  const SimHooks& hooks;
  EventSink& events;
};

[[nodiscard]] std::unique_ptr<SimServer> make_server(const HfiConfig& nic, const ServerSite& site);
[[nodiscard]] std::unique_ptr<SimServer> make_server(const UsnicConfig& nic,
                                                     const ServerSite& site);

/// What SimServer::counters() gives before anything has happened.
[[nodiscard]] NamedValues zero_server_counters(const HfiConfig& nic);
[[nodiscard]] NamedValues zero_server_counters(const UsnicConfig& nic);

}  // namespace hfisim

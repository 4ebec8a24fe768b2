// Simulated nodes on one switch: hosts that take time, their kernel drivers and their NICs.
// This is all that the engine sees of SystemC, and it needs no SystemC header.
#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "hfisim/base/events.h"
#include "hfisim/base/named_values.h"
#include "hfisim/base/packet.h"
#include "hfisim/base/tap.h"
#include "hfisim/driver/api/datagram_driver.h"
#include "hfisim/driver/api/hfi_port.h"
#include "hfisim/driver/kernel/hfi_config.h"
#include "hfisim/driver/sim/sim_config.h"
#include "hfisim/driver/sim/usnic_config.h"

namespace hfisim {

/// One node's CPU. Only its own program may use port(), datagrams() or sleep_until().
class SimHost {
 public:
  virtual ~SimHost() = default;
  /// Only in a cluster of HFIs.
  [[nodiscard]] virtual HfiPort& port() = 0;
  /// Only in a cluster of usNICs. Addresses may be exchanged before the first run().
  [[nodiscard]] virtual DatagramDriver& datagrams() = 0;
  /// Simulated time, plus the work that has been spent and not yet waited out.
  [[nodiscard]] virtual Instant now() const = 0;
  /// Waits out the work spent, and then sleeps until the deadline, a write by the NIC or kernel to
  /// a mapping of port() or to a completion queue, or wake(). Either of the last two since the
  /// previous call ends the sleep at once, so no wake-up is lost.
  virtual void sleep_until(Deadline deadline) = 0;
  virtual void wake() = 0;
};

class SimServer;
struct ServerSite;

/// Everything here outlives the cluster.
struct SimHooks {
  PacketPool* packets = nullptr;
  WireTap* tap = nullptr;  ///< called as a packet enters the switch, a fixed time after it set out
  /// Where a NIC, by number, and its kernel driver report errors and drops.
  std::function<EventSink&(std::uint32_t nic)> nic_events;
  /// Called at the time given to set_alarm().
  std::function<void(Instant now)> on_alarm;
  /// Gives an HFI its receive core. Without it, each has the model's.
  std::function<std::unique_ptr<ReceiveCore>(std::uint32_t nic)> make_receive_core;
  /// Builds a server in place of the usual one, for nodes that are no programs of this process.
  std::function<std::unique_ptr<SimServer>(const ServerSite& site)> make_server;
};

/// SystemC's kernel is global, so a process has one cluster at a time, and may have any number in
/// turn. Node n uses NIC n / nodes_per_nic, whose LID is its number plus 1. On a usNIC it has queue
/// pair n % nodes_per_nic, and the address that ethernet::simulated_address() gives.
class SimCluster {
 public:
  SimCluster(std::uint32_t nodes, const HfiConfig& nic, const SimConfig& sim, SimHooks hooks);
  SimCluster(std::uint32_t nodes, const UsnicConfig& nic, const SimConfig& sim, SimHooks hooks);
  /// With settings for each NIC, which agree on nodes_per_nic.
  SimCluster(std::uint32_t nodes, const std::vector<HfiConfig>& nics, const SimConfig& sim,
             SimHooks hooks);
  SimCluster(std::uint32_t nodes, const std::vector<UsnicConfig>& nics, const SimConfig& sim,
             SimHooks hooks);
  /// Unwinds the programs that have not returned.
  ~SimCluster();

  /// Each node's context is open from the start, so its port's info() is valid.
  [[nodiscard]] SimHost& host(std::uint32_t node);
  /// Gives a node the program that its thread runs, before the first run().
  void load(std::uint32_t node, std::function<void(SimHost&)> program);

  /// Runs until pause() is called or nothing is left to happen, and may be called again. An
  /// exception from a program, a hook or the model ends the run and comes out here as it was
  /// thrown. When nothing is left, now() may have moved on to a deadline that was since replaced.
  void run();
  /// The same, but only for what happens before `limit`, which is later than now(). It adds no
  /// event, so it changes nothing in the run. Returns whether anything is left to happen.
  bool run_before(Instant limit);
  void pause();
  [[nodiscard]] Instant now() const;
  /// Replaces the one alarm. An alarm at the present time rings after the caller has returned.
  void set_alarm(Deadline when);

  /// Stalls nest: a unit runs again when each stall has ended. The receive pipeline and the SDMA
  /// engines belong to the NIC, so stalling them affects every node on it, as kPio does every node
  /// of a shared context. On a usNIC kSdma stops the work queues, and there is no kPio.
  void set_stalled(std::uint32_t node, StallUnit unit, bool stalled);
  /// Outages nest likewise. Packets on their way to or from the NIC are lost, and unsent ones wait.
  void set_link_down(std::uint32_t nic, bool down);
  /// Halts an HFI node's PIO send context, unless it is halted. The packets in its ring are lost.
  void halt_send_context(std::uint32_t node);
  /// Reach an HFI node's user registers over the host bus, between runs and without its CPU. `done`
  /// is called in a later run, and only then may that NIC be read again.
  void write_register(std::uint32_t node, std::uint32_t offset, std::uint64_t value);
  void read_register(std::uint32_t node, std::uint32_t offset,
                     const std::function<void(std::uint64_t)>& done);
  /// Puts a packet into the switch behind the tap, to be routed by its DLID or destination MAC.
  void insert(PacketPtr packet);
  /// The same, but bound for this NIC whatever its bytes say.
  void insert(PacketPtr packet, std::uint32_t nic);

  /// The counters of a NIC, of its drivers and of its switch port.
  [[nodiscard]] NamedValues nic_counters(std::uint32_t nic) const;
  /// What nic_counters() gives before anything has happened.
  [[nodiscard]] static NamedValues zero_nic_counters(const HfiConfig& nic);
  [[nodiscard]] static NamedValues zero_nic_counters(const UsnicConfig& nic);
  /// What the driver still holds for a node, each to follow "node 3 still holds": "2 TID entries".
  [[nodiscard]] std::vector<std::string> held(std::uint32_t node) const;

 private:
  class Impl;
  std::unique_ptr<Impl> impl_;
};

}  // namespace hfisim

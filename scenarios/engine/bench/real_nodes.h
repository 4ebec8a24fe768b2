// The nodes of this process, on real ports, in wall time. One thread takes turns between the NICs
// and the hosts, so a NIC goes on while its host is stalled.
#pragma once

#include <chrono>
#include <cstdint>
#include <map>
#include <memory>

#include "hfisim/scenarios/engine/bench/real_nics.h"

namespace hfisim {

class RealNodes final : public Bench {
 public:
  RealNodes(const Scenario& scenario, const RunOptions& options);

  [[nodiscard]] Run& run() { return run_; }
  [[nodiscard]] RealNics& nics() const { return *nics_; }

  /// Gives every NIC and every host that has work one turn. False if none had any.
  bool take_turn();
  /// Until there may be work, and no longer than `limit`.
  void sleep(Instant limit);
  /// Keeps the hosts from their turns, while the NICs go on.
  void hold_hosts(bool held) { hosts_held_ = held; }

  /// No packet is under way, and each host has seen all that reached it.
  [[nodiscard]] bool at_rest() const;
  /// When a host, a NIC or a fault next needs a turn.
  [[nodiscard]] Deadline deadline() const;
  /// Rises with each host's turn.
  [[nodiscard]] std::uint64_t activity() const { return activity_; }

  Devices& devices() override { return nics_->devices(); }
  [[nodiscard]] Instant now() const override;
  Instant host_now(NodeId /*node*/) override { return now(); }
  void wake(NodeId node) override { hosts_.at(node).woken = true; }
  void set_alarm(Deadline when) override { alarm_ = when; }

 private:
  struct Host {
    Deadline deadline;
    bool woken = true;
  };

  [[nodiscard]] bool may_step(NodeId node) const;
  bool step_hosts();

  std::chrono::steady_clock::time_point birth_ = std::chrono::steady_clock::now();
  Run run_;  // first, since it owns the pool of everyone's packets
  std::unique_ptr<RealNics> nics_;
  std::map<NodeId, Host> hosts_;
  Deadline alarm_;
  bool hosts_held_ = false;
  std::uint64_t activity_ = 0;
};

}  // namespace hfisim

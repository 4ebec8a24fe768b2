// A run on the SystemC model, in one go or in steps. A phase ends when no event is left.
#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>

#include "hfisim/scenarios/engine/bench/run_options.h"
#include "hfisim/scenarios/engine/devices/modelled_devices.h"
#include "hfisim/scenarios/engine/devices/pumped_devices.h"
#include "hfisim/scenarios/engine/run/run.h"
#include "hfisim/scenarios/engine/script/kernel_turn.h"
#include "hfisim/scenarios/engine/script/side_stack.h"

namespace hfisim {

class RtlLibrary;

enum class Stop { kHalted, kLimit, kQuiet, kFailed };

class SimBench final : public Bench, private WireTap, private Script {
 public:
  /// Waits for the kernel. The scenario and the options outlive it.
  SimBench(const Scenario& scenario, const RunOptions& options, KernelTurn::Holder holder);
  ~SimBench() override;

  /// Builds the cluster, and runs until the traffic starts.
  void connect();
  /// Runs until halt(), until all before `limit` has happened, or until nothing is left to.
  Stop advance(Deadline limit);
  /// Ends advance() once the present delta cycle is over.
  void halt();
  void halt_at(Instant when);
  /// Runs to the end.
  [[nodiscard]] Result finish();

  /// Lets an outage begin though the traffic has drained, since a script may bring more.
  void keep_late_outages(bool keeps) { keeps_late_outages_ = keeps; }
  [[nodiscard]] const std::optional<Failure>& failure() const { return failure_; }
  [[nodiscard]] NamedValues counters() const;
  [[nodiscard]] Run& run() { return run_; }
  [[nodiscard]] SimCluster& cluster() { return *cluster_; }

  Devices& devices() override { return pumped_ ? static_cast<Devices&>(*pumped_) : *modelled_; }
  [[nodiscard]] Instant now() const override { return cluster_ ? cluster_->now() : Instant{}; }
  Instant host_now(NodeId node) override { return cluster_->host(node).now(); }
  void wake(NodeId node) override { cluster_->host(node).wake(); }
  void set_alarm(Deadline when) override;

 private:
  /// Does nothing once a check has failed.
  void unless_failed(const std::function<void()>& body);
  void build_cluster();
  void add_software_hfis();
  void start_nodes();
  [[noreturn]] void run_node(NodeId node, SimHost& host);
  Deadline pump_and_step(NodeId node);
  PacketPtr on_wire(PacketPtr packet, Instant now) override;
  void on_alarm(Instant now);
  void count_work();
  Stop simulate(Deadline limit);
  void run_until_quiet();

  [[nodiscard]] bool look(const SeenPacket& seen) override;
  void act(const SeenPacket& seen, std::vector<std::size_t>& firing) override;

  KernelTurn turn_;
  const Scenario& scenario_;
  const RunOptions& options_;
  std::optional<SideStack> side_stack_;  ///< only with a script
  Run run_;
  std::unique_ptr<RtlLibrary> rtl_;
  std::optional<PumpedDevices> pumped_;
  std::optional<ModelledDevices> modelled_;
  std::optional<Failure> failure_;
  Deadline fault_alarm_;
  Deadline halt_alarm_;
  std::uint64_t work_ = 0;
  bool paused_ = false;
  bool halted_ = false;
  bool keeps_late_outages_ = false;
  std::unique_ptr<SimCluster> cluster_;  // last, so that its threads unwind while the rest exists
};

/// Calls from several threads take turns.
[[nodiscard]] Result run_simulated(const Scenario& scenario, const RunOptions& options);

}  // namespace hfisim

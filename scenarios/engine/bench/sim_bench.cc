#include "hfisim/scenarios/engine/bench/sim_bench.h"

#include <mutex>
#include <utility>

#include "hfisim/rtl_bridge/rtl_library.h"
#include "hfisim/scenarios/engine/devices/modelled_devices.h"
#include "hfisim/scenarios/engine/devices/pumped_devices.h"
#include "hfisim/scenarios/engine/run/run.h"

namespace hfisim {
namespace {

constexpr std::uint64_t kWorkBetweenInterruptChecks = 1 << 13;

class SimBench final : public Bench, private WireTap {
 public:
  SimBench(const Scenario& scenario, const RunOptions& options)
      : scenario_(scenario),
        options_(options),
        run_(scenario, *this, {.trace_folder = options.trace_folder}) {
    if (options.backend == "rtl") rtl_.emplace(options.rtl_library);
  }

  Result execute() {
    try {
      build_cluster();
      if (scenario_.emulates_hfi()) add_software_hfis();
      start_nodes();
      run_until_quiet();
      if (!run_.drained()) run_.report_stall();
      run_.close();
      run_until_quiet();
      if (!run_.handshakes_done()) run_.report_stall();
      run_.judge();
    } catch (const CheckFailure& failure) {
      run_.fail(failure);
    }
    Result result = run_.finish();
    if (pumped_) {
      add_missing(result.counters, run_.nic_counters(*modelled_));
      result.emulated = software_hfi_functions();
    }
    return result;
  }

  Devices& devices() override { return pumped_ ? static_cast<Devices&>(*pumped_) : *modelled_; }
  [[nodiscard]] Instant now() const override { return cluster_ ? cluster_->now() : Instant{}; }
  Instant host_now(NodeId node) override { return cluster_->host(node).now(); }
  void wake(NodeId node) override { cluster_->host(node).wake(); }
  void set_alarm(Deadline when) override { cluster_->set_alarm(when); }

 private:
  void build_cluster() {
    SimHooks hooks{
        .packets = &run_.packets(),
        .tap = scenario_.emulates_hfi() ? nullptr : static_cast<WireTap*>(this),
        .nic_events = [this](std::uint32_t nic) -> EventSink& { return run_.nic_events(nic); },
        .on_alarm = [this](Instant now) { on_alarm(now); }};
    if (rtl_) {
      const std::string& folder = options_.trace_folder;
      hooks.make_receive_core =
          [this, waves = folder.empty() ? "" : folder + "/waves.fst"](std::uint32_t nic) {
            return rtl_->make_core({.nic = nic, .seed = scenario_.seed, .waves_path = waves});
          };
    }
    const auto cluster_of = [&](auto NodeSettings::* device) {
      std::vector<std::decay_t<decltype(scenario_.*device)>> nics;
      for (std::uint32_t nic = 0; nic <= scenario_.nic_of(scenario_.nodes - 1); ++nic) {
        nics.push_back(scenario_.of_nic(nic).*device);
      }
      return std::make_unique<SimCluster>(scenario_.nodes, nics, scenario_.sim, hooks);
    };
    cluster_ = scenario_.nic_kind == NicKind::kHfi ? cluster_of(&NodeSettings::hfi)
                                                   : cluster_of(&NodeSettings::usnic);
    modelled_.emplace(scenario_, *cluster_);
  }

  void add_software_hfis() {
    pumped_.emplace(scenario_, [this](NodeId node) { wake(node); });
    std::vector<DatagramAddress> addresses;
    for (NodeId node = 0; node < scenario_.nodes; ++node) {
      DatagramDriver& port = cluster_->host(node).datagrams();
      pumped_->add_nic(node, port, {&run_.packets(), this, &run_.nic_events(node)});
      addresses.push_back(port.address());
    }
    pumped_->connect(addresses);
  }

  void start_nodes() {
    for (NodeId node = 0; node < scenario_.nodes; ++node) {
      run_.add_node(node);
      cluster_->load(node, [this, node](SimHost& host) { run_node(node, host); });
    }
    run_.connect(run_.introductions());
  }

  [[noreturn]] void run_node(NodeId node, SimHost& host) {
    for (;;) {
      count_work();
      const Deadline deadline = pumped_ ? pump_and_step(node) : run_.step(node);
      if (!run_.started() && run_.handshakes_done()) run_.start_traffic();
      host.sleep_until(deadline);
    }
  }

  Deadline pump_and_step(NodeId node) {
    PumpedNic& nic = pumped_->nic(node);
    // A pump does a bounded batch, so after any work there may be more.
    if (nic.pump(host_now(node))) wake(node);
    const Deadline host_deadline = pumped_->host_is_stalled(node) ? Deadline{} : run_.step(node);
    return earlier(host_deadline, nic.deadline());
  }

  PacketPtr on_wire(PacketPtr packet, Instant now) override {
    count_work();
    return run_.on_wire(std::move(packet), now);
  }

  void on_alarm(Instant now) {
    // The alarm alone keeps a finished simulation going, and must not make a late outage count.
    if (run_.drained() && run_.packets().in_use() == 0) run_.faults().cancel_outages();
    run_.faults().on_alarm(now);
  }

  // An interrupt may run any Python code, which must not be on a simulated host's small stack.
  void count_work() {
    if (++work_ % kWorkBetweenInterruptChecks != 0) return;
    paused_ = true;
    cluster_->pause();
  }

  void run_until_quiet() {
    do {
      paused_ = false;
      cluster_->run();
      options_.check_interrupt();
    } while (paused_);
  }

  const Scenario& scenario_;
  const RunOptions& options_;
  Run run_;
  std::optional<RtlLibrary> rtl_;
  std::optional<PumpedDevices> pumped_;
  std::optional<ModelledDevices> modelled_;
  std::unique_ptr<SimCluster> cluster_;  // last, so that its threads unwind while the rest exists
  std::uint64_t work_ = 0;
  bool paused_ = false;
};

}  // namespace

Result run_simulated(const Scenario& scenario, const RunOptions& options) {
  if (options.backend == "rtl" && scenario.nic_kind != NicKind::kHfi) {
    return skipped(scenario.faults.size(), "it needs the usNIC, and the RTL is an HFI's");
  }
  static std::mutex systemc_kernel;
  const std::scoped_lock one_at_a_time(systemc_kernel);
  return SimBench(scenario, options).execute();
}

}  // namespace hfisim

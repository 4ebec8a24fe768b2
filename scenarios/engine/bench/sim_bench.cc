#include "hfisim/scenarios/engine/bench/sim_bench.h"

#include <mutex>
#include <utility>

#include "hfisim/driver/sim/sim_cluster.h"
#include "hfisim/rtl_bridge/rtl_library.h"
#include "hfisim/scenarios/engine/bench/hfi_route.h"
#include "hfisim/scenarios/engine/run/run.h"

namespace hfisim {
namespace {

constexpr std::uint64_t kWorkBetweenInterruptChecks = 1 << 15;

class SimBench final : public Bench, private WireTap {
 public:
  SimBench(const Scenario& scenario, const RunOptions& options)
      : scenario_(scenario),
        options_(options),
        run_(scenario, *this),
        rtl_(options.backend == "rtl" ? std::optional<RtlLibrary>(options.rtl_library)
                                      : std::nullopt),
        cluster_(
            scenario.nodes, scenario.nic, scenario.sim,
            {.packets = &run_.packets(),
             .tap = this,
             .nic_events = [this](std::uint32_t nic) -> EventSink& { return run_.nic_events(nic); },
             .on_alarm = [this](Instant now) { on_alarm(now); },
             .make_receive_core = core_maker()}) {}

  Result execute() {
    try {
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
    return run_.result();
  }

  [[nodiscard]] Instant now() const override { return cluster_.now(); }
  Instant host_now(NodeId node) override { return cluster_.host(node).now(); }
  void wake(NodeId node) override { cluster_.host(node).wake(); }
  [[nodiscard]] NamedValues nic_counters(NodeId node) const override {
    return cluster_.nic_counters(nic_of(node));
  }
  [[nodiscard]] std::vector<std::string> held(NodeId node) const override {
    return cluster_.held(node);
  }

  void set_stalled(NodeId node, StallUnit unit, bool stalled) override {
    cluster_.set_stalled(node, unit, stalled);
  }
  void set_link_down(NodeId node, bool down) override {
    cluster_.set_link_down(nic_of(node), down);
  }
  void release(PacketPtr packet) override { cluster_.insert(std::move(packet)); }
  void deliver(PacketPtr packet, Route route) override {
    cluster_.insert(std::move(packet), nic_of(route.dst));
  }
  void set_alarm(Deadline when) override { cluster_.set_alarm(when); }

 private:
  [[nodiscard]] std::uint32_t nic_of(NodeId node) const {
    return node / scenario_.nic.nodes_per_nic;
  }

  PacketPtr on_wire(PacketPtr packet, Instant now) override {
    count_work();
    const Route route = hfi_route(*packet, scenario_.nic.nodes_per_nic);
    return run_.on_wire(std::move(packet), route, now);
  }

  decltype(SimHooks::make_receive_core) core_maker() {
    if (!rtl_) return nullptr;
    const std::string& folder = options_.trace_folder;
    return [this, waves = folder.empty() ? "" : folder + "/waves.fst"](std::uint32_t nic) {
      return rtl_->make_core({.nic = nic, .seed = scenario_.seed, .waves_path = waves});
    };
  }

  void on_alarm(Instant now) {
    // The alarm alone keeps a finished simulation going, and must not make a late outage count.
    if (run_.drained() && run_.packets().in_use() == 0) run_.faults().cancel_outages();
    run_.faults().on_alarm(now);
  }

  void start_nodes() {
    std::vector<EndpointAddress> addresses;
    for (NodeId node = 0; node < scenario_.nodes; ++node) {
      addresses.push_back(run_.add_node(node, cluster_.host(node).port()));
      cluster_.load(node, [this, node](SimHost& host) { run_node(node, host); });
    }
    run_.connect(std::move(addresses));
  }

  [[noreturn]] void run_node(NodeId node, SimHost& host) {
    for (;;) {
      count_work();
      const Deadline deadline = run_.step(node);
      if (!run_.started() && run_.handshakes_done()) run_.start_traffic();
      host.sleep_until(deadline);
    }
  }

  // An interrupt may run any Python code, which must not be on a simulated host's small stack.
  void count_work() {
    if (++work_ % kWorkBetweenInterruptChecks != 0) return;
    paused_ = true;
    cluster_.pause();
  }

  void run_until_quiet() {
    do {
      paused_ = false;
      cluster_.run();
      options_.check_interrupt();
    } while (paused_);
  }

  const Scenario& scenario_;
  const RunOptions& options_;
  Run run_;
  std::optional<RtlLibrary> rtl_;
  SimCluster cluster_;  // after run_, so that its threads unwind while their stacks' owners exist
  std::uint64_t work_ = 0;
  bool paused_ = false;
};

}  // namespace

Result run_simulated(const Scenario& scenario, const RunOptions& options) {
  static std::mutex systemc_kernel;
  const std::scoped_lock one_at_a_time(systemc_kernel);
  return SimBench(scenario, options).execute();
}

}  // namespace hfisim

#include "hfisim/scenarios/engine/bench/real_nodes.h"

#include <algorithm>

namespace hfisim {

RealNodes::RealNodes(const Scenario& scenario, const RunOptions& options)
    : run_(scenario, *this,
           {.trace_folder = options.trace_folder,
            .is_wall_time = true,
            .sees_packets = options.backend != "hfi1",
            .only_node = options.node,
            .script = options.script,
            .coverage = options.coverage}) {
  RealSite site{.scenario = scenario, .options = options, .bench = *this, .run = run_};
  for (NodeId node = 0; node < scenario.nodes; ++node) {
    if (options.node.value_or(node) != node) continue;
    site.nodes.push_back(node);
    hosts_[node];
  }
  nics_ = options.backend == "hfi1" ? open_hfi1_nics(site) : open_soft_nics(site);
  for (const NodeId node : site.nodes) run_.add_node(node);
}

Instant RealNodes::now() const { return Instant{std::chrono::steady_clock::now() - birth_}; }

bool RealNodes::may_step(NodeId node) const {
  return !hosts_held_ && !nics_->host_is_stalled(node);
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
  const bool pumped = nics_->pump();
  return step_hosts() || pumped;
}

Deadline RealNodes::deadline() const {
  Deadline next = earlier(alarm_, nics_->deadline());
  for (const auto& [node, host] : hosts_) {
    if (may_step(node)) next = earlier(next, host.woken ? Instant{} : host.deadline);
  }
  return next;
}

void RealNodes::sleep(Instant limit) {
  const Duration wait = *earlier(deadline(), limit) - now();
  if (wait > Duration{0}) nics_->sleep(wait);
}

bool RealNodes::at_rest() const {
  return nics_->idle() &&
         std::ranges::none_of(hosts_, [](const auto& host) { return host.second.woken; });
}

}  // namespace hfisim

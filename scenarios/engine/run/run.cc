#include "hfisim/scenarios/engine/run/run.h"

#include <algorithm>
#include <utility>

#include <fmt/core.h>

#include "hfisim/base/counted.h"
#include "hfisim/driver/hfi_eager/eager_datagrams.h"
#include "hfisim/scenarios/engine/input/names.h"
#include "hfisim/scenarios/engine/input/quantity.h"
#include "hfisim/scenarios/engine/trace/tracer.h"

namespace hfisim {
namespace {

constexpr Duration kDefaultPatience = std::chrono::seconds{60};
// However short the timers, the queues of a slow link take this long to empty.
constexpr Duration kLeastPatience = std::chrono::seconds{1};
constexpr std::size_t kMostWaitsPerNode = 4;
constexpr std::size_t kMostLines = 16;

bool expects_unreachable(const Scenario& scenario) {
  return std::ranges::any_of(scenario.streams, &Stream::expects_unreachable);
}

Duration patience(const Scenario& scenario) {
  if (scenario.watchdog) return *scenario.watchdog;
  // Where a stack is meant to give up, the watchdog must not do so first.
  double slowest = scenario.timer_scale;
  for (const auto& [node, settings] : scenario.special_nodes) {
    slowest = std::max(slowest, settings.timer_scale);
  }
  const double factor = slowest * (expects_unreachable(scenario) ? 100 : 1);
  Duration longest_hold{0};
  for (const FaultRule& rule : scenario.faults) longest_hold = std::max(longest_hold, rule.by);
  return std::max(scaled(kDefaultPatience, factor), kLeastPatience) + 2 * longest_hold;
}

Duration last_posting(const Scenario& scenario) {
  Duration last{0};
  for (const Stream& stream : scenario.streams) {
    last = std::max({last, stream.entry.at, stream.entry.recv_at,
                     stream.entry.cancel_at.value_or(last),
                     stream.entry.recv_cancel_at.value_or(last)});
  }
  return last;
}

void shorten(std::vector<std::string>& lines, std::size_t most) {
  if (lines.size() <= most) return;
  const std::size_t dropped = lines.size() - most;
  lines.resize(most);
  lines.back() += fmt::format(" (+{} more)", dropped);
}

void add_counters(NamedValues& all, NodeId node, std::string_view unit,
                  const NamedValues& counters) {
  for (const auto& [name, value] : counters) {
    all.push_back({fmt::format("node{}.{}.{}", node, unit, name), value});
  }
}

}  // namespace

Run::Run(const Scenario& scenario, Bench& bench, const WireOptions& options)
    : scenario_(scenario),
      bench_(bench),
      expects_unreachable_(expects_unreachable(scenario)),
      coverage_(options.coverage),
      ledger_{Scoreboard(scenario.streams, scenario.seed,
                         [this](NodeId node) { return runs_here(node); })},
      wire_(scenario, *this, story_, ledger_.digest, options),
      watchdog_(patience(scenario), scenario.nodes, [this] { return progress(); }) {}

EventSink& Run::add_teller(Story::Subject subject, std::size_t number) {
  EventSink& teller = tellers_.emplace_back(story_, site(), subject, number);
  teller.coverage = coverage_;
  return teller;
}

EventSink& Run::nic_events(std::uint32_t nic, bool is_carrier) {
  EventSink& teller = add_teller(Story::Subject::kNic, nic);
  if (Tracer* tracer = wire_.tracer()) teller.probe = &tracer->add_probe(nic, is_carrier);
  return teller;
}

StackEnvironment Run::environment_of(NodeId node) {
  Attachment nic = bench_.devices().attachment(node);
  if (scenario_.protocol().driver == DriverKind::kDatagrams && nic.datagrams == nullptr) {
    nic = {.datagrams = (eager_drivers_[node] = make_eager_datagram_driver(*nic.hfi)).get()};
  }
  StackEnvironment environment{
      .hfi = nic.hfi,
      .datagrams = nic.datagrams,
      .host = scenario_.nic_of(node),
      .self = node,
      .events = &add_teller(Story::Subject::kNode, node),
      .timer_scale = scenario_.of_node(node).timer_scale,
      // In any other scenario a dead peer fails the run, which a stall reports far sooner.
      .watches_idle_peers = expects_unreachable_};
  if (scenario_.protocol().can.shared_memory && scenario_.nodes_per_nic() > 1) {
    environment.shared_memory =
        &hubs_[environment.host].open([this, node] { bench_.wake(node); }, nic.datagrams);
  }
  return environment;
}

void Run::add_node(NodeId node) {
  const auto open_endpoint = [this, node,
                              environment = environment_of(node)](std::uint64_t restarts) mutable {
    environment.seed = RandomStream(scenario_.seed, "stack", node + (restarts << 32)).next();
    return scenario_.of_node(node).stack->build(environment);
  };
  nodes_.try_emplace(node, node, scenario_, open_endpoint, bench_, ledger_);
}

std::vector<Introduction> Run::introductions() const {
  std::vector<Introduction> all;
  for (const auto& [id, node] : nodes_) {
    for (const NodeId peer : scenario_.peers[id]) {
      all.push_back({{id, peer}, node.endpoint().address_for(peer)});
    }
  }
  return all;
}

void Run::connect(const std::vector<Introduction>& introductions) {
  for (const auto& [route, address] : introductions) {
    if (runs_here(route.dst)) nodes_.at(route.dst).connect(route.src, address);
  }
  give_out_streams();
}

void Run::give_out_streams() {
  for (; streams_given_ < scenario_.streams.size(); ++streams_given_) {
    const Stream& stream = scenario_.streams[streams_given_];
    for (const NodeId node : {stream.src, stream.dst}) {
      if (runs_here(node)) nodes_.at(node).add_stream(streams_given_);
    }
  }
}

void Run::on_traffic_added() {
  expects_unreachable_ = expects_unreachable(scenario_);
  for (auto& [id, node] : nodes_) {
    for (const NodeId peer : scenario_.peers[id]) {
      if (node.knows(peer)) continue;
      node.connect(peer, nodes_.at(peer).endpoint().address_for(id));
      bench_.wake(id);
    }
  }
  for (StreamId id = streams_given_; id < scenario_.streams.size(); ++id) {
    bench_.wake(scenario_.streams[id].src);
    bench_.wake(scenario_.streams[id].dst);
  }
  give_out_streams();
  watchdog_.set_patience(patience(scenario_));
  if (origin_) watchdog_.wait_until(*origin_ + last_posting(scenario_));
}

void Run::on_fault_added() { watchdog_.set_patience(patience(scenario_)); }

bool Run::handshakes_done() const {
  return std::ranges::all_of(nodes_,
                             [](const auto& entry) { return entry.second.handshakes_done(); });
}

void Run::start_traffic() {
  origin_ = ledger_.last_completion = bench_.now();
  watchdog_.wait_until(*origin_ + last_posting(scenario_));
  wire_.start(*origin_);
  for (auto& [id, node] : nodes_) node.start(*origin_);
  wake_all();
}

bool Run::drained() const {
  return started() && !wire_.faults().has_packets_to_come() &&
         std::ranges::all_of(nodes_, [](const auto& entry) { return entry.second.drained(); });
}

void Run::judge_traffic() {
  wire_.faults().stop();
  ledger_.scoreboard.judge_drained();
  check_leaks();
}

void Run::close() {
  for (auto& [id, node] : nodes_) node.disconnect(expects_unreachable_);
  wake_all();
}

void Run::judge() {
  ledger_.scoreboard.check_idle_buffers();
  check_leaks();
}

Deadline Run::step(NodeId node) {
  watchdog_.on_host_step();
  Tracer* const tracer = wire_.tracer();
  if (tracer == nullptr) return nodes_.at(node).step();
  const Instant began = bench_.host_now(node);
  const Deadline deadline = nodes_.at(node).step();
  tracer->on_turn(node, began, bench_.host_now(node), ledger_.scoreboard.bytes_verified());
  return deadline;
}

PacketPtr Run::on_wire(PacketPtr packet, Instant now) {
  watchdog_.on_packet(now);
  return wire_.carry(std::move(packet), now);
}

void Run::on_unseen_packet(NodeId sender, Instant now) {
  watchdog_.on_packet(now);
  wire_.count_unseen(sender);
}

void Run::address_packet(Route route, Bytes packet) {
  nodes_.at(route.src).endpoint().inspect().address_packet(route.dst, packet);
}

void Run::ask_application(const FaultRule& rule) {
  Node& node = nodes_.at(rule.node);
  if (rule.action == Action::kRevoke) {
    node.revoke(rule.communicator);
  } else {
    ensure(rule.action == Action::kRestart,
           "each action on a host has a branch in ask_application()");
    node.restart();
  }
  bench_.wake(rule.node);
}

std::optional<std::uint64_t> Run::progress() const {
  if (wire_.faults().outage_under_way() || !joint_progress_) return std::nullopt;
  return own_progress() + *joint_progress_;
}

std::uint64_t Run::own_progress() const {
  std::uint64_t sum = ledger_.completions;
  for (const auto& [id, node] : nodes_) sum += node.endpoint().inspect().advances();
  return sum;
}

void Run::wake_all() {
  for (const auto& [id, node] : nodes_) bench_.wake(id);
}

void Run::check_leaks() const {
  // A receive whose sender became unreachable rightly stays posted, with all that it holds.
  std::vector<bool> excused(scenario_.nodes);
  for (const Stream& stream : scenario_.streams) {
    if (stream.expects_unreachable()) excused[stream.dst] = true;
  }
  std::vector<std::string> lines;
  for (const auto& [id, node] : nodes_) {
    if (excused[id]) continue;
    for (const auto& held : {node.endpoint().inspect().held(), bench_.devices().held(id)}) {
      for (const std::string& thing : held) {
        lines.push_back(fmt::format("node {} still holds {}", id, thing));
      }
    }
  }
  shorten(lines, kMostLines);
  if (!lines.empty()) throw CheckFailure("leak", join(lines, "\n"));
}

void Run::report_stall() {
  // A wrong match is a likelier cause than a symptom.
  ledger_.scoreboard.messages().judge_shared_receives();
  throw CheckFailure("watchdog", "the run has stalled: nothing is left to happen");
}

std::string Run::who_waits() const {
  std::vector<std::string> waits;
  for (const auto& [id, node] : nodes_) {
    std::vector<std::string> awaited = node.awaited();
    shorten(awaited, kMostWaitsPerNode);
    for (const std::string& thing : awaited) {
      waits.push_back(fmt::format("\nnode {} waits for {}", id, thing));
    }
  }
  std::vector<std::string> suspects;
  for (std::size_t index = 0; index < scenario_.faults.size(); ++index) {
    if (const std::uint64_t times = wire_.faults().tally(index).fired; times > 0) {
      suspects.push_back(fmt::format("\nfault[{}] ({}) fired {}", index,
                                     name_of(scenario_.faults[index].action),
                                     counted(times, "time")));
    }
  }
  shorten(waits, kMostLines);
  shorten(suspects, kMostWaitsPerNode);
  return join(waits, "") + join(suspects, "");
}

void Run::fail(const CheckFailure& failure) {
  const std::string_view check = failure.check();
  failure_ = to_failure(failure);
  if (check == "invariant" || check == "dma") {
    failure_->message += "\nat " + spell_roughly(bench_.now() - origin_.value_or(Instant{}));
  }
  if (check == "watchdog" || check == "invariant" || check == "connection") {
    failure_->message += who_waits();
  }
}

NamedValues Run::nic_counters(const Devices& devices) const {
  NamedValues all;
  for (const auto& [id, node] : nodes_) add_counters(all, id, "nic", devices.counters(id));
  for (const auto& [id, driver] : eager_drivers_) add_counters(all, id, "nic", driver->counters());
  return all;
}

NamedValues Run::counters() const {
  if (nodes_.empty()) return {};  // the run failed before it had any, and perhaps any devices
  NamedValues all = nic_counters(bench_.devices());
  for (const auto& [id, node] : nodes_) {
    add_counters(all, id, "host", node.counters());
  }
  return all;
}

Result Run::finish() {
  Result result{.verdict = failure_ ? Verdict::kFail : Verdict::kPass,
                .failure = failure_,
                .digest = ledger_.digest.value(),
                .time = ledger_.last_completion - origin_.value_or(ledger_.last_completion),
                .mean_latency = ledger_.scoreboard.latency().mean(),
                .bytes_verified = ledger_.scoreboard.bytes_verified(),
                .counters = counters(),
                .story = story_.lines(origin_.value_or(Instant{}))};
  wire_.finish(result);
  for (const auto& [id, node] : nodes_) {
    for (const std::string& line : node.endpoint().inspect().closing_report()) {
      result.story.push_back(
          {Duration::max(), fmt::format("{:>9}  node {} {}", "closing", id, line)});
    }
  }
  return result;
}

}  // namespace hfisim

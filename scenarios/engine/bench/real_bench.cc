// No process can see that a whole run has gone quiet, so each phase ends by agreement: the
// processes compare their states in rounds. A process with all the nodes agrees with itself.
#include "hfisim/scenarios/engine/bench/real_bench.h"

#include <algorithm>
#include <thread>
#include <utility>

#include <fmt/core.h>

#include "hfisim/scenarios/engine/bench/device_ports.h"
#include "hfisim/scenarios/engine/bench/real_nodes.h"
#include "hfisim/scenarios/engine/devices/pumped_nic.h"
#include "hfisim/scenarios/engine/input/hex.h"

namespace hfisim {
namespace {

constexpr Duration kLongestRound = std::chrono::milliseconds{20};
constexpr Duration kBetweenCollections = std::chrono::milliseconds{1};

/// Another process has ended the run, and its result says why.
struct EndedElsewhere {};

bool is_result(const Table& message) { return find(message, "verdict") != nullptr; }

/// A number in a list.
template <class T>
T part(const Value& list, std::size_t index) {
  return static_cast<T>(std::get<std::int64_t>(std::get<List>(list.data).at(index).data));
}

class RealBench {
 public:
  RealBench(const Scenario& scenario, const RunOptions& options)
      : options_(options),
        rendezvous_(options.rendezvous != nullptr ? *options.rendezvous : alone_),
        nodes_(scenario, options),
        run_(nodes_.run()) {}

  [[nodiscard]] NamedValues counters() const { return run_.counters(); }
  [[nodiscard]] std::optional<std::string> shortcoming() const {
    return nodes_.nics().shortcoming();
  }

  /// All the processes skip the run if one has a reason to.
  Result execute(std::optional<std::string> reason_to_skip, std::size_t fault_rules) {
    try {
      List own_reasons;
      if (reason_to_skip) own_reasons.push_back({std::move(*reason_to_skip)});
      if (const List reasons = exchange_lists(std::move(own_reasons)); !reasons.empty()) {
        return skipped(fault_rules, std::get<std::string>(reasons.front().data));
      }
      run_phases();
    } catch (const CheckFailure& failure) {
      run_.fail(failure);
    } catch (const DriverError& error) {
      run_.fail(CheckFailure("device", error.what()));
    } catch (const EndedElsewhere&) {  // NOLINT(bugprone-empty-catch): the results will say why
    }
    Result own = run_.finish();
    Table trace = std::exchange(own.trace, {});
    Result joint = gather_results(as_plain_data(own));
    joint.trace = std::move(trace);
    return joint;
  }

 private:
  enum class Settle { kNo, kYes };

  void run_phases() {
    exchange_addresses();
    work_until([this] { return run_.handshakes_done(); }, Settle::kNo);
    // The processes start a few milliseconds apart. No host may answer a packet before its own
    // receives are posted and its faults are armed.
    nodes_.hold_hosts(true);
    (void)exchange({});
    nodes_.hold_hosts(false);
    run_.start_traffic();
    work_until([this] { return run_.drained(); }, Settle::kYes);

    exchange_shared_sends();
    compare_active_orders();
    run_.judge_traffic();
    (void)exchange({});
    run_.close();
    work_until([this] { return run_.handshakes_done() && run_.drained(); }, Settle::kYes);
    run_.judge();
  }

  void exchange_addresses() {
    List own_ports;
    for (const DatagramAddress& address : nodes_.nics().addresses()) {
      own_ports.push_back({to_hex(address)});
    }
    std::vector<DatagramAddress> ports;
    for (const Value& hex : exchange_lists(std::move(own_ports))) {
      ports.push_back(parse_hex(std::get<std::string>(hex.data)));
    }

    List own;
    for (const auto& [route, address] : run_.introductions()) {
      own.push_back({List{integer(route.src), integer(route.dst), {to_hex(address)}}});
    }
    std::vector<Introduction> introductions;
    for (const Value& item : exchange_lists(std::move(own))) {
      introductions.push_back(
          {{part<NodeId>(item, 0), part<NodeId>(item, 1)},
           parse_hex(std::get<std::string>(std::get<List>(item.data).at(2).data))});
    }
    nodes_.nics().connect(ports);
    run_.connect(introductions);
    connected_ = true;
  }

  void exchange_shared_sends() {
    std::vector<MessageId>& sends = run_.scoreboard().shared_sends();
    List own;
    for (const MessageId& send : std::exchange(sends, {})) {
      own.push_back({List{integer(send.stream), integer(send.index)}});
    }
    for (const Value& item : exchange_lists(std::move(own))) {
      sends.push_back({part<StreamId>(item, 0), part<std::uint64_t>(item, 1)});
    }
  }

  void compare_active_orders() {
    ActiveBoard& board = run_.scoreboard().active();
    List own;
    for (const auto& [route, hash] : board.sent_orders()) {
      own.push_back({List{integer(route.first), integer(route.second), integer(hash)}});
    }
    ActiveBoard::Orders sent;
    for (const Value& item : exchange_lists(std::move(own))) {
      sent[{part<NodeId>(item, 0), part<NodeId>(item, 1)}] = part<std::uint64_t>(item, 2);
    }
    board.judge_orders(sent);
  }

  /// With Settle::kYes the goal must hold everywhere for two rounds in a row, with no packet under
  /// way and no host stirring in between.
  template <class Goal>
  void work_until(const Goal& goal, Settle settle) {
    const auto stuck = [&] { return nodes_.at_rest() && !nodes_.deadline(); };
    bool all_reached = false;
    for (std::int64_t earlier_activity = -1;;) {
      work(nodes_.now() + kLongestRound,
           [&] { return stuck() || (goal() && (!all_reached || nodes_.at_rest())); });
      const std::vector<Table> states =
          exchange({{"reached", {goal()}},
                    {"at_rest", {nodes_.at_rest()}},
                    {"stuck", {stuck()}},
                    {"no_outage", {!run_.faults().outage_under_way()}},
                    {"progress", integer(run_.own_progress())},
                    {"activity", integer(nodes_.activity())}});
      const auto all = [&states](std::string_view key) {
        return std::ranges::all_of(states,
                                   [key](const Table& one) { return member_as<bool>(one, key); });
      };
      const auto sum = [&states](std::string_view key) {
        std::int64_t total = 0;
        for (const Table& state : states) total += member_as<std::int64_t>(state, key);
        return total;
      };
      run_.set_joint_progress(all("no_outage") ? std::optional(sum("progress")) : std::nullopt);
      const std::int64_t activity = sum("activity");
      const bool nothing_stirred = std::exchange(earlier_activity, activity) == activity;

      all_reached = all("reached");
      if (all_reached) {
        if (settle == Settle::kNo || (all("at_rest") && nothing_stirred)) return;
        // Settling takes milliseconds, and an outage that began in them would test nothing.
        run_.faults().cancel_outages();
      } else if (all("stuck") && nothing_stirred) {
        exchange_shared_sends();
        run_.report_stall();
      }
    }
  }

  /// Until `limit`, or until there is nothing to do and `enough` holds.
  template <class Enough>
  void work(Instant limit, const Enough& enough) {
    options_.check_interrupt();
    while (nodes_.now() < limit) {
      if (connected_ && nodes_.take_turn()) continue;
      if (enough()) return;
      nodes_.sleep(limit);
    }
  }

  /// The nodes go on working while the round is open.
  std::vector<Table> exchange(Table message) {
    rendezvous_.offer(std::move(message));
    round_is_open_ = true;
    std::optional<std::vector<Table>> round;
    while (!(round = rendezvous_.collect())) {
      work(nodes_.now() + kBetweenCollections, [] { return false; });
    }
    round_is_open_ = false;
    if (std::ranges::any_of(*round, is_result)) throw EndedElsewhere{};
    return std::move(*round);
  }

  /// Every process's items, in node order.
  List exchange_lists(List own) {
    List all;
    for (const Table& message : exchange({{"items", {std::move(own)}}})) {
      const List& items = member_as<List>(message, "items");
      all.insert(all.end(), items.begin(), items.end());
    }
    return all;
  }

  std::vector<Table> wait_for_round() {
    for (;;) {
      if (auto round = rendezvous_.collect()) return std::move(*round);
      options_.check_interrupt();
      std::this_thread::sleep_for(kBetweenCollections);
    }
  }

  /// A process that has finished offers its result until all the others do too.
  Result gather_results(const Table& own) {
    try {
      if (round_is_open_) (void)wait_for_round();
      for (;;) {
        rendezvous_.offer(own);
        const std::vector<Table> round = wait_for_round();
        if (std::ranges::all_of(round, is_result)) return joint_result(round);
      }
    } catch (const CheckFailure& lost_peer) {
      Result result = joint_result({own});
      result.fail(to_failure(lost_peer));
      return result;
    }
  }

  const RunOptions& options_;
  LoneRendezvous alone_;
  Rendezvous& rendezvous_;
  RealNodes nodes_;
  Run& run_;
  bool connected_ = false;
  bool round_is_open_ = false;
};

std::optional<std::string> beyond_software(const Scenario& scenario) {
  if (scenario.has_hfi() || scenario.nodes_per_nic() == 1) return std::nullopt;
  return "its nodes share a usNIC, which only a simulation has";
}

std::optional<std::string> reason_to_skip(const Scenario& scenario, const NamedValues& counters) {
  if (scenario.tunes_simulation) return "it sets [timing] or [switch], which only a simulation has";
  const auto without_node = [](std::string_view name) { return name.substr(name.find('.') + 1); };
  for (const Expectation& expectation : scenario.expectations) {
    if (expectation.kind == Expectation::Kind::kTime) {
      return "it bounds the run's time, which only a simulation repeats";
    }
    if (expectation.kind != Expectation::Kind::kCounter) continue;
    const std::string_view wanted = without_node(expectation.counter);
    if (std::ranges::none_of(counters, [&](const NamedValue& counter) {
          return without_node(counter.name) == wanted;
        })) {
      return fmt::format("it expects {}, which only a simulated NIC or switch counts", wanted);
    }
  }
  return std::nullopt;
}

}  // namespace

Result run_in_real_time(const Scenario& scenario, const RunOptions& options) {
  const bool is_hfi1 = options.backend == "hfi1";
  auto beyond = is_hfi1 ? beyond_hfi1(scenario) : beyond_software(scenario);
  if (is_hfi1 && options.script != nullptr) {
    beyond = "a script needs the packets, and on hfi1 the kernel cuts them";
  }
  if (beyond) {
    (void)describe_device_port(options);  // a missing backend is no skip
    return skipped(scenario.faults.size(), std::move(*beyond));
  }
  RealBench bench(scenario, options);
  auto reason = bench.shortcoming();
  if (!reason) reason = reason_to_skip(scenario, bench.counters());
  Result result = bench.execute(std::move(reason), scenario.faults.size());
  if (result.verdict == Verdict::kSkip) return result;
  if (scenario.has_hfi() && !is_hfi1) result.emulated = software_hfi_functions();
  return result;
}

}  // namespace hfisim

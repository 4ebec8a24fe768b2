// No process can see that a whole run has gone quiet, so each phase ends by agreement: the
// processes compare their states in rounds. A process with all the nodes agrees with itself.
#include "hfisim/scenarios/engine/bench/real_bench.h"

#include <algorithm>
#include <thread>
#include <utility>

#include <fmt/core.h>

#include "hfisim/scenarios/engine/bench/device_ports.h"
#include "hfisim/scenarios/engine/bench/real_nodes.h"
#include "hfisim/scenarios/engine/input/hex.h"

namespace hfisim {
namespace {

constexpr Duration kLongestRound = std::chrono::milliseconds{20};
constexpr Duration kBetweenCollections = std::chrono::milliseconds{1};

/// Another process has ended the run, and its result says why.
struct EndedElsewhere {};

bool is_result(const Table& message) { return find(message, "verdict") != nullptr; }

class RealBench {
 public:
  RealBench(const Scenario& scenario, const RunOptions& options)
      : options_(options),
        rendezvous_(options.rendezvous != nullptr ? *options.rendezvous : alone_),
        nodes_(scenario, options),
        run_(nodes_.run()) {}

  Result execute() {
    try {
      run_phases();
    } catch (const CheckFailure& failure) {
      run_.fail(failure);
    } catch (const DriverError& error) {
      run_.fail(CheckFailure("device", error.what()));
    } catch (const EndedElsewhere&) {  // NOLINT(bugprone-empty-catch): the results will say why
    }
    return gather_results();
  }

 private:
  enum class Settle { kNo, kYes };

  void run_phases() {
    exchange_addresses();
    work_until([this] { return run_.handshakes_done(); }, Settle::kNo);
    // The processes start at slightly different times. No host may answer a packet before its own
    // receives are posted and its faults are armed.
    nodes_.hold_hosts(true);
    (void)exchange({});
    nodes_.hold_hosts(false);
    run_.start_traffic();
    work_until([this] { return run_.drained(); }, Settle::kYes);

    exchange_shared_sends();
    run_.close();
    work_until([this] { return run_.handshakes_done() && run_.drained(); }, Settle::kYes);
    run_.judge();
  }

  void exchange_addresses() {
    List own;
    for (const auto& [endpoint, port] : nodes_.addresses()) {
      own.push_back({Table{{"endpoint", {to_hex(endpoint)}}, {"port", {to_hex(port)}}}});
    }
    std::vector<RealNodes::Address> all;
    for (const Value& value : exchange_lists(std::move(own))) {
      const auto& address = std::get<Table>(value.data);
      all.push_back({parse_hex(member_as<std::string>(address, "endpoint")),
                     parse_hex(member_as<std::string>(address, "port"))});
    }
    nodes_.connect(all);
    connected_ = true;
  }

  void exchange_shared_sends() {
    std::vector<MessageId>& sends = run_.scoreboard().shared_sends();
    List own;
    for (const MessageId& send : std::exchange(sends, {})) {
      own.push_back({List{integer(send.stream), integer(send.index)}});
    }
    for (const Value& value : exchange_lists(std::move(own))) {
      const auto& pair = std::get<List>(value.data);
      sends.push_back({static_cast<StreamId>(std::get<std::int64_t>(pair.at(0).data)),
                       static_cast<std::uint64_t>(std::get<std::int64_t>(pair.at(1).data))});
    }
  }

  /// With Settle::kYes the goal must hold everywhere for two rounds in a row, with no packet under
  /// way and no host stirring in between.
  template <class Goal>
  void work_until(const Goal& goal, Settle settle) {
    const auto reached = [&] { return goal() && (settle == Settle::kNo || nodes_.at_rest()); };
    const auto stuck = [&] { return nodes_.at_rest() && !nodes_.deadline(); };
    for (std::int64_t earlier_activity = -1;;) {
      work(nodes_.now() + kLongestRound, [&] { return reached() || stuck(); });
      bool all_reached = true;
      bool all_stuck = true;
      std::int64_t activity = 0;
      for (const Table& state : exchange({{"reached", {reached()}},
                                          {"stuck", {stuck()}},
                                          {"activity", integer(nodes_.activity())}})) {
        all_reached &= member_as<bool>(state, "reached");
        all_stuck &= member_as<bool>(state, "stuck");
        activity += member_as<std::int64_t>(state, "activity");
      }
      const bool nothing_stirred = std::exchange(earlier_activity, activity) == activity;
      if (all_reached && (settle == Settle::kNo || nothing_stirred)) return;
      if (all_stuck && nothing_stirred) {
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
  Result gather_results() {
    const Table own = as_plain_data(run_.result());
    try {
      if (round_is_open_) (void)wait_for_round();
      for (;;) {
        rendezvous_.offer(own);
        const std::vector<Table> round = wait_for_round();
        if (std::ranges::all_of(round, is_result)) return joint_result(round);
      }
    } catch (const CheckFailure& lost_peer) {
      Result result = joint_result({own});
      result.verdict = Verdict::kFail;
      if (!result.failure) result.failure = {lost_peer.check(), lost_peer.what()};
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

std::optional<std::string> reason_to_skip(const Scenario& scenario) {
  if (scenario.tunes_simulation) return "it sets [timing] or [switch], which only a simulation has";
  const NamedValues counters = SoftHfi::zero_counters(scenario.nic);
  for (const Expectation& expectation : scenario.expectations) {
    const std::string& counter = expectation.counter;
    const std::string name = counter.substr(counter.rfind('.') + 1);
    if (counter.find(".nic.") != std::string::npos &&
        std::ranges::find(counters, name, &NamedValue::name) == counters.end()) {
      return fmt::format("it expects {}, which needs the simulated switch or exact timing", name);
    }
  }
  return std::nullopt;
}

}  // namespace

Result run_in_real_time(const Scenario& scenario, const RunOptions& options) {
  Result result;
  if (const std::optional<std::string> reason = reason_to_skip(scenario)) {
    (void)open_device_port(options);  // a missing backend is no skip
    result = {.verdict = Verdict::kSkip, .failure = Failure{"backend", *reason}};
    result.faults.resize(scenario.faults.size());
  } else {
    result = RealBench(scenario, options).execute();
  }
  result.emulated = {"PIO",           "SDMA",     "link credits",  "header queue",
                     "eager buffers", "RcvArray", "tidflow table", "header suppression",
                     "RHF errors"};
  return result;
}

}  // namespace hfisim

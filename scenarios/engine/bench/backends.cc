#include "hfisim/scenarios/engine/bench/backends.h"

#include <ctime>

#include <fmt/core.h>

#include "hfisim/base/errors.h"
#include "hfisim/scenarios/engine/bench/device_ports.h"
#include "hfisim/scenarios/engine/bench/real_bench.h"
#include "hfisim/scenarios/engine/bench/sim_bench.h"

namespace hfisim {

double thread_cpu_seconds() {
  timespec time{};
  clock_gettime(CLOCK_THREAD_CPUTIME_ID, &time);
  return static_cast<double>(time.tv_sec) + static_cast<double>(time.tv_nsec) * 1e-9;
}

bool is_simulated(const RunOptions& options) {
  return options.backend == "model" || options.backend == "rtl";
}

std::optional<std::string> reason_not_to_simulate(const Scenario& scenario,
                                                  const RunOptions& options) {
  if (options.backend != "rtl" || scenario.nic_kind == NicKind::kHfi) return std::nullopt;
  return "it needs the usNIC, and the RTL is an HFI's";
}

void judge_totals(const Scenario& scenario, Result& result) {
  try {
    check_all_fired(scenario.faults, result.faults);
    check_expectations(scenario.expectations, result.counters, result.time, result.disorder);
  } catch (const CheckFailure& failure) {
    result.fail(to_failure(failure));
  }
}

std::string describe_backend(const RunOptions& options) {
  if (!is_simulated(options)) return describe_device_port(options);
  return options.backend == "rtl" ? "the SystemC model with Verilated RTL in lockstep"
                                  : "the SystemC model";
}

void check_options(const Scenario& scenario, const RunOptions& options) {
  if (!options.node) return;
  if (*options.node >= scenario.nodes) {
    throw InputError(fmt::format("--node {}: the scenario has nodes 0 to {}", *options.node,
                                 scenario.nodes - 1));
  }
  if (scenario.nodes_per_nic() != 1) {
    throw InputError("nic.nodes_per_nic: nodes that share a NIC cannot be split up by --node");
  }
  const auto refuse = [](std::string_view path, std::string_view key) {
    throw InputError(fmt::format(
        "{}.{}: it must see every node, and with --node a process sees only its own", path, key));
  };
  for (const Expectation& expectation : scenario.expectations) {
    if (expectation.kind == Expectation::Kind::kOrder) refuse("expect", "order");
  }
  for (std::size_t index = 0; index < scenario.faults.size(); ++index) {
    const FaultRule& rule = scenario.faults[index];
    const std::string path = fmt::format("fault[{}]", index);
    if (rule.armed_by) refuse(path, "armed_by");
    if (rule.action == Action::kHold) refuse(path, "release");
    if (const auto key = tracked_key(rule.selection, *scenario.protocol().decoder)) {
      refuse(path, *key);
    }
    // With two nodes, naming one end names the other.
    const bool has_one_source = rule.selection.src || (rule.selection.dst && scenario.nodes == 2);
    if ((!rule.trigger.nth.empty() || rule.trigger.every) && !has_one_source) {
      throw InputError(fmt::format(
          "fault[{}]: with --node, a rule that counts must name src, since each process sees only "
          "the packets that it sends",
          index));
    }
  }
}

Result run_scenario(const Scenario& scenario, const RunOptions& options) {
  check_options(scenario, options);
  if (const auto reason = reason_not_to_simulate(scenario, options)) {
    return skipped(scenario.faults.size(), *reason);
  }
  const double start = thread_cpu_seconds();
  Result result = is_simulated(options) ? run_simulated(scenario, options)
                                        : run_in_real_time(scenario, options);
  if (result.verdict == Verdict::kPass) judge_totals(scenario, result);
  result.cpu_seconds = thread_cpu_seconds() - start;
  return result;
}

}  // namespace hfisim

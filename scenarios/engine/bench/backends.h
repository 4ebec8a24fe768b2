// Runs a scenario on a backend chosen by name. python/hfisim/_backends.toml lists the names.
#pragma once

#include <optional>
#include <string>

#include "hfisim/scenarios/engine/bench/run_options.h"
#include "hfisim/scenarios/engine/run/result.h"
#include "hfisim/scenarios/engine/scenario/scenario.h"

namespace hfisim {

[[nodiscard]] bool is_simulated(const RunOptions& options);
/// Why a simulated backend cannot run the scenario, if it cannot.
[[nodiscard]] std::optional<std::string> reason_not_to_simulate(const Scenario& scenario,
                                                                const RunOptions& options);
[[nodiscard]] double thread_cpu_seconds();

/// What the backend would run on here, in a line. Throws BackendUnavailable.
[[nodiscard]] std::string describe_backend(const RunOptions& options);

/// Throws InputError for what only these options make invalid, and otherwise does nothing.
void check_options(const Scenario& scenario, const RunOptions& options);

/// Throws InputError and BackendUnavailable.
[[nodiscard]] Result run_scenario(const Scenario& scenario, const RunOptions& options);

/// The checks that need the figures of every node: of faults and of [expect]. It fails the result.
void judge_totals(const Scenario& scenario, Result& result);

}  // namespace hfisim

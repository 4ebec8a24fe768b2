#pragma once

#include "hfisim/scenarios/engine/bench/run_options.h"
#include "hfisim/scenarios/engine/run/result.h"
#include "hfisim/scenarios/engine/scenario/scenario.h"

namespace hfisim {

/// Runs the scenario on the SystemC model. Calls from several threads take turns.
[[nodiscard]] Result run_simulated(const Scenario& scenario, const RunOptions& options);

}  // namespace hfisim

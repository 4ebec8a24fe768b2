#pragma once

#include "hfisim/scenarios/engine/bench/backends.h"

namespace hfisim {

/// Runs the scenario on the SystemC model. Calls from several threads take turns.
[[nodiscard]] Result run_simulated(const Scenario& scenario, const RunOptions& options);

}  // namespace hfisim

#pragma once

#include "hfisim/scenarios/engine/bench/run_options.h"
#include "hfisim/scenarios/engine/run/result.h"
#include "hfisim/scenarios/engine/scenario/scenario.h"

namespace hfisim {

/// Runs the scenario on real ports or adapters, alone or in step with other processes.
[[nodiscard]] Result run_in_real_time(const Scenario& scenario, const RunOptions& options);

}  // namespace hfisim

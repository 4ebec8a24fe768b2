// Runs a scenario on a backend chosen by name.
#pragma once

#include <functional>
#include <stdexcept>
#include <string>
#include <string_view>

#include "hfisim/scenarios/engine/run/result.h"
#include "hfisim/scenarios/engine/scenario/scenario.h"

namespace hfisim {

/// The backend cannot run anything here. The message says what it lacks.
class BackendUnavailable : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

struct RunOptions {
  /// Called many times a second, on the caller's stack. It abandons the run by throwing.
  std::function<void()> check_interrupt = [] {};
};

/// Throws InputError for a name that is no backend's, and BackendUnavailable.
[[nodiscard]] Result run_scenario(const Scenario& scenario, std::string_view backend,
                                  const RunOptions& options = {});

/// The backend's name as results spell it. Throws InputError.
[[nodiscard]] std::string_view backend_name(std::string_view typed);

}  // namespace hfisim

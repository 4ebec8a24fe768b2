// The fabric behind `hfisim exec`. Whenever a program has done something, the model runs until
// nothing is left to happen, so simulated time passes only while the NICs work. Faults, the capture
// and the story follow the host's clock, as the programs' own timers do. Those and the operating
// system order the packets, so a seed fixes only which of the selected ones a rule fires on.
#pragma once

#include <functional>
#include <string>

#include "hfisim/scenarios/engine/input/value.h"
#include "hfisim/scenarios/engine/run/result.h"

namespace hfisim::exec {

struct ExecOptions {
  std::string rtl_library;   ///< empty for the model
  std::string trace_folder;  ///< an existing folder, or empty
  // As for DeviceServer.
  int listener = -1;
  int stop = -1;
  /// Called once all input has been accepted, when the programs may start.
  std::function<void()> on_ready;
};

struct ExecOutcome {
  /// A skip if nothing opened the device, and nothing in the faults file needed it to.
  Result result;
  std::uint64_t seed = 0;
  /// A check failed while the programs were running, and the device has gone from under them.
  bool was_cut_short = false;
};

/// Returns when it is stopped, or when a check fails. Throws InputError, before on_ready.
[[nodiscard]] ExecOutcome serve_programs(const Table& faults_file, const ExecOptions& options);

}  // namespace hfisim::exec

// timeline.json: what each node's host and NIC did when (docs/tracing.md).
//
// In wall time, under `hfisim exec` and on real ports, a packet's slices are 1 ns long and there
// are no driver calls. `exec` has no host slices either. For PSM on a simulated usNIC, the software
// HFI's time is on the host track.
#pragma once

#include <memory>

#include "hfisim/scenarios/engine/trace/listener.h"

namespace hfisim {

[[nodiscard]] std::unique_ptr<TraceListener> make_timeline_listener(const TraceSetup& setup);

}  // namespace hfisim

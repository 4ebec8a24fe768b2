// Folds a run into what report.html shows. It writes no file: Python makes the page from the data
// that it leaves under "report".
#pragma once

#include <memory>

#include "hfisim/scenarios/engine/trace/listener.h"

namespace hfisim {

[[nodiscard]] std::unique_ptr<TraceListener> make_report_listener(const TraceSetup& setup);

}  // namespace hfisim

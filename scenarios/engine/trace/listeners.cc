#include "hfisim/scenarios/engine/trace/listener.h"
#include "hfisim/scenarios/engine/trace/packet_capture.h"
#include "hfisim/scenarios/engine/trace/report_listener.h"
#include "hfisim/scenarios/engine/trace/timeline.h"

namespace hfisim {

std::vector<std::unique_ptr<TraceListener>> make_listeners(const TraceSetup& setup) {
  std::vector<std::unique_ptr<TraceListener>> listeners;
  listeners.push_back(make_capture_listener(setup));
  listeners.push_back(make_timeline_listener(setup));
  listeners.push_back(make_report_listener(setup));
  return listeners;
}

}  // namespace hfisim

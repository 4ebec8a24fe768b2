// What the receive side adds to the story of a run: its errors and drops.
#pragma once

#include "hfisim/base/events.h"
#include "hfisim/model/logic/receive_core.h"

namespace hfisim {

/// Records nothing for a good packet. The sentences have the NIC as their subject.
void record_events(const Arrival& arrival, const Delivery& delivery, EventSink& sink);

}  // namespace hfisim

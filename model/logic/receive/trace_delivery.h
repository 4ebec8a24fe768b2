// What a receive core's answer means to a traced run.
#pragma once

#include "hfisim/base/layout/rhf.h"
#include "hfisim/base/probe.h"
#include "hfisim/model/logic/receive_core.h"

namespace hfisim {

/// Ends the receive that Probe::begin_receive() began.
inline void trace_delivery(Probe& probe, const Delivery& delivery, Duration takes) {
  if (!delivery.entry) {
    return probe.end_receive(
        delivery.events.header_suppressed ? Reception::kSuppressed : Reception::kDiscarded, takes);
  }
  const std::uint64_t flags = delivery.entry->rhf;
  const bool is_sound = rhf::Errors::get(flags) == 0 && rhf::RcvType::get(flags) <= rhf::kEager;
  probe.queued(delivery.context, flags);
  probe.end_receive(is_sound ? Reception::kDelivered : Reception::kFlagged, takes);
}

}  // namespace hfisim

// Tells from PSM's packets alone which message each one serves. Only an envelope shows the tag: a
// CTS echoes the RTS's token, and what follows it names the CTS's token or descriptor (HDR-9).
#pragma once

#include <memory>

#include "hfisim/host/common/packet_decoder.h"

namespace hfisim::psm {

/// Its one tracked selector says whether an EXPTID packet ends its window.
[[nodiscard]] std::unique_ptr<MessageTracker> make_message_tracker();

}  // namespace hfisim::psm

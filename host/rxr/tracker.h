// Follows tx_id and rx_id from packet to packet, to tell which tagged message each one serves.
#pragma once

#include <memory>

#include "hfisim/host/common/packet_decoder.h"

namespace hfisim::rxr {

[[nodiscard]] std::unique_ptr<MessageTracker> make_message_tracker();

}  // namespace hfisim::rxr

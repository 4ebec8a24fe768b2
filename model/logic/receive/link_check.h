// The link block's part of receiving: it checks a packet whole, before any of it is stored.
#pragma once

#include "hfisim/base/packet.h"
#include "hfisim/model/logic/receive_core.h"

namespace hfisim {

[[nodiscard]] Arrival check_link(const Packet& packet);

}  // namespace hfisim

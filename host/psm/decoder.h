// Reads PSM packets for fault rules and for people.
#pragma once

#include "hfisim/host/common/packet_decoder.h"

namespace hfisim::psm {

[[nodiscard]] const PacketDecoder& decoder();

}  // namespace hfisim::psm

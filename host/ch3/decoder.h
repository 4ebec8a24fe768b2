// CH3 on the wire. Rules select RUDP's packets, and the narrator shows CH3's inside them.
#pragma once

#include "hfisim/host/common/packet_decoder.h"

namespace hfisim::ch3 {

[[nodiscard]] const PacketDecoder& decoder();

}  // namespace hfisim::ch3

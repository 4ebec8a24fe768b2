// Reads the reliable layer's datagrams, and names each by the RxR packet that it carries.
#pragma once

#include "hfisim/host/common/packet_decoder.h"

namespace hfisim::rxr {

[[nodiscard]] const PacketDecoder& decoder();

}  // namespace hfisim::rxr

// Reads RxD packets, without the framing of whatever carries them.
#pragma once

#include "hfisim/host/common/packet_decoder.h"

namespace hfisim::rxd {

[[nodiscard]] const PacketDecoder& decoder();

}  // namespace hfisim::rxd

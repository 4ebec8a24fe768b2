// Reads RUDP packets, without the framing of whatever carries them.
#pragma once

#include "hfisim/host/common/packet_decoder.h"

namespace hfisim::rudp {

[[nodiscard]] const PacketDecoder& decoder();

}  // namespace hfisim::rudp

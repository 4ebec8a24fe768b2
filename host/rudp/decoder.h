// Reads RUDP packets, without the framing of whatever carries them.
#pragma once

#include "hfisim/host/common/packet_decoder.h"

namespace hfisim::rudp {

[[nodiscard]] const PacketDecoder& decoder();

using MakeNarrator = std::unique_ptr<PacketNarrator> (*)();
/// The same, for a protocol that RUDP carries and that brings its own narrator.
[[nodiscard]] std::unique_ptr<PacketDecoder> make_carrier_decoder(MakeNarrator make_narrator);

}  // namespace hfisim::rudp

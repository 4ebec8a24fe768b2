// packets.pcapng: each packet as its sender made it, with what the faults did as its comments. A
// frame's number is its packet's id, which frame.packet_id keeps when some frames are exported. A
// duplicate has no frame, and an injected packet has one on interface 1.
//
// On any backend, the frames of an HFI, or of PSM on a usNIC, are whole Omni-Path 9B packets with
// their ICRC, and not the software HFI's datagrams. Others are Ethernet, IPv4 and UDP, without FCS.
#pragma once

#include <memory>

#include "hfisim/scenarios/engine/trace/listener.h"

namespace hfisim {

[[nodiscard]] std::unique_ptr<TraceListener> make_capture_listener(const TraceSetup& setup);

}  // namespace hfisim

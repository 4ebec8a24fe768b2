// The two CRCs of an HFI packet. The chip's algorithms are not public, so both are chosen:
// CRC-16/T10-DIF for the header and CRC-32C for the ICRC. Neither covers FECN.
#pragma once

#include "hfisim/base/packet.h"

namespace hfisim {

/// Fills in bytes 26-27, if the packet has them.
void insert_hcrc(Bytes packet);
/// False also for a packet too short to have one.
[[nodiscard]] bool hcrc_is_right(ConstBytes packet);

[[nodiscard]] std::uint32_t compute_icrc(ConstBytes packet);
/// Gives the packet its ICRC unless it has one. Call it before damaging the bytes.
void seal(Packet& packet);
[[nodiscard]] bool icrc_is_right(const Packet& packet);

}  // namespace hfisim

// What the chip asks of a packet before it lets it out, and what the PBC then does to it
// (hfi-hardware.md 6.1 and 6.2).
#pragma once

#include <cstdint>

#include "hfisim/base/events.h"
#include "hfisim/model/logic/send/sender.h"

namespace hfisim {

/// Chosen: every service channel maps to this virtual lane.
inline constexpr std::uint32_t kDataVl = 0;

/// In the order in which they are checked.
enum class Refusal { kBypass, kLength, kVl, kGrh, kOpcode, kSlid, kPKey, kJobKey, kNone };

/// `rules` is the sender's SendCheck register.
[[nodiscard]] Refusal check_send(const RawPacket& raw, std::uint64_t rules);
[[nodiscard]] const EventKind& refusal_event(Refusal refusal);

/// Inserts the HCRC, and applies the PBC's FECN, SC and test bits, to a packet that passed.
void apply_pbc(std::uint64_t control, Packet& packet);

}  // namespace hfisim

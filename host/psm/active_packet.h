// An active message as one packet (AM-1 to AM-3).
#pragma once

#include <array>
#include <cstdint>
#include <optional>

#include "hfisim/host/common/active_messages.h"
#include "hfisim/host/psm/wire.h"

namespace hfisim::psm {

/// The most that the arguments take of a payload.
inline constexpr std::uint32_t kActiveArgumentBytes = 64;

using ActiveArguments = std::array<std::uint64_t, kMaxActiveArguments>;

[[nodiscard]] std::uint32_t active_payload_bytes(const ActiveMessage& message);
/// `payload` is active_payload_bytes() long, and the header's protocol fields are still 0.
void encode_active(const ActiveMessage& message, Header& header, Bytes payload);
/// Nothing if the counts contradict the packet (WK-5). The result points into all three arguments.
[[nodiscard]] std::optional<ActiveMessage> decode_active(const Header& header, ConstBytes payload,
                                                         ActiveArguments& arguments);

}  // namespace hfisim::psm

// The optional software checksum: a trailer that holds one CRC-32 twice (SUM-1 to SUM-3).
#pragma once

#include <cstdint>
#include <optional>

#include "hfisim/driver/api/header_queue_reader.h"

namespace hfisim::psm {

inline constexpr std::uint32_t kChecksumBytes = 8;

/// Fills the last 8 bytes of `payload`, and sets the header's flag and length.
void append_checksum(Header& header, Bytes payload);
/// The packet without its trailer, or nothing if that is missing or wrong.
[[nodiscard]] std::optional<ReceivedPacket> strip_checksum(ReceivedPacket packet);

}  // namespace hfisim::psm

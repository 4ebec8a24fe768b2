// The 48-byte CH3 header (docs/spec/ch3.md, Packets).
#pragma once

#include <array>
#include <cstdint>
#include <string_view>

#include "hfisim/base/bytes.h"
#include "hfisim/base/named_values.h"

namespace hfisim::ch3 {

enum class PacketType : std::uint32_t {
  kEagerSend = 0,
  kEagerShortSend = 1,
  kEagerSyncSend = 2,
  kEagerSyncAck = 3,
  kReadySend = 4,
  kRequestToSend = 5,
  kClearToSend = 6,
  kRendezvousSend = 7,
  kCancelSendRequest = 8,
  kCancelSendResponse = 9,
  kClose = 35,
  kRevoke = 36,
};

inline constexpr std::size_t kPacketHeaderBytes = 48;
inline constexpr std::size_t kShortDataBytes = 16;
inline constexpr std::uint64_t kMaxMessageBytes = 0xFFFF'FFFF;
inline constexpr std::uint64_t kMaxTag = (1U << 28) - 1;

using HeaderBytes = std::array<std::uint8_t, kPacketHeaderBytes>;

/// Signed fields are held unsigned, here and in Header, so a negative value is merely too large.
struct Match {
  std::uint32_t tag = 0;
  std::uint16_t rank = 0;  ///< the sender's
  std::uint16_t context_id = 0;
  friend bool operator==(Match, Match) = default;
};

/// Each type has some of these fields. The others read as 0 and are not written.
struct Header {
  PacketType type{};  ///< any 32 bits, if it was read from the wire
  Match match;
  std::uint32_t sender_req_id = 0;
  std::uint32_t receiver_req_id = 0;
  std::uint64_t data_bytes = 0;
  std::uint32_t ack = 0;
  std::uint16_t revoked_comm = 0;
  std::array<std::uint8_t, kShortDataBytes> short_data{};

  [[nodiscard]] static Header read(const HeaderBytes& bytes);
  /// Padding is zeros (CH3-W10).
  [[nodiscard]] HeaderBytes write() const;
  /// The integers that its type has, in wire order.
  [[nodiscard]] NamedValues fields() const;
};

/// As the specification spells it. Empty for an unknown type.
[[nodiscard]] std::string_view name_of(PacketType type);

}  // namespace hfisim::ch3

// The usNIC's registers, descriptors and completions (docs/spec/usnic.md). All are little-endian.
#pragma once

#include <array>
#include <cstdint>

#include "hfisim/base/field.h"

namespace hfisim::usnic {

/// A descriptor or a completion.
using Entry = std::array<std::uint8_t, 16>;
inline constexpr std::uint32_t kEntryBytes = sizeof(Entry);

inline constexpr std::uint32_t kMinQueueEntries = 32;
inline constexpr std::uint32_t kMaxQueueEntries = 4096;
inline constexpr std::uint32_t kMinCompletionEntries = 64;
inline constexpr std::uint32_t kMaxCompletionEntries = 65536;
inline constexpr std::uint32_t kRingAlignment = 512;
inline constexpr std::uint32_t kMaxReceiveBuffers = 8;
/// The header's, and eight of payload.
inline constexpr std::uint32_t kMaxSendBuffers = 9;
inline constexpr std::uint32_t kMaxMtuBytes = 9000;

/// Both kinds of descriptor start with the address of a buffer.
inline BusAddress buffer_address(const Entry& descriptor) {
  return load<std::uint64_t>(descriptor.data());
}
using BufferLength = Le16<8, 0, 14>;

inline Entry describe_buffer(BusAddress address, std::size_t length_bytes) {
  Entry descriptor{};
  store<std::uint64_t>(descriptor.data(), address);
  BufferLength::set(descriptor.data(), length_bytes);
  return descriptor;
}

namespace wq {
using Mss = Le16<10, 2, 14>;
using OffloadMode = Le16<12, 10, 2>;
using Eop = Le16<12, 12, 1>;
using CqEntry = Le16<12, 13, 1>;
inline constexpr std::uint32_t kChecksumOffload = 0;
inline constexpr std::uint32_t kUsualMss = 7;
}  // namespace wq

namespace rq {
using Type = Le16<8, 14, 2>;
inline constexpr std::uint32_t kOnlySop = 0;
inline constexpr std::uint32_t kNotSop = 1;
}  // namespace rq

namespace cq {
using CompletedIndex = Le16<0, 0, 12>;
using Eop = Le16<0, 14, 1>;
using Sop = Le16<0, 15, 1>;
using QueueNumber = Le16<2, 0, 10>;
using BytesWritten = Le16<8, 0, 14>;
using Truncated = Le16<8, 14, 1>;
using TcpUdpChecksumOk = Le16<14, 0, 1>;
using Udp = Le16<14, 1, 1>;
using Tcp = Le16<14, 2, 1>;
using Ipv4ChecksumOk = Le16<14, 3, 1>;
using Ipv4 = Le16<14, 5, 1>;
using FcsOk = Le16<14, 7, 1>;
using Type = Le16<14, 8, 7>;
using Colour = Le16<14, 15, 1>;
inline constexpr std::uint32_t kSend = 0;
inline constexpr std::uint32_t kReceive = 7;
}  // namespace cq

/// VIC-2.
namespace doorbell {
using Index = Field<0, 12>;
using Lines = Field<16, 5>;
using Line = Field<21, 43>;
inline constexpr std::uint32_t kLineBytes = 32;

constexpr std::uint64_t with_hint(std::uint32_t index, BusAddress buffer, std::size_t length) {
  const std::uint64_t lines = divide_up(buffer % kLineBytes + length, kLineBytes);
  return Index::of(index) | Lines::of(lines > Lines::kMax ? 0 : lines) |
         Line::of(buffer / kLineBytes);
}
}  // namespace doorbell

namespace reg {

/// Chosen: where the blocks lie, and that filter n is a block that feeds receive queue n.
enum class Block : std::uint32_t { kWork, kReceive, kCompletion, kFilter };
using Offset = Field<0, 7>;
using Number = Field<7, 9>;
using Kind = Field<16, 2>;
inline constexpr std::uint32_t kEnd = 1 << 18;

constexpr std::uint32_t address(Block block, std::uint32_t number, std::uint32_t offset) {
  return static_cast<std::uint32_t>(Kind::of(static_cast<std::uint32_t>(block)) |
                                    Number::of(number) | Offset::of(offset));
}

inline constexpr std::uint32_t kSlotBytes = 8;
inline constexpr std::uint32_t kBlockBytes = 0x60;

// Of every ring.
inline constexpr std::uint32_t kRingBase = 0x00;
inline constexpr std::uint32_t kRingSize = 0x08;

// Of work and receive queues.
inline constexpr std::uint32_t kPostedIndex = 0x10;
inline constexpr std::uint32_t kCqIndex = 0x18;
inline constexpr std::uint32_t kEnable = 0x20;
inline constexpr std::uint32_t kRunning = 0x28;
inline constexpr std::uint32_t kFetchIndex = 0x30;
inline constexpr std::uint32_t kWqErrorStatus = 0x50;
inline constexpr std::uint32_t kRqErrorStatus = 0x48;
inline constexpr std::uint32_t kDroppedPacketCount = 0x50;
inline constexpr std::uint32_t kDroppedPacketCountRc = 0x58;

// Of completion queues.
inline constexpr std::uint32_t kColourEnable = 0x18;
inline constexpr std::uint32_t kCqTail = 0x28;
inline constexpr std::uint32_t kCqTailColour = 0x30;
inline constexpr std::uint32_t kCqEntryEnable = 0x48;
inline constexpr std::uint32_t kCqMessageAddress = 0x58;

// Of filters. A filter with no valid field is off.
inline constexpr std::uint32_t kFilterValid = 0x00;
inline constexpr std::uint32_t kFilterProtocol = 0x08;
inline constexpr std::uint32_t kFilterSourceAddress = 0x10;
inline constexpr std::uint32_t kFilterDestinationAddress = 0x18;
inline constexpr std::uint32_t kFilterSourcePort = 0x20;
inline constexpr std::uint32_t kFilterDestinationPort = 0x28;

/// The bit of kFilterValid for the field at this offset.
constexpr std::uint32_t valid_bit(std::uint32_t field) { return 1U << (field / kSlotBytes - 1); }

}  // namespace reg

/// Chosen. Each pair has a work queue, a receive queue, a filter and two completion queues.
inline constexpr std::uint32_t kMaxQueuePairs = 128;

}  // namespace hfisim::usnic

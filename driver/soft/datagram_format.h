// The datagrams that software HFIs exchange (docs/spec/soft-link.md): a header, a table of
// records, and then the bytes of each record in turn.
#pragma once

#include <array>
#include <cstdint>
#include <span>

#include "hfisim/base/packet.h"

namespace hfisim::soft {

inline constexpr std::size_t kLinkHeaderBytes = 40;
inline constexpr std::size_t kRecordBytes = 16;
inline constexpr std::size_t kMostRecords = 32;
inline constexpr std::size_t kMostPacketBytes = 16 * kKiB;

/// The counts are of datagrams that have records, from the start of the run. They never wrap.
struct LinkHeader {
  std::uint32_t run_id = 0;
  std::uint64_t sent = 0;   ///< by its sender, itself included
  std::uint64_t taken = 0;  ///< the highest `sent` that its sender has heard
  std::uint64_t limit = 0;  ///< the highest `sent` that its receiver may reach
  bool wants_credit = false;
  bool is_probe = false;
  bool is_answer = false;
  bool is_mid_packet = false;  ///< the next records that its sender sends continue a packet
};

/// A whole packet, or a piece of one.
struct Record {
  std::size_t packet_bytes = 0;
  std::size_t offset_bytes = 0;
  ConstBytes bytes;
  Sideband sideband;  ///< with its CRC
};

/// What a datagram says. It points to the records' bytes, and does not own them.
struct Contents {
  LinkHeader header;
  std::array<Record, kMostRecords> table;
  std::size_t count = 0;

  [[nodiscard]] std::span<const Record> records() const { return {table.data(), count}; }
};

constexpr std::size_t table_end(std::size_t records) {
  return kLinkHeaderBytes + records * kRecordBytes;
}

/// Fills the first table_end() bytes of `into`.
void write_header_and_table(const Contents& contents, Bytes into);
/// False if it is malformed, and then `contents` is unspecified.
[[nodiscard]] bool parse_datagram(ConstBytes datagram, Contents& contents);

}  // namespace hfisim::soft

// The reliable layer's packets (docs/spec/srd.md). The format is hfisim's own [chosen].
#pragma once

#include <array>
#include <cstdint>

#include "hfisim/base/bytes.h"

namespace hfisim::rxr::srd {

enum class Kind : std::uint8_t {
  // These take a sequence number, and are resent until they have a verdict.
  kSend = 1,
  kRead,
  kReadData,
  kReceipt,
  // These carry a Report.
  kAck,
  kRnr,
  kProbe,
  kAlive,
};

constexpr bool is_sequenced(Kind kind) { return kind >= Kind::kSend && kind <= Kind::kReceipt; }
constexpr bool is_report(Kind kind) { return kind >= Kind::kAck && kind <= Kind::kAlive; }

/// A hand-made packet, which is handled without a sequence number or a verdict.
inline constexpr std::uint8_t kUnsequenced = 0x01;

/// A sender keeps its packets without a verdict within this many sequence numbers.
inline constexpr std::uint64_t kSpan = 256;

struct Header {
  static constexpr std::size_t kBytes = 24;

  Kind kind{};  ///< any 8 bits, if it was read from the wire
  std::uint8_t flags = 0;
  std::uint16_t stamp = 0;  ///< counts sendings; a report echoes the last that arrived
  std::uint32_t src_connid = 0;
  std::uint32_t dst_connid = 0;
  std::uint32_t cookie = 0;    ///< names a write, a read or a probe, for its answer
  std::uint64_t sequence = 0;  ///< in a report, one more than the highest that has arrived

  static Header read(const std::uint8_t* at) {
    return {static_cast<Kind>(at[0]),    at[1],
            load<std::uint16_t>(at + 2), load<std::uint32_t>(at + 4),
            load<std::uint32_t>(at + 8), load<std::uint32_t>(at + 12),
            load<std::uint64_t>(at + 16)};
  }

  void write(std::uint8_t* at) const {
    at[0] = static_cast<std::uint8_t>(kind);
    at[1] = flags;
    store<std::uint16_t>(at + 2, stamp);
    store<std::uint32_t>(at + 4, src_connid);
    store<std::uint32_t>(at + 8, dst_connid);
    store<std::uint32_t>(at + 12, cookie);
    store<std::uint64_t>(at + 16, sequence);
  }
};

/// One bit for each of kSpan sequence numbers in a row, at the number modulo kSpan.
class SequenceBits {
 public:
  static constexpr std::size_t kBytes = kSpan / 8;

  [[nodiscard]] bool test(std::uint64_t sequence) const {
    return (bytes[sequence / 8 % kBytes] >> (sequence % 8) & 1) != 0;
  }
  void assign(std::uint64_t sequence, bool value) {
    if (test(sequence) == value) return;
    bytes[sequence / 8 % kBytes] ^= static_cast<std::uint8_t>(1U << (sequence % 8));
  }

  std::array<std::uint8_t, kBytes> bytes{};
};

/// The verdicts on the kSpan sequence numbers below its header's.
struct Report {
  static constexpr std::size_t kBytes = 4 + 2 * SequenceBits::kBytes;

  std::uint32_t window = 0;  ///< how many packets the other end may have on the wire
  SequenceBits delivered;
  SequenceBits refused;

  static Report read(const std::uint8_t* at) {
    Report report{load<std::uint32_t>(at)};
    std::memcpy(report.delivered.bytes.data(), at + 4, SequenceBits::kBytes);
    std::memcpy(report.refused.bytes.data(), at + 4 + SequenceBits::kBytes, SequenceBits::kBytes);
    return report;
  }

  void write(std::uint8_t* at) const {
    store<std::uint32_t>(at, window);
    std::memcpy(at + 4, delivered.bytes.data(), SequenceBits::kBytes);
    std::memcpy(at + 4 + SequenceBits::kBytes, refused.bytes.data(), SequenceBits::kBytes);
  }
};

/// READ has 0:iov_count(4) 4:tx_id(4) and then the iovs. Only those who watch use the tx_id.
inline constexpr std::size_t kReadBytes = 8;
/// READ_DATA has 0:seg_offset(8) and then the data.
inline constexpr std::size_t kReadDataBytes = 8;

/// All that a RECEIPT holds, in 4 bytes. Its cookie is a tx_id, or for a read an rx_id.
enum class Outcome : std::uint32_t { kDone, kDenied, kReadDenied };
inline constexpr std::size_t kReceiptBytes = 4;

}  // namespace hfisim::rxr::srd

// RxD's packets (docs/spec/rxd.md, Packets). Every integer is little-endian.
#pragma once

#include <cstdint>
#include <optional>
#include <string_view>

#include "hfisim/base/bytes.h"
#include "hfisim/host/common/remote_ranges.h"

namespace hfisim::rxd {

inline constexpr std::uint8_t kVersion = 2;
inline constexpr std::size_t kControlBytes = 32;
inline constexpr std::size_t kStartBytes = 64;  ///< the control header and the operation header
inline constexpr std::size_t kMaxAddressBytes = 128;
inline constexpr std::size_t kMinDatagramBytes = kStartBytes + kMaxRemoteRanges * kIovBytes;
inline constexpr std::size_t kMaxDatagramBytes = 0xFFFF;
/// Takes fewer than 2^32 segments of even the shortest datagram.
inline constexpr std::uint64_t kMaxMessageBytes = std::uint64_t{1} << 38;
inline constexpr unsigned kSlotBits = 10;
inline constexpr std::uint32_t kMaxSlots = 1U << kSlotBits;
/// The rx_key of a reply that names no receive slot.
inline constexpr std::uint64_t kNoKey = ~std::uint64_t{0};
inline constexpr std::uint32_t kRemoteDataFlag = 1;

enum class Type : std::uint8_t {
  kConnreq,
  kConnresp,
  kStartData,
  kData,
  kLargeData,
  kAck,
  kNack,
  kDiscard,
  kDeny,  ///< hfisim's extension (RXD-W5)
};

enum class Op : std::uint8_t { kMsg, kTagged, kReadRequest, kReadResponse, kWrite, kAtomic };

constexpr bool is_connection(Type type) { return type <= Type::kConnresp; }
constexpr bool is_message(Op op) { return op == Op::kMsg || op == Op::kTagged; }
constexpr bool has_ranges(Op op) { return op == Op::kReadRequest || op == Op::kWrite; }

template <class Word>
struct HeaderField {
  std::string_view name;
  std::size_t offset;

  [[nodiscard]] Word get(const std::uint8_t* packet) const { return load<Word>(packet + offset); }
  void set(std::uint8_t* packet, std::uint64_t value) const {
    store<Word>(packet + offset, static_cast<Word>(value));
  }
};

namespace field {
inline constexpr HeaderField<std::uint8_t> kControlVersion{"version", 0};
inline constexpr HeaderField<std::uint8_t> kType{"type", 1};
inline constexpr HeaderField<std::uint16_t> kSegSize{"seg_size", 2};
inline constexpr HeaderField<std::uint32_t> kSegNo{"seg_no", 4};
inline constexpr HeaderField<std::uint64_t> kConnId{"conn_id", 8};
inline constexpr HeaderField<std::uint64_t> kMsgId{"msg_id", 16};
inline constexpr HeaderField<std::uint64_t> kRxKey{"rx_key", 24};

inline constexpr HeaderField<std::uint8_t> kOpVersion{"op_version", 32};
inline constexpr HeaderField<std::uint8_t> kRxIndex{"rx_index", 33};
inline constexpr HeaderField<std::uint8_t> kOp{"op", 34};
inline constexpr HeaderField<std::uint8_t> kOpData{"op_data", 35};
inline constexpr HeaderField<std::uint32_t> kFlags{"flags", 36};
inline constexpr HeaderField<std::uint64_t> kSize{"size", 40};
inline constexpr HeaderField<std::uint64_t> kData{"cq_data", 48};
// The op says which of these three it is.
inline constexpr HeaderField<std::uint64_t> kTag{"tag", 56};
inline constexpr HeaderField<std::uint8_t> kIovCount{"iov_count", 56};
inline constexpr HeaderField<std::uint64_t> kRemoteIdx{"remote_idx", 56};

// From the start of an entry of the RMA list.
inline constexpr HeaderField<std::uint64_t> kAddr{"addr", 0};
inline constexpr HeaderField<std::uint64_t> kLen{"len", 8};
inline constexpr HeaderField<std::uint64_t> kKey{"key", 16};
}  // namespace field

/// Counts one direction's transfers in 54 bits, and wraps.
class Sequence {
 public:
  static constexpr std::uint64_t kMax = ~std::uint64_t{0} >> kSlotBits;

  constexpr explicit Sequence(std::uint64_t value = 0) : value_(value & kMax) {}
  [[nodiscard]] constexpr std::uint64_t value() const { return value_; }
  [[nodiscard]] constexpr Sequence next() const { return Sequence{value_ + 1}; }
  /// Negative if this is behind `origin`.
  [[nodiscard]] constexpr std::int64_t ahead_of(Sequence origin) const {
    return static_cast<std::int64_t>((value_ - origin.value_) << kSlotBits) >> kSlotBits;
  }

 private:
  std::uint64_t value_;
};
static_assert(Sequence{Sequence::kMax}.next().ahead_of(Sequence{Sequence::kMax}) == 1);

struct MessageId {
  std::uint64_t bits = 0;

  static constexpr MessageId of(Sequence sequence, std::uint32_t slot) {
    return {sequence.value() << kSlotBits | slot};
  }
  [[nodiscard]] constexpr Sequence sequence() const { return Sequence{bits >> kSlotBits}; }
  /// The sender's transmit slot.
  [[nodiscard]] constexpr std::uint32_t slot() const { return bits % kMaxSlots; }
  friend constexpr bool operator==(MessageId, MessageId) = default;
};

struct ControlHeader {
  Type type{};  ///< any 8 bits, if it was read from the wire
  std::uint32_t seg_size = 0;
  std::uint32_t seg_no = 0;
  std::uint64_t conn_id = 0;
  MessageId msg_id;
  std::uint64_t rx_key = 0;

  /// Both take kControlBytes.
  static ControlHeader read(const std::uint8_t* packet);
  void write(std::uint8_t* packet) const;
};

/// The operation header of a start_data, with its RMA list.
struct OpHeader {
  Op op{};  ///< any 8 bits, if it was read from the wire
  std::uint64_t size_bytes = 0;
  std::optional<std::uint64_t> remote_data;
  std::uint64_t tag = 0;
  MessageId request;  ///< what a read response answers
  RemoteRanges ranges;

  /// Where the packet's data begins.
  [[nodiscard]] std::size_t end() const {
    return kStartBytes + (has_ranges(op) ? ranges.wire_bytes() : 0);
  }
  /// Fills the packet from kControlBytes to end().
  void write(std::uint8_t* packet) const;
};

/// Its lengths agree with each other and with the datagram (RXD-W3).
struct Packet {
  ControlHeader control;
  OpHeader operation;  ///< of a start_data
  ConstBytes payload;  ///< data, or a connreq's address
  ConstBytes bytes;

  /// Nothing if it is malformed. The caller judges the control header's version and type.
  static std::optional<Packet> parse(ConstBytes bytes);
};

}  // namespace hfisim::rxd

// RxR's packets, version 4 (docs/spec/rxr.md, Packets). One table holds every layout.
#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <span>
#include <string_view>

#include "hfisim/host/common/remote_ranges.h"

namespace hfisim::rxr {

enum class Type : std::uint8_t {
  kRts = 1,
  kConnack,
  kCts,
  kData,
  kReadRsp,
  kRmaContext,
  kEor,
  kAtomRsp,
  kHandshake,
  kEagerMsgRtm = 64,
  kEagerTagRtm,
  kMediumMsgRtm,
  kMediumTagRtm,
  kLongMsgRtm,
  kLongTagRtm,
  kEagerRtw,
  kLongRtw,
  kShortRtr,
  kLongRtr,
  kWriteRta,
  kFetchRta,
  kCompareRta,
  kReadMsgRtm = 128,
  kReadTagRtm,
  kReadRtw,
  kReadRtr,
};

constexpr bool is_request(Type type) { return type >= Type::kEagerMsgRtm; }
constexpr bool is_medium(Type type) {
  return type == Type::kMediumMsgRtm || type == Type::kMediumTagRtm;
}
constexpr bool is_long_cts(Type type) {
  return type == Type::kLongMsgRtm || type == Type::kLongTagRtm || type == Type::kLongRtw;
}
constexpr bool is_long_read(Type type) {
  return type >= Type::kReadMsgRtm && type <= Type::kReadRtw;
}
constexpr bool is_atomic(Type type) { return type >= Type::kWriteRta && type <= Type::kCompareRta; }

namespace flag {
inline constexpr std::uint16_t kRawAddress = 0x01;
inline constexpr std::uint16_t kCqData = 0x02;
inline constexpr std::uint16_t kMessage = 0x04;
inline constexpr std::uint16_t kTagged = 0x08;
inline constexpr std::uint16_t kRma = 0x10;
inline constexpr std::uint16_t kAtomic = 0x20;
inline constexpr std::uint16_t kEmulatedRead = 0x80;
}  // namespace flag

inline constexpr std::uint8_t kVersion = 4;
inline constexpr std::uint64_t kRdmaReadFeature = 1;
inline constexpr std::size_t kBaseHeaderBytes = 4;
inline constexpr std::size_t kDataHeaderBytes = 24;
inline constexpr std::size_t kOptionalHeaderBytes = 44;
/// The longest headers that a baseline packet can have.
inline constexpr std::size_t kLongestHeaderBytes =
    24 + kMaxRemoteRanges * kIovBytes + kOptionalHeaderBytes;
inline constexpr std::uint64_t kMaxMessageBytes = std::uint64_t{1} << 62;

/// RXR-8.
struct RawAddress {
  static constexpr std::size_t kBytes = 32;

  std::array<std::uint8_t, 16> gid{};
  std::uint16_t qpn = 0;
  std::uint32_t connid = 0;

  static RawAddress read(const std::uint8_t* at);
  void write(std::uint8_t* at) const;
  friend bool operator==(const RawAddress&, const RawAddress&) = default;
};

/// The fields of every type. A packet has those that its Layout lists.
struct Header {
  Type type{};
  std::uint16_t flags = 0;  ///< write() adds those that follow from the rest
  std::uint64_t msg_id = 0;
  std::uint64_t tag = 0;
  std::uint64_t data_len = 0;  ///< parse() gives it for eager packets too
  std::uint64_t offset = 0;    ///< also seg_offset
  std::uint64_t seg_size = 0;
  std::uint64_t tx_id = 0;
  std::uint64_t rx_id = 0;
  std::uint64_t credit_request = 0;
  std::uint64_t window = 0;
  std::uint64_t rma_iov_count = 0;
  std::uint64_t read_iov_count = 0;
  std::uint64_t datatype = 0;
  std::uint64_t op = 0;
  std::uint64_t maxproto = 0;
  std::uint64_t features = 0;

  RemoteRanges targets;
  RemoteRanges sources;
  std::optional<RawAddress> raw_address;
  std::optional<std::uint64_t> cq_data;

  /// All that comes before the data.
  [[nodiscard]] std::size_t size_bytes() const;
  /// Into a packet that has room for the header and then all the data. It works out the counts.
  void write(Bytes packet);
};

struct FieldLayout {
  std::string_view name;
  std::size_t offset = 0;
  std::size_t size_bytes = 0;
  std::uint64_t Header::* member = nullptr;
};

struct Layout {
  Type type{};
  std::string_view name;
  std::size_t fixed_bytes = kBaseHeaderBytes;  ///< without any iov
  std::span<const FieldLayout> fields;         ///< empty if the type has no handler
  std::uint16_t flags = 0;                     ///< those that the type implies

  [[nodiscard]] bool has_targets() const { return (flags & (flag::kRma | flag::kAtomic)) != 0; }
};

/// Every type that has a name.
[[nodiscard]] std::span<const Layout> layouts();
/// Null for a type that has none.
[[nodiscard]] const Layout* find_layout(Type type);

struct Parsed {
  Header header;
  ConstBytes data;
};

/// For a type with a handler. Nothing if any length, count or flag contradicts the packet or its
/// type (RXR-W1, RXR-W4, RXR-W11).
[[nodiscard]] std::optional<Parsed> parse(const Layout& layout, ConstBytes packet);

/// Does nothing unless the packet is a well-formed request with a raw address.
void replace_raw_address(Bytes packet, const RawAddress& address);

}  // namespace hfisim::rxr

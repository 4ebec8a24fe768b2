#include "hfisim/host/rxr/wire.h"

#include <algorithm>

namespace hfisim::rxr {
namespace {

template <class... Fields>
constexpr std::array<FieldLayout, sizeof...(Fields)> list(Fields... fields) {
  return {fields...};
}
constexpr FieldLayout tx_id(std::size_t offset) { return {"tx_id", offset, 4, &Header::tx_id}; }
constexpr FieldLayout rx_id(std::size_t offset) { return {"rx_id", offset, 4, &Header::rx_id}; }
constexpr FieldLayout tag(std::size_t offset) { return {"tag", offset, 8, &Header::tag}; }
constexpr FieldLayout seg_size(std::size_t offset) {
  return {"seg_size", offset, 8, &Header::seg_size};
}
constexpr FieldLayout rma_iov_count(std::size_t offset) {
  return {"rma_iov_count", offset, 4, &Header::rma_iov_count};
}
constexpr FieldLayout kMsgId{"msg_id", 4, 4, &Header::msg_id};
constexpr FieldLayout kDataLen{"data_len", 8, 8, &Header::data_len};
constexpr FieldLayout kOffset{"offset", 16, 8, &Header::offset};
constexpr FieldLayout kCredits{"credit_request", 20, 4, &Header::credit_request};
constexpr FieldLayout kReadIovs{"read_iov_count", 20, 4, &Header::read_iov_count};

constexpr auto kCts = list(tx_id(8), rx_id(12), FieldLayout{"window", 16, 8, &Header::window});
constexpr auto kData =
    list(rx_id(4), seg_size(8), FieldLayout{"seg_offset", 16, 8, &Header::offset});
constexpr auto kResponse = list(rx_id(8), tx_id(12), seg_size(16));
constexpr auto kEor = list(tx_id(4), rx_id(8));
constexpr auto kHandshake = list(FieldLayout{"maxproto", 4, 4, &Header::maxproto},
                                 FieldLayout{"features", 8, 8, &Header::features});
constexpr auto kEager = list(kMsgId);
constexpr auto kEagerTagged = list(kMsgId, tag(8));
constexpr auto kMedium = list(kMsgId, kDataLen, kOffset);
constexpr auto kMediumTagged = list(kMsgId, kDataLen, kOffset, tag(24));
constexpr auto kLong = list(kMsgId, kDataLen, tx_id(16), kCredits);
constexpr auto kLongTagged = list(kMsgId, kDataLen, tx_id(16), kCredits, tag(24));
constexpr auto kRead = list(kMsgId, kDataLen, tx_id(16), kReadIovs);
constexpr auto kReadTagged = list(kMsgId, kDataLen, tx_id(16), kReadIovs, tag(24));
constexpr auto kEagerWrite = list(rma_iov_count(4));
constexpr auto kLongWrite = list(rma_iov_count(4), kDataLen, tx_id(16), kCredits);
constexpr auto kReadWrite = list(rma_iov_count(4), kDataLen, tx_id(16), kReadIovs);
constexpr auto kRtr =
    list(rma_iov_count(4), kDataLen, rx_id(16), FieldLayout{"window", 20, 4, &Header::window});
constexpr auto kRta =
    list(kMsgId, rma_iov_count(8), FieldLayout{"datatype", 12, 4, &Header::datatype},
         FieldLayout{"op", 16, 4, &Header::op}, tx_id(20));

constexpr std::uint16_t kTaggedMessage = flag::kMessage | flag::kTagged;

constexpr auto kLayouts = std::to_array<Layout>({
    {Type::kRts, "RTS"},
    {Type::kConnack, "CONNACK"},
    {Type::kCts, "CTS", 24, kCts},
    {Type::kData, "DATA", kDataHeaderBytes, kData},
    {Type::kReadRsp, "READRSP", kDataHeaderBytes, kResponse},
    {Type::kRmaContext, "RMA_CONTEXT"},
    {Type::kEor, "EOR", 12, kEor},
    {Type::kAtomRsp, "ATOMRSP", kDataHeaderBytes, kResponse},
    {Type::kHandshake, "HANDSHAKE", 16, kHandshake},
    {Type::kEagerMsgRtm, "EAGER_MSGRTM", 8, kEager, flag::kMessage},
    {Type::kEagerTagRtm, "EAGER_TAGRTM", 16, kEagerTagged, kTaggedMessage},
    {Type::kMediumMsgRtm, "MEDIUM_MSGRTM", 24, kMedium, flag::kMessage},
    {Type::kMediumTagRtm, "MEDIUM_TAGRTM", 32, kMediumTagged, kTaggedMessage},
    {Type::kLongMsgRtm, "LONG_MSGRTM", 24, kLong, flag::kMessage},
    {Type::kLongTagRtm, "LONG_TAGRTM", 32, kLongTagged, kTaggedMessage},
    {Type::kEagerRtw, "EAGER_RTW", 8, kEagerWrite, flag::kRma},
    {Type::kLongRtw, "LONG_RTW", 24, kLongWrite, flag::kRma},
    {Type::kShortRtr, "SHORT_RTR", 24, kRtr, flag::kRma},
    {Type::kLongRtr, "LONG_RTR", 24, kRtr, flag::kRma},
    {Type::kWriteRta, "WRITE_RTA", 24, kRta, flag::kAtomic},
    {Type::kFetchRta, "FETCH_RTA", 24, kRta, flag::kAtomic},
    {Type::kCompareRta, "COMPARE_RTA", 24, kRta, flag::kAtomic},
    {Type::kReadMsgRtm, "READ_MSGRTM", 24, kRead, flag::kMessage},
    {Type::kReadTagRtm, "READ_TAGRTM", 32, kReadTagged, kTaggedMessage},
    {Type::kReadRtw, "READ_RTW", 24, kReadWrite, flag::kRma},
    {Type::kReadRtr, "READ_RTR"},
});

constexpr auto kByType = [] {
  std::array<const Layout*, 256> table{};
  for (const Layout& layout : kLayouts) table[static_cast<std::size_t>(layout.type)] = &layout;
  return table;
}();

constexpr std::size_t kLengthBytes = 4;
constexpr std::size_t kCqDataBytes = 8;

/// Null if `rest` is too short.
const std::uint8_t* take(ConstBytes& rest, std::size_t length) {
  if (length > rest.size()) return nullptr;
  const std::uint8_t* const at = rest.data();
  rest = rest.subspan(length);
  return at;
}

bool take_iovs(ConstBytes& rest, std::size_t count, RemoteRanges& ranges) {
  if (count == 0 || count > kMaxRemoteRanges) return false;
  const std::uint8_t* const iovs = take(rest, count * kIovBytes);
  if (iovs != nullptr) ranges = RemoteRanges::read(iovs, count);
  return iovs != nullptr;
}

// RXR-6.
bool take_optional_headers(ConstBytes& rest, Header& header) {
  if ((header.flags & flag::kRawAddress) != 0) {
    const std::uint8_t* const length_at = take(rest, kLengthBytes);
    const std::size_t length = length_at != nullptr ? load<std::uint32_t>(length_at) : 0;
    const std::uint8_t* const address = take(rest, length);
    if (length < RawAddress::kBytes || address == nullptr) return false;
    header.raw_address = RawAddress::read(address);
  }
  if ((header.flags & flag::kCqData) != 0) {
    const std::uint8_t* const data = take(rest, kCqDataBytes);
    if (data == nullptr) return false;
    header.cq_data = load<std::uint64_t>(data);
  }
  return true;
}

bool flags_fit(const Layout& layout, std::uint16_t flags) {
  const unsigned optional = is_request(layout.type)     ? flag::kRawAddress | flag::kCqData
                            : layout.type == Type::kCts ? flag::kEmulatedRead
                                                        : 0;
  return (flags & ~optional) == layout.flags;
}

bool lengths_fit(const Header& header, std::size_t data_bytes) {
  if (header.type == Type::kHandshake) {
    return header.maxproto >= kVersion && (header.maxproto - kVersion) * 8 <= data_bytes;
  }
  if (header.type == Type::kCts) return header.window > 0 && data_bytes == 0;
  if (!is_request(header.type)) return header.seg_size == data_bytes;
  if (header.data_len > kMaxMessageBytes) return false;
  if (is_long_read(header.type)) {
    return data_bytes == 0 && header.sources.total_bytes() == header.data_len;
  }
  return header.offset <= header.data_len && data_bytes <= header.data_len - header.offset;
}

}  // namespace

std::span<const Layout> layouts() { return kLayouts; }
const Layout* find_layout(Type type) { return kByType[static_cast<std::size_t>(type)]; }

RawAddress RawAddress::read(const std::uint8_t* at) {
  RawAddress address{.qpn = load<std::uint16_t>(at + 16), .connid = load<std::uint32_t>(at + 20)};
  std::copy_n(at, address.gid.size(), address.gid.begin());
  return address;
}

void RawAddress::write(std::uint8_t* at) const {
  std::fill_n(at, kBytes, 0);
  std::ranges::copy(gid, at);
  store<std::uint16_t>(at + 16, qpn);
  store<std::uint32_t>(at + 20, connid);
}

std::size_t Header::size_bytes() const {
  return find_layout(type)->fixed_bytes + targets.wire_bytes() +
         (raw_address ? kLengthBytes + RawAddress::kBytes : 0) + (cq_data ? kCqDataBytes : 0) +
         sources.wire_bytes();
}

void Header::write(Bytes packet) {
  const Layout& layout = *find_layout(type);
  flags |= layout.flags;
  if (raw_address) flags |= flag::kRawAddress;
  if (cq_data) flags |= flag::kCqData;
  rma_iov_count = targets.count();
  read_iov_count = sources.count();
  seg_size = packet.size() - size_bytes();

  std::uint8_t* at = packet.data();
  std::fill_n(at, layout.fixed_bytes, 0);
  at[0] = static_cast<std::uint8_t>(type);
  at[1] = kVersion;
  store<std::uint16_t>(at + 2, flags);
  for (const FieldLayout& field : layout.fields) {
    if (field.size_bytes == 8) {
      store<std::uint64_t>(at + field.offset, this->*field.member);
    } else {
      store<std::uint32_t>(at + field.offset, static_cast<std::uint32_t>(this->*field.member));
    }
  }
  at += layout.fixed_bytes;
  targets.write(at);
  at += targets.wire_bytes();
  if (raw_address) {
    store<std::uint32_t>(at, RawAddress::kBytes);
    raw_address->write(at + kLengthBytes);
    at += kLengthBytes + RawAddress::kBytes;
  }
  if (cq_data) {
    store<std::uint64_t>(at, *cq_data);
    at += kCqDataBytes;
  }
  sources.write(at);
}

std::optional<Parsed> parse(const Layout& layout, ConstBytes packet) {
  const std::uint8_t* const fixed = take(packet, layout.fixed_bytes);
  if (fixed == nullptr) return std::nullopt;
  std::optional<Parsed> parsed(std::in_place);
  Header& header = parsed->header;
  header.type = layout.type;
  header.flags = load<std::uint16_t>(fixed + 2);
  bool has_data_len = false;
  for (const FieldLayout& field : layout.fields) {
    const std::uint8_t* const at = fixed + field.offset;
    header.*field.member =
        field.size_bytes == 8 ? load<std::uint64_t>(at) : load<std::uint32_t>(at);
    has_data_len |= field.member == &Header::data_len;
  }
  if (!flags_fit(layout, header.flags) ||
      (layout.has_targets() && !take_iovs(packet, header.rma_iov_count, header.targets)) ||
      !take_optional_headers(packet, header) ||
      (is_long_read(layout.type) && !take_iovs(packet, header.read_iov_count, header.sources))) {
    return std::nullopt;
  }
  parsed->data = packet;  // RXR-7
  if (!has_data_len) header.data_len = packet.size();
  if (!lengths_fit(header, packet.size())) parsed.reset();
  return parsed;
}

void replace_raw_address(Bytes packet, const RawAddress& address) {
  const Layout* const layout = packet.empty() ? nullptr : find_layout(Type{packet[0]});
  if (layout == nullptr || layout->fields.empty()) return;
  const std::optional<Parsed> parsed = parse(*layout, packet);
  if (!parsed || !parsed->header.raw_address) return;
  address.write(&packet[layout->fixed_bytes + parsed->header.targets.wire_bytes() + kLengthBytes]);
}

}  // namespace hfisim::rxr

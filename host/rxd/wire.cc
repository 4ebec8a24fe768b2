#include "hfisim/host/rxd/wire.h"

#include <algorithm>

namespace hfisim::rxd {
namespace {

std::optional<OpHeader> parse_operation(ConstBytes packet) {
  const std::uint8_t* const at = packet.data();
  if (packet.size() < kStartBytes || field::kOpVersion.get(at) != kVersion) return std::nullopt;
  OpHeader header{.op = static_cast<Op>(field::kOp.get(at)), .size_bytes = field::kSize.get(at)};
  if ((field::kFlags.get(at) & kRemoteDataFlag) != 0) header.remote_data = field::kData.get(at);
  if (header.op == Op::kTagged) header.tag = field::kTag.get(at);
  if (header.op == Op::kReadResponse) header.request = {field::kRemoteIdx.get(at)};
  if (!has_ranges(header.op)) return header;

  header.range_count = field::kIovCount.get(at);
  if (header.range_count == 0 || header.range_count > kMaxRemoteRanges ||
      packet.size() < header.end()) {
    return std::nullopt;
  }
  for (std::size_t index = 0; index < header.range_count; ++index) {
    const std::uint8_t* const entry = at + kStartBytes + index * kRangeBytes;
    header.range_list[index] = {field::kAddr.get(entry), field::kLen.get(entry),
                                field::kKey.get(entry)};
  }
  if (!header.ranges_add_up()) return std::nullopt;
  return header;
}

bool is_well_formed(const Packet& packet) {
  const auto& [control, operation, payload, bytes] = packet;
  switch (control.type) {
    case Type::kConnreq:
      return control.seg_size == payload.size() && payload.size() <= kMaxAddressBytes;
    case Type::kStartData:
      return control.seg_no == 0 && control.seg_size == bytes.size() - kStartBytes &&
             operation.size_bytes <= kMaxMessageBytes &&
             payload.size() <= (operation.op == Op::kReadRequest ? 0 : operation.size_bytes);
    case Type::kData:
      return control.seg_no > 0 && control.seg_size == payload.size() && !payload.empty();
    default:
      return payload.empty();
  }
}

}  // namespace

ControlHeader ControlHeader::read(const std::uint8_t* packet) {
  return {static_cast<Type>(field::kType.get(packet)),
          field::kSegSize.get(packet),
          field::kSegNo.get(packet),
          field::kConnId.get(packet),
          {field::kMsgId.get(packet)},
          field::kRxKey.get(packet)};
}

void ControlHeader::write(std::uint8_t* packet) const {
  field::kControlVersion.set(packet, kVersion);
  field::kType.set(packet, static_cast<std::uint8_t>(type));
  field::kSegSize.set(packet, seg_size);
  field::kSegNo.set(packet, seg_no);
  field::kConnId.set(packet, conn_id);
  field::kMsgId.set(packet, msg_id.bits);
  field::kRxKey.set(packet, rx_key);
}

bool OpHeader::ranges_add_up() const {
  std::uint64_t left = size_bytes;
  for (const RemoteRange& range : ranges()) {
    if (range.length_bytes > left) return false;
    left -= range.length_bytes;
  }
  return left == 0;
}

void OpHeader::write(std::uint8_t* packet) const {
  std::fill(packet + kControlBytes, packet + kStartBytes, 0);
  field::kOpVersion.set(packet, kVersion);
  field::kOp.set(packet, static_cast<std::uint8_t>(op));
  field::kFlags.set(packet, remote_data ? kRemoteDataFlag : 0);
  field::kSize.set(packet, size_bytes);
  field::kData.set(packet, remote_data.value_or(0));
  if (op == Op::kTagged) field::kTag.set(packet, tag);
  if (op == Op::kReadResponse) field::kRemoteIdx.set(packet, request.bits);
  if (!has_ranges(op)) return;

  field::kIovCount.set(packet, range_count);
  std::uint8_t* entry = packet + kStartBytes;
  for (const RemoteRange& range : ranges()) {
    field::kAddr.set(entry, range.address);
    field::kLen.set(entry, range.length_bytes);
    field::kKey.set(entry, range.key);
    entry += kRangeBytes;
  }
}

std::optional<Packet> Packet::parse(ConstBytes bytes) {
  if (bytes.size() < kControlBytes) return std::nullopt;
  Packet packet{.control = ControlHeader::read(bytes.data()),
                .payload = bytes.subspan(kControlBytes),
                .bytes = bytes};
  if (packet.control.type == Type::kStartData) {
    const std::optional<OpHeader> operation = parse_operation(bytes);
    if (!operation) return std::nullopt;
    packet.operation = *operation;
    packet.payload = bytes.subspan(operation->end());
  }
  if (!is_well_formed(packet)) return std::nullopt;
  return packet;
}

}  // namespace hfisim::rxd

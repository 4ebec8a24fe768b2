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

  const std::size_t count = field::kIovCount.get(at);
  if (count == 0 || count > kMaxRemoteRanges || packet.size() < kStartBytes + count * kIovBytes) {
    return std::nullopt;
  }
  header.ranges = RemoteRanges::read(at + kStartBytes, count);
  if (header.ranges.total_bytes() != header.size_bytes) return std::nullopt;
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

  field::kIovCount.set(packet, ranges.count());
  ranges.write(packet + kStartBytes);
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

#include "hfisim/host/ch3/wire.h"

#include <algorithm>

namespace hfisim::ch3 {
namespace {

constexpr std::size_t kShortDataOffset = 24;

/// The layouts: calls `field(offset, name, member)` for each integer behind the type.
template <class AnyHeader, class Visit>
void for_each_field(AnyHeader& header, Visit field) {
  const auto match = [&] {
    field(8, "tag", header.match.tag);
    field(12, "rank", header.match.rank);
    field(14, "context_id", header.match.context_id);
  };
  switch (header.type) {
    case PacketType::kEagerSend:
    case PacketType::kEagerSyncSend:
    case PacketType::kReadySend:
    case PacketType::kRequestToSend:
      match();
      field(16, "sender_req_id", header.sender_req_id);
      return field(24, "data_sz", header.data_bytes);
    case PacketType::kEagerShortSend:
      match();
      return field(16, "data_sz", header.data_bytes);
    case PacketType::kEagerSyncAck:
      return field(4, "sender_req_id", header.sender_req_id);
    case PacketType::kClearToSend:
      field(4, "sender_req_id", header.sender_req_id);
      return field(8, "receiver_req_id", header.receiver_req_id);
    case PacketType::kRendezvousSend:
      return field(4, "receiver_req_id", header.receiver_req_id);
    case PacketType::kCancelSendRequest:
      match();
      return field(16, "sender_req_id", header.sender_req_id);
    case PacketType::kCancelSendResponse:
      field(4, "sender_req_id", header.sender_req_id);
      return field(8, "ack", header.ack);
    case PacketType::kClose:
      return field(4, "ack", header.ack);
    case PacketType::kRevoke:
      return field(4, "revoked_comm", header.revoked_comm);
  }
}

}  // namespace

Header Header::read(const HeaderBytes& bytes) {
  Header header{static_cast<PacketType>(load<std::uint32_t>(bytes.data()))};
  for_each_field(header, [&bytes]<class T>(std::size_t offset, std::string_view /*name*/,
                                           T& value) { value = load<T>(&bytes[offset]); });
  if (header.type == PacketType::kEagerShortSend) {
    std::copy_n(&bytes[kShortDataOffset], kShortDataBytes, header.short_data.begin());
  }
  return header;
}

HeaderBytes Header::write() const {
  HeaderBytes bytes{};
  store<std::uint32_t>(bytes.data(), static_cast<std::uint32_t>(type));
  for_each_field(*this, [&bytes]<class T>(std::size_t offset, std::string_view /*name*/, T value) {
    store<T>(&bytes[offset], value);
  });
  if (type == PacketType::kEagerShortSend) std::ranges::copy(short_data, &bytes[kShortDataOffset]);
  return bytes;
}

NamedValues Header::fields() const {
  NamedValues values{{"type", static_cast<std::uint32_t>(type)}};
  for_each_field(*this, [&](std::size_t /*offset*/, std::string_view name, std::uint64_t value) {
    values.push_back({std::string(name), value});
  });
  return values;
}

std::string_view name_of(PacketType type) {
  static constexpr auto kNames = std::to_array<std::string_view>(
      {"EAGER_SEND", "EAGERSHORT_SEND", "EAGER_SYNC_SEND", "EAGER_SYNC_ACK", "READY_SEND",
       "RNDV_REQ_TO_SEND", "RNDV_CLR_TO_SEND", "RNDV_SEND", "CANCEL_SEND_REQ", "CANCEL_SEND_RESP"});
  if (type == PacketType::kClose) return "CLOSE";
  if (type == PacketType::kRevoke) return "REVOKE";
  const auto index = static_cast<std::size_t>(type);
  return index < kNames.size() ? kNames[index] : "";
}

}  // namespace hfisim::ch3

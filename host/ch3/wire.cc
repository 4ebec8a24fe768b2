#include "hfisim/host/ch3/wire.h"

#include <algorithm>

#include <fmt/core.h>

#include "hfisim/host/common/scatter_gather.h"

namespace hfisim::ch3 {
namespace {

constexpr std::size_t kShortDataOffset = 24;

/// The layouts: calls `field(name, offset, member)` for each integer behind the type.
template <class AnyHeader, class Visit>
void for_each_field(AnyHeader& header, Visit field) {
  const auto match = [&] {
    field("tag", 8, header.match.tag);
    field("rank", 12, header.match.rank);
    field("context_id", 14, header.match.context_id);
  };
  switch (header.type) {
    case PacketType::kEagerSend:
    case PacketType::kEagerSyncSend:
    case PacketType::kReadySend:
    case PacketType::kRequestToSend:
      match();
      field("sender_req_id", 16, header.sender_req_id);
      return field("data_sz", 24, header.data_bytes);
    case PacketType::kEagerShortSend:
      match();
      return field("data_sz", 16, header.data_bytes);
    case PacketType::kEagerSyncAck:
      return field("sender_req_id", 4, header.sender_req_id);
    case PacketType::kClearToSend:
      field("sender_req_id", 4, header.sender_req_id);
      return field("receiver_req_id", 8, header.receiver_req_id);
    case PacketType::kRendezvousSend:
      return field("receiver_req_id", 4, header.receiver_req_id);
    case PacketType::kCancelSendRequest:
      match();
      return field("sender_req_id", 16, header.sender_req_id);
    case PacketType::kCancelSendResponse:
      field("sender_req_id", 4, header.sender_req_id);
      return field("ack", 8, header.ack);
    case PacketType::kClose:
      return field("ack", 4, header.ack);
    case PacketType::kRevoke:
      return field("revoked_comm", 4, header.revoked_comm);
  }
}

Header read_padded(ConstBytes bytes) {
  HeaderBytes padded{};
  copy_clipped(bytes, padded);
  return Header::read(padded);
}

}  // namespace

Header Header::read(const HeaderBytes& bytes) {
  Header header{static_cast<PacketType>(load<std::uint32_t>(bytes.data()))};
  for_each_field(header, [&bytes]<class T>(const char* /*name*/, std::size_t offset, T& value) {
    value = load<T>(&bytes[offset]);
  });
  if (header.type == PacketType::kEagerShortSend) {
    std::copy_n(&bytes[kShortDataOffset], kShortDataBytes, header.short_data.begin());
  }
  return header;
}

HeaderBytes Header::write() const {
  HeaderBytes bytes{};
  store<std::uint32_t>(bytes.data(), static_cast<std::uint32_t>(type));
  for_each_field(*this, [&bytes]<class T>(const char* /*name*/, std::size_t offset, T value) {
    store<T>(&bytes[offset], value);
  });
  if (type == PacketType::kEagerShortSend) std::ranges::copy(short_data, &bytes[kShortDataOffset]);
  return bytes;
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

NamedValues header_fields(ConstBytes header) {
  const Header decoded = read_padded(header);
  NamedValues values{{"type", static_cast<std::uint64_t>(decoded.type)}};
  for_each_field(decoded, [&values](const char* name, std::size_t /*offset*/, std::uint64_t value) {
    values.push_back({name, value});
  });
  return values;
}

std::string header_summary(ConstBytes header) {
  const Header decoded = read_padded(header);
  const std::string_view type = name_of(decoded.type);
  if (type.empty()) return fmt::format("type {}", static_cast<std::uint32_t>(decoded.type));
  std::string fields;
  for_each_field(decoded, [&fields](const char* name, std::size_t /*offset*/, std::uint64_t value) {
    fields += fmt::format("{}{} {}", fields.empty() ? "" : ", ", name, value);
  });
  return fmt::format("{} ({})", type, fields);
}

}  // namespace hfisim::ch3

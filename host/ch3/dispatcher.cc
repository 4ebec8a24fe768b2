#include "hfisim/host/ch3/dispatcher.h"

#include <algorithm>
#include <array>
#include <utility>

#include <fmt/core.h>

#include "hfisim/host/ch3/bins.h"
#include "hfisim/host/common/scatter_gather.h"

namespace hfisim::ch3 {
namespace {

constexpr EventKind kRevokes{"ch3_revoke", "revokes communicator {0}"};

struct FlawReport {
  std::uint64_t Counters::* counter;
  EventKind event;
};

/// In the order of Flaw, from its second value on.
constexpr auto kFlawReports = std::to_array<FlawReport>({
    {&Counters::unknown_types,
     {"ch3_unknown_type", "broke with node {0} over a packet of an unknown type"}},
    {&Counters::bad_lengths, {"ch3_bad_length", "broke with node {0} over an impossible data_sz"}},
    {&Counters::bad_envelopes,
     {"ch3_bad_envelope", "broke with node {0} over a wrong rank, tag or context id"}},
    {&Counters::bad_handles,
     {"ch3_bad_handle", "broke with node {0} over a request id that awaits no such packet"}},
    {&Counters::bad_controls,
     {"ch3_bad_control", "broke with node {0} over a packet that was out of turn"}},
    {&Counters::budget_exhaustions,
     {"ch3_over_budget",
      "broke with node {0}, whose message does not fit host.unexpected_budget: the queue holds {1} "
      "messages in {2} bytes"}},
});

}  // namespace

void Dispatcher::open(PeerId peer) {
  if (peer >= connections_.size()) connections_.resize(peer + 1);
  if (!connections_[peer]) connections_[peer] = std::make_unique<Connection>(context_, peer);
  connections_[peer]->open();
  for (const std::uint16_t communicator : communicators_.revoked()) {
    tell_of_revoke(*connections_[peer], communicator);
  }
}

void Dispatcher::on_bytes(PeerId peer, ConstBytes bytes) {
  Connection& connection = *find(peer);
  ++context_.counters.stream_pieces;
  while (!bytes.empty() && connection.is_open()) {
    bytes = connection.inflow.left_bytes > 0 ? read_payload(connection, bytes)
                                             : read_header(connection, bytes);
  }
  connection.watch();
}

ConstBytes Dispatcher::read_header(Connection& connection, ConstBytes bytes) {
  Inflow& inflow = connection.inflow;
  const std::size_t used = copy_clipped(bytes, inflow.header, inflow.header_bytes);
  inflow.header_bytes += used;
  if (inflow.header_bytes == kPacketHeaderBytes) {
    if (used < kPacketHeaderBytes) ++context_.counters.split_headers;
    COVER(context_.events, bins::kStream, "header", used < kPacketHeaderBytes, used < bytes.size());
    inflow.header_bytes = 0;
    inflow.is_split = false;
    const Header header = Header::read(inflow.header);
    if (!name_of(header.type).empty()) context_.counters.received.add(header.type);
    context_.channel.spend(Work::kReceive, 0);
    on_header(connection, header);
  }
  return bytes.subspan(used);
}

ConstBytes Dispatcher::read_payload(Connection& connection, ConstBytes bytes) {
  Inflow& inflow = connection.inflow;
  const std::size_t used = std::min<std::uint64_t>(bytes.size(), inflow.left_bytes);
  if (used < inflow.left_bytes && !std::exchange(inflow.is_split, true)) {
    ++context_.counters.split_payloads;
  }
  if (used == inflow.left_bytes) {
    COVER(context_.events, bins::kStream, "payload", inflow.is_split, used < bytes.size());
  }
  receiver_.on_payload(connection, bytes.first(used));
  return bytes.subspan(used);
}

void Dispatcher::handle_self_writes() {
  for (auto& writes = context_.self_writes; !writes.empty(); writes.pop_front()) {
    Connection& connection = *find(context_.self);
    const SelfWrite write = writes.front();
    if (connection.is_open()) on_header(connection, write.header);
    const bool taken = connection.is_open();
    if (taken) {
      for (const ConstBytes buffer : write.payload) receiver_.on_payload(connection, buffer);
    }
    if (write.token != kUntracked) on_written(context_.self, write.token, taken);
  }
}

void Dispatcher::on_header(Connection& connection, const Header& header) {
  if (const Flaw flaw = call_handler(connection, header); flaw != Flaw::kNone) {
    break_off(connection, flaw);
  } else if (connection.has_closed()) {
    end(connection);
  }
}

Flaw Dispatcher::call_handler(Connection& connection, const Header& header) {
  switch (header.type) {
    case PacketType::kEagerSend:
    case PacketType::kEagerShortSend:
    case PacketType::kEagerSyncSend:
    case PacketType::kReadySend:
    case PacketType::kRequestToSend:
      return receiver_.on_message(connection, header);
    case PacketType::kEagerSyncAck:
    case PacketType::kClearToSend:
    case PacketType::kCancelSendResponse:
      return sender_.on_reply(connection, header);
    case PacketType::kRendezvousSend:
      return receiver_.on_rendezvous_data(connection, header);
    case PacketType::kCancelSendRequest:
      return receiver_.on_cancel_request(connection, header);
    case PacketType::kClose:
      return connection.on_close(header);
    case PacketType::kRevoke:
      return on_revoke(connection, header.revoked_comm);
  }
  return Flaw::kUnknownType;
}

void Dispatcher::on_written(PeerId peer, WriteToken token, bool taken) {
  if (token != Connection::kLastWrite) return sender_.on_written(token, taken);
  Connection& connection = *find(peer);
  if (!taken || !connection.is_open()) return;
  connection.on_last_write_taken();
  if (connection.has_closed()) end(connection);
}

void Dispatcher::on_lost(PeerId peer) {
  Connection& connection = *find(peer);
  if (!connection.is_open()) return;
  COVER(context_.events, bins::kClose,
        {{connection.inflow.header_bytes + connection.inflow.left_bytes > 0, "lost_in_packet"},
         "lost_between_packets"});
  end(connection);
}

void Dispatcher::join(std::uint16_t communicator, std::span<const PeerId> members) {
  communicators_.join(communicator, members);
  std::vector<Connection*> impostors = receiver_.on_joined(communicator);
  for (const PeerId peer : communicators_.take_early_revokers(communicator)) {
    if (communicators_.rank_of(communicator, peer)) {
      revoke(communicator);
    } else {
      impostors.push_back(find(peer));
    }
  }
  for (Connection* connection : impostors) {
    if (connection->is_open()) break_off(*connection, Flaw::kBadEnvelope);
  }
}

// CH3-37. The REVOKEs go first, since failing the last send may write this end's last packet.
void Dispatcher::revoke(std::uint16_t communicator) {
  if (!communicators_.revoke(communicator)) return;
  ++context_.counters.revoked_communicators;
  context_.events.record(kRevokes, {communicator});
  for_each_connection([&](Connection& connection) { tell_of_revoke(connection, communicator); });
  receiver_.on_revoked(communicator);
  sender_.on_revoked(communicator);
}

void Dispatcher::tell_of_revoke(Connection& connection, std::uint16_t communicator) {
  if (!communicators_.rank_of(communicator, connection.peer())) return;
  connection.write({.type = PacketType::kRevoke, .revoked_comm = context_id_of({communicator})});
}

Flaw Dispatcher::on_revoke(Connection& connection, std::uint16_t context_id) {
  if (ContextOffset::get(context_id) != 0) return Flaw::kBadEnvelope;
  const std::uint16_t communicator = communicator_of(context_id);
  if (!communicators_.is_joined(communicator)) {
    ++context_.counters.early_packets;
    COVER(context_.events, bins::kRevoke, "early_revoke");
    communicators_.note_early_revoke(communicator, connection.peer());
    return Flaw::kNone;
  }
  if (!communicators_.rank_of(communicator, connection.peer())) return Flaw::kBadEnvelope;
  COVER(context_.events, bins::kRevoke,
        {{communicators_.revoked().contains(communicator), "heard_again"}, "first_heard"});
  revoke(communicator);
  receiver_.on_peer_revoked(connection, communicator);
  sender_.on_peer_revoked(connection, communicator);
  return Flaw::kNone;
}

void Dispatcher::break_off(Connection& connection, Flaw flaw) {
  const auto& [counter, event] = kFlawReports.at(static_cast<std::size_t>(flaw) - 1);
  const UnexpectedQueue& queue = receiver_.unexpected();
  const EventValues values{connection.peer(), queue.size(), queue.used_bytes()};
  ++(context_.counters.*counter);
  COVER(context_.events, bins::kFlaw, static_cast<std::size_t>(flaw) - 1);
  context_.events.record(event, values);
  end(connection, fmt::format(fmt::runtime(event.format), values[0], values[1], values[2]));
}

void Dispatcher::end(Connection& connection, std::string failure) {
  receiver_.on_ended(connection);
  connection.end(std::move(failure));
  sender_.on_ended(connection);
}

}  // namespace hfisim::ch3

#include "hfisim/host/ch3/receiver.h"

#include <algorithm>
#include <utility>

#include "hfisim/host/ch3/bins.h"
#include "hfisim/host/ch3/request_id.h"
#include "hfisim/host/common/buffer_cursor.h"

namespace hfisim::ch3 {
namespace {

constexpr EventKind kNotReady{
    "ch3_not_ready",
    "has no receive for node {0}'s ready send with tag {1}, and discards its {2} bytes"};
constexpr EventKind kDropped{
    "ch3_revoked_message",
    "drops node {0}'s message with tag {1}, since communicator {2} is revoked"};

/// Whether a receive with this source can still get a new message.
bool can_be_served(const Selector& selector, const Connection* named) {
  return selector.source == kAnyPeer || (named != nullptr && named->is_open());
}

template <const CoverGroup& Group>
CoverLabel<Group> label_of(PacketType type) {
  return {{type == PacketType::kEagerShortSend, "short"},
          {type == PacketType::kEagerSyncSend, "sync"},
          {type == PacketType::kReadySend, "ready"},
          {type == PacketType::kRequestToSend, "rts"},
          "eager"};
}

CoverLabel<bins::kTake> state_of(const Message& message) {
  const bool is_sync = message.arrival.type == PacketType::kEagerSyncSend;
  return {{message.status == Status::kNotReady, "not_ready"},
          {message.status == Status::kRevoked, "revoked"},
          {message.status == Status::kUnreachable, "unreachable"},
          {message.arrival.type == PacketType::kRequestToSend, "rts"},
          {message.is_arriving() && is_sync, "sync_arriving"},
          {message.is_arriving(), "arriving"},
          {is_sync, "sync_whole"},
          "whole"};
}

}  // namespace

void Receiver::check(const Receive& receive) const {
  if (receive.element_bytes == 0)
    throw InputError("element_bytes = 0: an element has at least one");
  check_id_is_left(requests_);
}

// CH3-9, CH3-38 and CH3-41.
void Receiver::post(const Receive& receive, Selector selector, Connection* named) {
  check(receive);
  ReceiveRequest& request = requests_.make(receive, selector, context_.memory);
  if (is_barred(selector.filter.tag)) return finish(request, Status::kRevoked);
  context_.channel.spend(Work::kMatch, 0);
  if (UnexpectedEntry* entry = matcher_.find_message(selector)) {
    matcher_.remove(*entry);
    COVER(context_.events, bins::kTake, state_of(static_cast<Message&>(*entry)), "found");
    return take(request, static_cast<Message&>(*entry));
  }
  if (!can_be_served(selector, named)) return finish(request, Status::kUnreachable);
  matcher_.add(request);
  if (named == nullptr) return;
  named->receives.push_back(request.link);
  named->watch();
}

// CH3-33.
void Receiver::cancel(OperationId id, const Selector& selector) {
  context_.channel.spend(Work::kMatch, 0);
  PostedEntry* posted = matcher_.find_posted(id, selector);
  if (posted == nullptr) return;
  ++context_.counters.cancelled_receives;
  COVER(context_.events, bins::kCancel, "receive");
  finish(static_cast<ReceiveRequest&>(*posted), Status::kCancelled);
}

// CH3-31 and CH3-32.
std::optional<Sighting> Receiver::probe(const Selector& selector, const Connection* named,
                                        bool claims) {
  if (is_barred(selector.filter.tag)) {
    COVER(context_.events, bins::kProbe, "revoked", claims);
    return Sighting{Status::kRevoked, selector.source};
  }
  context_.channel.spend(Work::kMatch, 0);
  auto* message = static_cast<Message*>(matcher_.find_message(selector));
  if (message == nullptr) {
    COVER(context_.events, bins::kProbe, "nothing", claims);
    if (can_be_served(selector, named)) return std::nullopt;
    return Sighting{Status::kUnreachable, selector.source};
  }
  ++(claims ? context_.counters.claimed_messages : context_.counters.probe_hits);
  const Arrival& arrival = message->arrival;
  COVER(context_.events, bins::kProbe,
        {{arrival.type == PacketType::kRequestToSend, "rts"},
         {message->is_arriving(), "arriving"},
         "whole"},
        claims);
  return Sighting{.peer = arrival.connection->peer(),
                  .tag = arrival.match.tag,
                  .message_bytes = arrival.length_bytes,
                  .claim = claims ? unexpected_.claim(*message) : 0};
}

void Receiver::post_claimed(const Receive& receive, std::uint64_t claim) {
  check(receive);
  Message& message = unexpected_.redeem(claim);
  if (is_barred(message.envelope().tag)) message.status = Status::kRevoked;
  COVER(context_.events, bins::kTake, state_of(message), "claimed");
  take(requests_.make(receive, Selector{}, context_.memory), message);
}

// CH3-9, CH3-10 and CH3-40.
Flaw Receiver::on_message(Connection& connection, const Header& header) {
  const bool is_short = header.type == PacketType::kEagerShortSend;
  if (!connection.takes_messages()) return Flaw::kBadControl;
  if (header.data_bytes > (is_short ? kShortDataBytes : kMaxMessageBytes)) return Flaw::kBadLength;
  if (!communicators_.is_plausible(connection.peer(), header.match)) return Flaw::kBadEnvelope;

  const Arrival arrival{&connection, header.type, header.match, header.sender_req_id,
                        header.data_bytes};
  const Envelope envelope = envelope_of(connection.peer(), header.match);
  const bool has_data = header.type != PacketType::kRequestToSend;
  Inflow& inflow = connection.inflow;
  context_.channel.spend(Work::kMatch, 0);
  if (auto* receive = static_cast<ReceiveRequest*>(matcher_.find_receive(envelope))) {
    ++context_.counters.expected_messages;
    COVER(context_.events, bins::kArrival, label_of<bins::kArrival>(header.type), "posted",
          header.data_bytes > 0);
    matcher_.remove(*receive);
    pair(*receive, arrival);
    if (has_data) inflow.receive = receive;
  } else if (is_barred(envelope.tag)) {
    COVER(context_.events, bins::kArrival, label_of<bins::kArrival>(header.type), "revoked",
          header.data_bytes > 0);
    ++context_.counters.revoked_messages;
    context_.events.record(
        kDropped, {connection.peer(), header.match.tag, communicator_of_key(envelope.tag)});
  } else if (const Flaw flaw = keep(arrival); flaw != Flaw::kNone) {
    return flaw;
  }
  if (!has_data) return Flaw::kNone;
  inflow.left_bytes = header.data_bytes;
  // An empty message ends here too (CH3-16).
  on_payload(connection, {header.short_data.data(), is_short ? header.data_bytes : 0});
  return Flaw::kNone;
}

// CH3-15, CH3-20, CH3-22 and CH3-25.
Flaw Receiver::keep(const Arrival& arrival) {
  const bool is_ready = arrival.type == PacketType::kReadySend;
  const bool is_buffered = !is_ready && arrival.type != PacketType::kRequestToSend;
  Message* message = unexpected_.add(arrival, is_buffered ? arrival.length_bytes : 0);
  if (message == nullptr) return Flaw::kOverBudget;
  COVER(context_.events, bins::kArrival, label_of<bins::kArrival>(arrival.type), "unexpected",
        arrival.length_bytes > 0);
  if (!communicators_.is_joined(communicator_of(arrival.match.context_id))) {
    ++context_.counters.early_packets;
    COVER(context_.events, bins::kRevoke, "early_message");
  }
  if (is_buffered) arrival.connection->inflow.message = message;
  if (is_ready) {
    message->status = Status::kNotReady;
    message->arrival.length_bytes = 0;
    ++context_.counters.not_ready_messages;
    context_.events.record(kNotReady,
                           {arrival.connection->peer(), arrival.match.tag, arrival.length_bytes});
  }
  return Flaw::kNone;
}

// CH3-19 and CH3-24. The reply goes where the message came from, whatever its rank (CH3-W8).
void Receiver::pair(ReceiveRequest& receive, const Arrival& arrival) const {
  receive.arrival = arrival;
  Connection& connection = *arrival.connection;
  connection.receives.push_back(receive.link);
  if (arrival.type == PacketType::kEagerSyncSend) {
    connection.write({.type = PacketType::kEagerSyncAck, .sender_req_id = arrival.sender_req_id});
  } else if (arrival.type == PacketType::kRequestToSend) {
    receive.awaits_rendezvous = true;
    COVER(context_.events, bins::kWrap,
          {{receive.handle().reuse == RequestId::Reuse::kMax + 1, "receive_id"}});
    connection.write({.type = PacketType::kClearToSend,
                      .sender_req_id = arrival.sender_req_id,
                      .receiver_req_id = RequestId::of(receive)});
    connection.watch();
  }
}

/// For a message that has left the queue.
void Receiver::take(ReceiveRequest& receive, Message& message) {
  if (message.status != Status::kOk) {
    receive.arrival = message.arrival;
    finish(receive, message.status);
    return unexpected_.release(message);
  }
  pair(receive, message.arrival);
  if (receive.awaits_rendezvous) return unexpected_.release(message);
  if (!message.is_arriving()) return deliver(receive, message);
  ++context_.counters.half_arrived_matches;
  message.taker = &receive;
}

void Receiver::deliver(ReceiveRequest& receive, Message& message) {
  store(receive, message.data.bytes().first(message.arrival.length_bytes));
  unexpected_.release(message);
  succeed(receive);
}

// CH3-27.
Flaw Receiver::on_rendezvous_data(Connection& connection, const Header& header) {
  ReceiveRequest* receive = RequestId::find(requests_, header.receiver_req_id);
  if (receive == nullptr || !receive->awaits_rendezvous ||
      receive->arrival.connection != &connection) {
    return Flaw::kBadHandle;
  }
  receive->awaits_rendezvous = false;
  connection.inflow.receive = receive;
  connection.inflow.left_bytes = receive->arrival.length_bytes;
  on_payload(connection, {});
  return Flaw::kNone;
}

Flaw Receiver::on_cancel_request(Connection& connection, const Header& header) {
  if (!communicators_.is_plausible(connection.peer(), header.match)) return Flaw::kBadEnvelope;
  context_.channel.spend(Work::kMatch, 0);
  Message* message = unexpected_.find_sent(connection, header);
  COVER(context_.events, bins::kCancel,
        {{message == nullptr, "too_late"},
         {message && message->arrival.type == PacketType::kRequestToSend, "rts"},
         {message && message->arrival.type == PacketType::kEagerSyncSend, "sync"},
         "eager"});
  connection.write({.type = PacketType::kCancelSendResponse,
                    .sender_req_id = header.sender_req_id,
                    .ack = message != nullptr ? 1U : 0U});
  if (message != nullptr) unexpected_.release(*message);
  return Flaw::kNone;
}

void Receiver::on_payload(Connection& connection, ConstBytes bytes) {
  Inflow& inflow = connection.inflow;
  if (inflow.receive != nullptr) {
    store(*inflow.receive, bytes);
  } else if (inflow.message == nullptr) {
    context_.counters.discarded_bytes += bytes.size();
  } else if (!bytes.empty()) {
    const std::uint64_t offset = inflow.message->arrival.length_bytes - inflow.left_bytes;
    std::copy_n(bytes.data(), bytes.size(), &inflow.message->data.bytes()[offset]);
    context_.channel.spend(Work::kCopy, bytes.size());
  }
  inflow.left_bytes -= bytes.size();
  if (inflow.left_bytes == 0) finish_payload(inflow);
}

void Receiver::finish_payload(Inflow& inflow) {
  if (ReceiveRequest* receive = std::exchange(inflow.receive, nullptr)) succeed(*receive);
  Message* message = std::exchange(inflow.message, nullptr);
  if (message != nullptr && message->taker != nullptr) deliver(*message->taker, *message);
}

// CH3-28.
void Receiver::store(ReceiveRequest& receive, ConstBytes bytes) {
  const std::size_t stored = copy_in(bytes, receive.cursor);
  if (stored > 0) context_.channel.spend(Work::kCopy, stored);
  receive.stored_bytes += stored;
  context_.counters.discarded_bytes += bytes.size() - stored;
}

// CH3-28 and CH3-30.
void Receiver::succeed(ReceiveRequest& receive) {
  Status status = Status::kOk;
  if (receive.stored_bytes < receive.arrival.length_bytes) {
    status = Status::kTruncated;
    ++context_.counters.truncated_receives;
  } else if (receive.stored_bytes % receive.element_bytes != 0) {
    status = Status::kMistyped;
    ++context_.counters.mistyped_receives;
  }
  COVER(context_.events, bins::kReceived, label_of<bins::kReceived>(receive.arrival.type),
        {{status == Status::kTruncated, "truncated"},
         {status == Status::kMistyped, "mistyped"},
         "ok"});
  finish(receive, status);
}

void Receiver::finish(ReceiveRequest& receive, Status status) {
  const Arrival& arrival = receive.arrival;
  COVER(context_.events, bins::kFailedReceive,
        {{status == Status::kRevoked, "revoked"}, {status == Status::kUnreachable, "unreachable"}},
        {{receive.is_posted(), "posted"}, {arrival.connection != nullptr, "matched"}, "new"});
  context_.complete({.id = receive.id(),
                     .status = status,
                     .peer = arrival.connection != nullptr ? arrival.connection->peer()
                                                           : receive.selector().source,
                     .tag = arrival.match.tag,
                     .length_bytes = receive.stored_bytes,
                     .message_bytes = arrival.length_bytes});
  if (receive.is_posted()) matcher_.remove(receive);
  requests_.release(receive);
}

// CH3-W8 and CH3-W9.
std::vector<Connection*> Receiver::on_joined(std::uint16_t communicator) {
  std::vector<Connection*> impostors;
  for (UnexpectedEntry& entry : matcher_.messages()) {
    auto& message = static_cast<Message&>(entry);
    const Arrival& arrival = message.arrival;
    if (communicator_of(arrival.match.context_id) == communicator &&
        !communicators_.is_plausible(arrival.connection->peer(), arrival.match)) {
      impostors.push_back(arrival.connection);
      unexpected_.release(message);
    }
  }
  return impostors;
}

// CH3-38: the communicator is all that is compared, so none of its contexts is missed.
void Receiver::on_revoked(std::uint16_t communicator) {
  const auto is_hit = [communicator](std::uint64_t key) {
    return communicator_of_key(key) == communicator && !is_recovery(key);
  };
  requests_.for_each([&](ReceiveRequest& receive) {
    if (receive.is_posted() && is_hit(receive.selector().filter.tag))
      finish(receive, Status::kRevoked);
  });
  for (UnexpectedEntry& entry : matcher_.messages()) {
    COVER(context_.events, bins::kRevoke,
          {{is_hit(entry.envelope().tag), "purges_message"},
           {communicator_of_key(entry.envelope().tag) == communicator, "spares_recovery"}});
    if (!is_hit(entry.envelope().tag)) continue;
    ++context_.counters.revoked_messages;
    unexpected_.release(static_cast<Message&>(entry));
  }
}

void Receiver::on_peer_revoked(Connection& connection, std::uint16_t communicator) {
  for (ReceiveRequest& receive : connection.receives) {
    const Match match = receive.arrival.match;
    if (receive.awaits_rendezvous && communicator_of(match.context_id) == communicator &&
        !is_recovery(match.tag)) {
      finish(receive, Status::kRevoked);
    }
  }
}

// CH3-41 and CH3-W11. Called while the Inflow is still as the stream left it.
void Receiver::on_ended(Connection& connection) {
  for (Message& message : connection.messages) {
    message.link.unlink();
    if (message.taker != nullptr) {
      unexpected_.release(message);
    } else if (message.is_arriving() || message.arrival.type == PacketType::kRequestToSend) {
      // It keeps its place, or its receive would get the sender's next message instead.
      message.status = Status::kUnreachable;
    } else if (message.arrival.type == PacketType::kEagerSyncSend) {
      message.arrival.type = PacketType::kEagerSend;  // a later connection must not get its ACK
    }
  }
  for (ReceiveRequest& receive : connection.receives) finish(receive, Status::kUnreachable);
}

bool Receiver::awaits_any_peer() const {
  bool found = false;
  requests_.for_each([&found](const ReceiveRequest& receive) { found |= !receive.link.linked(); });
  return found;
}

}  // namespace hfisim::ch3

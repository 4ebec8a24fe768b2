#include "hfisim/host/rxr/sender.h"

#include <algorithm>
#include <array>

#include "hfisim/host/rxr/arithmetic.h"
#include "hfisim/host/rxr/bins.h"
#include "hfisim/host/rxr/slot_id.h"

namespace hfisim::rxr {
namespace {

using Kind = Outbound::Kind;

struct Choice {
  Type type;
  std::uint64_t Counters::* counter;
};

/// What a packet of that type has room for, whichever optional headers it gets.
std::size_t room_in(Type type, const Outbound& send) {
  return send.peer.channel->mtu_bytes() - find_layout(type)->fixed_bytes -
         send.targets.wire_bytes() - kOptionalHeaderBytes;
}

bool can_lend(Type type, const Outbound& send, const Config& config) {
  const std::size_t buffers = send.data.buffers().size();
  return send.peer.shares_device_reads(config) && buffers <= kMaxRemoteRanges &&
         buffers * kIovBytes <= room_in(type, send);
}

// RXR-27.
Choice choose_message(const Outbound& send, const Config& config) {
  const Type eager = send.tag ? Type::kEagerTagRtm : Type::kEagerMsgRtm;
  const Type read = send.tag ? Type::kReadTagRtm : Type::kReadMsgRtm;
  if (send.length_bytes <= room_in(eager, send)) return {eager, &Counters::eager_sends};
  if (send.length_bytes <= config.max_medium_bytes) {
    return {send.tag ? Type::kMediumTagRtm : Type::kMediumMsgRtm, &Counters::medium_sends};
  }
  if (send.length_bytes >= config.min_read_message_bytes && can_lend(read, send, config)) {
    return {read, &Counters::long_read_sends};
  }
  return {send.tag ? Type::kLongTagRtm : Type::kLongMsgRtm, &Counters::long_cts_sends};
}

// RXR-37.
Choice choose_write(const Outbound& send, const Config& config) {
  if (send.length_bytes <= room_in(Type::kEagerRtw, send)) {
    return {Type::kEagerRtw, &Counters::eager_writes};
  }
  if (send.length_bytes >= config.min_read_write_bytes && can_lend(Type::kReadRtw, send, config)) {
    return {Type::kReadRtw, &Counters::long_read_writes};
  }
  return {Type::kLongRtw, &Counters::long_cts_writes};
}

Choice choose(const Outbound& send, const Config& config) {
  if (send.kind == Kind::kMessage) return choose_message(send, config);
  if (send.kind == Kind::kWrite) return choose_write(send, config);
  const Type plain = send.previous.empty() ? Type::kWriteRta : Type::kFetchRta;
  return {is_swap(send.op) ? Type::kCompareRta : plain, &Counters::atomics_sent};
}

}  // namespace

Outbound& Sender::open(Peer& peer, Kind kind, OperationId id, std::span<const ConstBytes> buffers) {
  Outbound& send = sends_.make(context_, peer, kind);
  send.id = id;
  send.data.append(buffers);
  send.length_bytes = send.data.total_bytes();
  peer.sends.push_back(send.of_peer);
  peer.with_requests.push_back(send.turn);
  peer.channel->wake();
  return send;
}

void Sender::send(Peer& peer, const Send& send, std::optional<std::uint64_t> tag) {
  Outbound& message = open(peer, Kind::kMessage, send.id, send.buffers);
  message.tag = tag;
  message.remote_data = send.remote_data;
}

void Sender::write(Peer& peer, const Send& send, const RemoteRanges& targets) {
  Outbound& write = open(peer, Kind::kWrite, send.id, send.buffers);
  write.targets = targets;
  write.remote_data = send.remote_data;
}

// RXR-42.
void Sender::atomic(Peer& peer, const Atomic& atomic, const RemoteRanges& targets) {
  const std::array body{atomic.operands, is_swap(atomic.op) ? atomic.compare : ConstBytes{}};
  Outbound& send = open(peer, Kind::kAtomic, atomic.id, body);
  send.targets = targets;
  send.datatype = atomic.datatype;
  send.op = atomic.op;
  send.previous = atomic.previous;
}

// RXR-38 and RXR-39.
void Sender::respond(Peer& peer, const Header& request) {
  Outbound& response = responses_.make(context_, peer, Kind::kResponse);
  response.targets = request.targets;
  response.length_bytes = request.data_len;
  response.progress.rx_id = static_cast<std::uint32_t>(request.rx_id);
  response.progress.window_end = request.type == Type::kShortRtr
                                     ? request.data_len
                                     : std::min(request.window, request.data_len);
  response.watch.start(*peer.channel);
  peer.responses.push_back(response.of_peer);
  peer.with_data.push_back(response.turn);
  peer.channel->wake();
}

// Requests and data take turns, so that neither can hold the other up.
srd::Packet* Sender::next_packet(Peer& peer) {
  if (peer.outbox.backs_off()) return nullptr;
  srd::Packet* packet = peer.outbox.take_posted();
  for (int tries = 0; tries < 2 && packet == nullptr; ++tries) {
    peer.data_goes_first = !peer.data_goes_first;
    packet = peer.data_goes_first ? next_data(peer) : next_request(peer);
  }
  return packet;
}

// The id is taken with the first packet, so an operation that never starts uses none (RXR-21).
void Sender::start(Outbound& send) {
  const auto [type, counter] = choose(send, context_.config);
  ++(context_.counters.*counter);
  send.progress.type = type;
  if (send.kind != Kind::kWrite) send.progress.msg_id = send.peer.next_msg_id++;
  COVER(context_.shared.events, bins::kWrap, {{send.progress.msg_id == ~0U, "msg_id"}});
  COVER(context_.shared.events, bins::kWrap,
        {{send.handle().reuse == SlotId::Reuse::kMax + 1, "slot_generation"}});
  if (is_long_read(type)) {
    for (const ConstBytes buffer : send.data.buffers()) {
      send.progress.lent.add(context_.shared.keys.lend(buffer));
    }
  }
  // A long message merely waits for its receive. The others are owed an answer at once.
  if (send.kind != Kind::kMessage ||
      (context_.watches_idle_peers && (is_long_cts(type) || is_long_read(type)))) {
    send.watch.start(*send.peer.channel);
  }
}

srd::Packet* Sender::next_request(Peer& peer) {
  // A peer that refuses packets is offered no new request, which bounds what it has to refuse.
  if (peer.outbox.has_refusals()) return peer.outbox.take_refused();
  if (peer.with_requests.empty() || peer.channel->is_refused()) return nullptr;
  Outbound& send = *peer.with_requests.front();
  if (!send.progress.type) start(send);

  const Type type = *send.progress.type;
  Header header = peer.request(type);
  header.msg_id = send.progress.msg_id;
  header.tag = send.tag.value_or(0);
  header.data_len = send.length_bytes;
  header.tx_id = SlotId::of(send);
  header.datatype = static_cast<std::uint64_t>(send.datatype);
  header.op = static_cast<std::uint64_t>(send.op);
  header.targets = send.targets;
  header.sources = send.progress.lent;
  header.cq_data = send.remote_data;
  if (is_long_cts(type)) header.credit_request = request_credits(send);

  srd::Packet& packet =
      fill(send, header, is_long_read(type) ? 0 : send.length_bytes - send.progress.sent_bytes);
  // An EAGER_RTW has no field for the id that its receipt needs.
  if (type == Type::kEagerRtw) packet.header.cookie = SlotId::of(send);
  send.progress.window_end = send.progress.sent_bytes;
  if (!is_medium(type) || send.progress.sent_bytes == send.length_bytes) send.turn.unlink();
  return &packet;
}

// RXR-33.
std::uint32_t Sender::request_credits(Outbound& send) {
  Peer& peer = send.peer;
  const std::uint64_t needed = divide_up(send.length_bytes, peer.data_bytes());
  const std::uint32_t share = peer.send_credits / ++peer.long_sends;
  const std::uint32_t request =
      std::max(context_.config.min_credits,
               static_cast<std::uint32_t>(std::min<std::uint64_t>(share, needed)));
  send.progress.credits = std::min(request, peer.send_credits);
  peer.send_credits -= *send.progress.credits;
  return request;
}

srd::Packet& Sender::fill(Outbound& send, Header& header, std::uint64_t most_bytes) {
  Outbound::Progress& progress = send.progress;
  const std::size_t length =
      std::min(most_bytes, send.peer.channel->mtu_bytes() - header.size_bytes());
  header.offset = progress.sent_bytes;
  srd::Packet& packet = context_.make_packet(header, length);
  const Bytes data = packet.body().last(length);
  if (send.kind == Kind::kAtomic && send.op == AtomicOp::kRead) {
    std::ranges::fill(data, 0);
  } else {
    send.data.read(progress.sent_bytes, data);
  }
  progress.sent_bytes += length;
  ++progress.undelivered_packets;
  packet.owner = SlotId::of(send);
  return packet;
}

// RXR-32.
srd::Packet* Sender::next_data(Peer& peer) {
  if (peer.with_data.empty()) return nullptr;
  Outbound& send = *peer.with_data.front();
  if (send.kind == Kind::kResponse) return &next_response(send);
  Header header{.type = Type::kData, .rx_id = send.progress.rx_id};
  srd::Packet& packet = fill(send, header, send.progress.window_end - send.progress.sent_bytes);
  if (send.progress.sent_bytes == send.progress.window_end) send.turn.unlink();
  return &packet;
}

srd::Packet& Sender::next_response(Outbound& response) {
  Outbound::Progress& progress = response.progress;
  // For each packet, since a key may be withdrawn at any time.
  const auto memory = response.targets.resolve(context_.shared.keys, {.read = true});
  if (!memory) {
    ++context_.counters.denied_requests;
    COVER(context_.shared.events, bins::kTransfer, "read_withdrawn");
    context_.shared.events.record(srd::kDenial, {response.peer.id});
    srd::Packet& receipt = context_.shared.make_receipt(progress.rx_id, srd::Outcome::kReadDenied);
    responses_.release(response);
    return receipt;
  }
  Header header{.type = progress.sent_bytes == 0 ? Type::kReadRsp : Type::kData,
                .offset = progress.sent_bytes,
                .tx_id = SlotId::of(response),
                .rx_id = progress.rx_id};
  const std::size_t length =
      std::min(progress.window_end - progress.sent_bytes, response.peer.data_bytes());
  srd::Packet& packet = context_.make_packet(header, length);
  copy_out<Bytes>(*memory, progress.sent_bytes, packet.body().last(length));
  progress.sent_bytes += length;
  if (progress.sent_bytes == progress.window_end) response.turn.unlink();
  if (progress.sent_bytes == response.length_bytes) responses_.release(response);
  return packet;
}

// RXR-28 and RXR-32. A one-sided operation waits for the target's answer instead (RXR-W8).
void Sender::on_delivered(Peer& peer, const srd::Packet& packet) {
  Outbound* const send = find_slot(sends_, packet.owner, peer);
  if (send == nullptr || send->progress.undelivered_packets == 0) return;
  Outbound::Progress& progress = send->progress;
  --progress.undelivered_packets;
  if (send->kind == Kind::kAtomic) progress.is_irrevocable = true;
  if (send->kind == Kind::kMessage && progress.undelivered_packets == 0 &&
      progress.sent_bytes == send->length_bytes) {
    finish(*send, Status::kOk);
  }
}

// RXR-31.
bool Sender::on_cts(Peer& peer, const Header& cts) {
  const bool is_read = (cts.flags & flag::kEmulatedRead) != 0;
  Outbound* const send = find_slot(is_read ? responses_ : sends_, cts.tx_id, peer);
  if (send == nullptr) return false;
  Outbound::Progress& progress = send->progress;
  if (!(is_read || is_long_cts(progress.type.value_or(Type{}))) || send->turn.linked() ||
      cts.window > send->length_bytes - progress.sent_bytes) {
    return false;
  }
  progress.rx_id = static_cast<std::uint32_t>(cts.rx_id);
  progress.window_end += cts.window;
  progress.is_irrevocable = true;
  send->watch.start(*peer.channel);
  peer.with_data.push_back(send->turn);
  peer.channel->wake();
  return true;
}

// RXR-34.
bool Sender::on_eor(Peer& peer, const Header& eor) {
  Outbound* const send = find_slot(sends_, eor.tx_id, peer);
  if (send == nullptr || !is_long_read(send->progress.type.value_or(Type{}))) return false;
  finish(*send, Status::kOk);
  return true;
}

// RXR-41.
bool Sender::on_atomic_response(Peer& peer, const Parsed& response) {
  Outbound* const send = find_slot(sends_, response.header.tx_id, peer);
  if (send == nullptr || !send->progress.type || send->previous.empty() ||
      send->previous.size() != response.data.size()) {
    return false;
  }
  context_.cpu.spend(Work::kCopy, response.data.size());
  std::copy_n(response.data.data(), response.data.size(), send->previous.data());
  finish(*send, Status::kOk);
  return true;
}

bool Sender::on_receipt(Peer& peer, std::uint32_t tx_id, srd::Outcome outcome) {
  Outbound* const send = find_slot(sends_, tx_id, peer);
  if (send == nullptr || !send->progress.type) return false;
  const bool is_done = outcome == srd::Outcome::kDone;
  const bool fits = is_done ? send->kind != Kind::kMessage && send->previous.empty() &&
                                  send->progress.sent_bytes == send->length_bytes
                            : send->kind != Kind::kMessage || is_long_read(*send->progress.type);
  if (fits) finish(*send, is_done ? Status::kOk : Status::kDenied);
  return fits;
}

void Sender::give_back(Outbound& send) {
  for (const RemoteRange& range : send.progress.lent.all())
    context_.shared.keys.withdraw(range.key);
  if (send.progress.credits) {
    send.peer.send_credits += *send.progress.credits;
    --send.peer.long_sends;
  }
}

void Sender::finish(Outbound& send, Status status) {
  const std::uint64_t length =
      send.kind == Kind::kAtomic ? send.targets.total_bytes() : send.length_bytes;
  context_.completions.push({send.id, status, send.peer.id, send.tag.value_or(0),
                             status == Status::kOk ? length : 0, length});
  give_back(send);
  sends_.release(send);
}

void Sender::abandon(Peer& peer, bool has_successor) {
  for (Outbound& response : peer.responses) responses_.release(response);
  for (Outbound& send : peer.sends) {
    COVER(context_.shared.events, bins::kAbandoned,
          {{send.progress.is_irrevocable, "irrevocable_send"},
           {send.progress.type.has_value(), "started_send"},
           "queued_send"},
          has_successor);
    if (!has_successor || send.progress.is_irrevocable) {
      finish(send, Status::kUnreachable);
      continue;
    }
    if (send.progress.type) ++context_.counters.reissued_operations;
    give_back(send);
    send.progress = {};
    send.watch.stop();
    peer.with_requests.push_back(send.turn);
    peer.channel->wake();
  }
}

}  // namespace hfisim::rxr

#include "hfisim/host/rxr/receiver.h"

#include <utility>

#include "hfisim/base/errors.h"
#include "hfisim/host/common/handle_code.h"
#include "hfisim/host/rxr/bins.h"

namespace hfisim::rxr {
namespace {

/// What a stored packet is charged beyond its data, so that empty ones are bounded too.
constexpr std::uint64_t kStoreOverheadBytes = 512;
constexpr std::uint32_t kHalfOfIds = 1U << 31;

constexpr EventKind kHeld{"rxr_held", "holds message id {1} from node {0} until id {2} has come"};
constexpr EventKind kOverflow{
    "rxr_overflow", "keeps message id {1} from node {0}, which is beyond its reorder window"};
constexpr EventKind kStoreFull{
    "rxr_store_full", "refuses a packet from node {0} with RNR, since it stores {1} bytes already"};

/// Its place on a coverage axis: eager, medium, long-CTS, long-read or atomic.
int protocol_of(Type type) {
  if (is_medium(type)) return 1;
  if (is_long_cts(type)) return 2;
  if (is_long_read(type)) return 3;
  return is_atomic(type) ? 4 : 0;
}

/// For a message that has just been given its receive's buffers.
void cover_match(EventSink& events, const Inbound& message, CoverLabel<bins::kMatch, 1> how) {
  COVER(events, bins::kMatch, protocol_of(message.type), how,
        message.buffers.total_bytes() < message.length_bytes);
}

}  // namespace

Receiver::Receiver(Context& context, Transfers& transfers, Target& target)
    : context_(context),
      transfers_(transfers),
      target_(target),
      tagged_(context.shared.memory),
      untagged_(context.shared.memory) {}

void Receiver::receive(const Receive& receive, std::optional<TagFilter> filter, Peer* peer) {
  const Selector selector = selector_of(receive, filter);
  Matcher& list = matcher(filter.has_value());
  context_.cpu.spend(Work::kMatch, 0);
  if (UnexpectedEntry* const message = list.find_message(selector)) {
    list.remove(*message);
    return deliver(static_cast<Inbound&>(*message), &receive);
  }
  if (peer == nullptr && receive.peer != kAnyPeer) {
    return context_.completions.push({receive.id, Status::kUnreachable, receive.peer});
  }
  PostedReceive& posted = receives_.make(context_, receive.id, selector, filter.has_value());
  posted.buffers.append(receive.buffers);
  list.add(posted);
  if (peer == nullptr) return;
  peer->receives.push_back(posted.of_peer);
  if (context_.watches_idle_peers) posted.watch.start(*peer->channel);
}

void Receiver::cancel(const Receive& receive, std::optional<TagFilter> filter) {
  PostedEntry* const posted =
      matcher(filter.has_value()).find_posted(receive.id, selector_of(receive, filter));
  if (posted == nullptr) return;
  ++context_.counters.cancelled_receives;
  COVER(context_.shared.events, bins::kQueue, "cancelled");
  end(static_cast<PostedReceive&>(*posted), Status::kCancelled);
}

void Receiver::end(PostedReceive& receive, Status status) {
  context_.completions.push({receive.id(), status, receive.selector().source});
  matcher(receive.is_tagged).remove(receive);
  receives_.release(receive);
}

void Receiver::fail_receives(Peer& peer) {
  for (PostedReceive& receive : peer.receives) end(receive, Status::kUnreachable);
}

std::optional<Sighting> Receiver::probe(const Selector& selector, const Peer* peer, bool claims) {
  context_.cpu.spend(Work::kMatch, 0);
  auto* const message = static_cast<Inbound*>(tagged_.find_message(selector));
  COVER(context_.shared.events, bins::kQueue,
        {{message != nullptr, "probe_finds"}, "probe_misses"});
  if (message == nullptr) {
    if (peer != nullptr || selector.source == kAnyPeer) return std::nullopt;
    return Sighting{Status::kUnreachable, selector.source};
  }
  Sighting sighting{Status::kOk, message->peer.id, message->envelope().tag, message->length_bytes,
                    message->remote_data};
  if (claims) {
    tagged_.remove(*message);
    message->is_claimed = true;
    sighting.claim = ClaimCode::of(*message);
  }
  return sighting;
}

void Receiver::take_claimed(std::uint64_t claim, const Receive* receive) {
  Inbound* const message = ClaimCode::find(transfers_.table(), claim);
  if (message == nullptr || !message->is_claimed) {
    throw InputError("claim: it did not come from claim(), or has been used");
  }
  if (receive == nullptr) ++context_.counters.discarded_messages;
  COVER(context_.shared.events, bins::kQueue, {{receive == nullptr, "discarded"}});
  deliver(*message, receive);
}

// RXR-23 and RXR-30. Ids are compared modulo 2^32, and ahead is told from behind (RXR-W7).
bool Receiver::on_request(Peer& peer, const Parsed& request, ConstBytes packet) {
  const auto msg_id = static_cast<std::uint32_t>(request.header.msg_id);
  if (const auto known = peer.by_msg_id.find(msg_id); known != peer.by_msg_id.end()) {
    return on_segment(*known->second, request);
  }
  const std::uint32_t ahead = msg_id - peer.expected_msg_id;
  COVER(context_.shared.events, bins::kOrder, protocol_of(request.header.type),
        {{ahead == 0, "expected"},
         {ahead >= kHalfOfIds, "behind"},
         {ahead >= context_.config.reorder_window, "beyond_window"},
         "held"});
  COVER(context_.shared.events, bins::kSegment,
        {{is_medium(request.header.type) && request.header.offset != 0, "later_segment_first"}});
  if (ahead >= kHalfOfIds) {
    ++context_.counters.stale_ids;
    return true;
  }
  if (ahead > 0) return hold(peer, request, packet, ahead >= context_.config.reorder_window);
  if (!on_expected(peer, request)) return false;
  ++peer.expected_msg_id;
  release_held(peer);
  return true;
}

PostedReceive* Receiver::find_receive(bool is_tagged, Envelope envelope) {
  context_.cpu.spend(Work::kMatch, 0);
  return static_cast<PostedReceive*>(matcher(is_tagged).find_receive(envelope));
}

bool Receiver::on_expected(Peer& peer, const Parsed& request) {
  const Header& header = request.header;
  if (is_atomic(header.type)) {
    target_.on_atomic(peer, request);
    return true;
  }
  const bool is_tagged = (header.flags & flag::kTagged) != 0;
  PostedReceive* const receive = find_receive(is_tagged, {peer.id, header.tag});
  // An empty list takes one message whatever is stored, so that a probe can always find one.
  if (receive == nullptr && !has_room(request.data) && !matcher(is_tagged).messages().empty()) {
    COVER(context_.shared.events, bins::kRefusal, "store_for_unexpected");
    return refuse(peer);
  }
  Inbound& message = open(peer, request);
  if (is_medium(header.type) && !message.is_whole()) peer.by_msg_id[message.msg_id] = &message;
  if (receive == nullptr) {
    store(message, header.offset, request.data);
    queue_unexpected(message);
  } else {
    match(message, *receive);
    cover_match(context_.shared.events, message, "posted");
    transfers_.place(message, header.offset, request.data);
    begin(message);
  }
  return true;
}

// What overflows the window is kept too, or pushed back, but never dropped.
bool Receiver::hold(Peer& peer, const Parsed& request, ConstBytes packet, bool overflows) {
  if (overflows && !has_room(request.data)) {
    COVER(context_.shared.events, bins::kRefusal, "store_for_held");
    return refuse(peer);
  }
  Inbound& early = open(peer, request);
  early.is_held = true;
  ++peer.held_requests;
  if (context_.watches_idle_peers) early.watch.start(*peer.channel);
  peer.by_msg_id[early.msg_id] = &early;
  store(early, request.header.offset, is_atomic(early.type) ? packet : request.data);
  ++context_.counters.held_messages;
  COVER(context_.shared.events, bins::kWrap,
        {{early.msg_id < peer.expected_msg_id, "held_across_msg_id"}});
  if (overflows) ++context_.counters.reorder_overflows;
  context_.shared.events.record(overflows ? kOverflow : kHeld,
                                {peer.id, early.msg_id, peer.expected_msg_id});
  return true;
}

// Only another segment of the same medium message may share an id (RXR-W7).
bool Receiver::on_segment(Inbound& message, const Parsed& segment) {
  const Header& header = segment.header;
  if (!is_medium(header.type) || header.type != message.type ||
      header.data_len != message.length_bytes || header.tag != message.envelope().tag ||
      segment.data.size() > message.length_bytes - message.received_bytes) {
    ++context_.counters.stale_ids;
    return true;
  }
  COVER(context_.shared.events, bins::kSegment,
        {{message.has_begun, "segment_of_matched"},
         {message.is_held, "segment_of_held"},
         "segment_of_unexpected"});
  if (message.has_begun) {
    ensure(transfers_.add(message, header.offset, segment.data), "a segment fits its message");
    return true;
  }
  if (!has_room(segment.data)) {
    COVER(context_.shared.events, bins::kRefusal, "store_for_segment");
    return refuse(message.peer);
  }
  store(message, header.offset, segment.data);
  message.received_bytes += segment.data.size();
  if (message.is_whole() && !message.is_held) message.peer.by_msg_id.erase(message.msg_id);
  return true;
}

// Every id advances the window, whatever becomes of its request (RXR-W10).
void Receiver::release_held(Peer& peer) {
  for (;; ++peer.expected_msg_id) {
    const auto next = peer.by_msg_id.find(peer.expected_msg_id);
    if (next == peer.by_msg_id.end() || !next->second->is_held) return;
    Inbound& request = *next->second;
    request.is_held = false;
    --peer.held_requests;
    request.watch.stop();
    if (!is_medium(request.type) || request.is_whole()) peer.by_msg_id.erase(next);
    if (is_atomic(request.type)) {
      target_.on_atomic(peer, *parse(*find_layout(request.type), request.pieces[0].bytes()));
      drop_stored(request);
      transfers_.table().release(request);
    } else if (PostedReceive* const receive = find_receive(request.is_tagged, request.envelope())) {
      match(request, *receive);
      cover_match(context_.shared.events, request, "after_hold");
      begin(request);
    } else {
      queue_unexpected(request);
    }
  }
}

Inbound& Receiver::open(Peer& peer, const Parsed& request) {
  const auto kind =
      is_atomic(request.header.type) ? Inbound::Kind::kAtomic : Inbound::Kind::kMessage;
  Inbound& message = transfers_.table().make(context_, peer, kind, request.header);
  message.received_bytes = request.data.size();
  peer.unmatched.push_back(message.of_peer);
  return message;
}

void Receiver::queue_unexpected(Inbound& message) {
  ++context_.counters.unexpected_messages;
  matcher(message.is_tagged).add(message);
}

void Receiver::match(Inbound& message, PostedReceive& receive) {
  message.id = receive.id();
  message.buffers = std::move(receive.buffers);
  matcher(receive.is_tagged).remove(receive);
  receives_.release(receive);
}

void Receiver::deliver(Inbound& message, const Receive* receive) {
  if (receive != nullptr) {
    message.id = receive->id;
    message.buffers.append(receive->buffers);
    cover_match(context_.shared.events, message, {{message.is_claimed, "claimed"}, "unexpected"});
  }
  message.is_claimed = false;
  if (message.is_lost) return transfers_.finish(message, Status::kUnreachable);
  begin(message);
}

void Receiver::begin(Inbound& message) {
  for (const Inbound::Piece& piece : message.pieces) {
    transfers_.place(message, piece.offset, piece.bytes());
  }
  drop_stored(message);
  transfers_.begin(message);
}

bool Receiver::has_room(ConstBytes data) const {
  return stored_bytes_ + data.size() + kStoreOverheadBytes <=
         context_.config.unexpected_limit_bytes;
}

bool Receiver::refuse(const Peer& peer) {
  ++context_.counters.store_full_refusals;
  context_.shared.events.record(kStoreFull, {peer.id, stored_bytes_});
  return false;
}

void Receiver::store(Inbound& message, std::uint64_t offset, ConstBytes data) {
  context_.cpu.spend(Work::kCopy, data.size());
  message.pieces.push_back({offset, data.size(), context_.shared.buffers.take(data.size())});
  std::copy_n(data.data(), data.size(), message.pieces.back().buffer.bytes().data());
  stored_bytes_ += data.size() + kStoreOverheadBytes;
}

void Receiver::drop_stored(Inbound& message) {
  for (const Inbound::Piece& piece : message.pieces) {
    stored_bytes_ -= piece.size_bytes + kStoreOverheadBytes;
  }
  message.pieces.clear();
}

void Receiver::abandon(Peer& peer, bool has_successor) {
  peer.by_msg_id.clear();
  peer.held_requests = 0;
  for (Inbound& message : peer.unmatched) {
    if (!message.is_held && message.is_whole() && !is_long_read(message.type)) continue;
    COVER(context_.shared.events, bins::kAbandoned, "held_or_partial", has_successor);
    drop_stored(message);
    if (message.is_unexpected()) matcher(message.is_tagged).remove(message);
    message.is_lost = true;
    if (!message.is_claimed) transfers_.table().release(message);
  }
}

}  // namespace hfisim::rxr

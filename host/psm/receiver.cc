#include "hfisim/host/psm/receiver.h"

#include <algorithm>
#include <set>
#include <utility>

#include <fmt/core.h>

#include "hfisim/base/errors.h"
#include "hfisim/host/common/handle_code.h"
#include "hfisim/host/psm/bins.h"

namespace hfisim::psm {
namespace {

// A length on the wire is only a claim, so a longer message's buffer grows as its bytes come.
constexpr std::uint64_t kFirstBufferBytes = 64 * kKiB;

/// The length of the message that a packet starts, or nothing if its payload contradicts it.
std::optional<std::uint32_t> message_length(const ReceivedPacket& packet) {
  const Opcode opcode = opcode_of(packet.header);
  const std::uint32_t length = opcode == Opcode::kTiny ? packet.header.get<field::TinyLength>()
                                                       : packet.header.get<field::MessageLength>();
  const std::size_t payload = packet.payload.size();
  bool fits = payload < std::uint64_t{length} + kDwordBytes;
  if (opcode == Opcode::kTiny) fits = length <= kMaxTinyBytes && payload == 0;
  if (opcode == Opcode::kShort) fits = payload == length - length % kDwordBytes;
  if (opcode == Opcode::kLongRts) fits = payload == 0 || payload == length;
  return fits ? std::optional{length} : std::nullopt;
}

/// Nothing more can come from it. Null stands for any peer.
bool is_gone(const Connection* named) {
  return named != nullptr && !named->is_open() && !named->in_progress();
}

/// For a message that has just been bound to its receive.
void cover_match(EventSink& events, const IncomingMessage& message, CoverLabel<bins::kMatch> how) {
  COVER(events, bins::kMatch, how, message.send_token.has_value(),
        message.receive->target().size() < message.length_bytes);
}

}  // namespace

Receiver::Receiver(SendPath& path, ExpectedReceiver& expected)
    : path_(path),
      context_(path.context),
      expected_(expected),
      matcher_(context_.memory),
      held_(&context_.memory) {}

ReceiveRequest& Receiver::make_request(const Receive& receive, Peer* named, TagFilter filter) {
  if (requests_.in_use() > Token::Index::kMax) {
    throw InputError("count: PSM can have at most 16777216 receives posted");
  }
  return requests_.make(path_, requests_, receive, named, filter);
}

void Receiver::post(const Receive& receive, Connection* named, TagFilter filter) {
  ReceiveRequest& request =
      make_request(receive, named != nullptr ? &named->peer() : nullptr, filter);
  context_.driver.spend(Work::kMatch);
  if (UnexpectedEntry* entry = matcher_.find_message(request.selector())) {
    matcher_.remove(*entry);
    auto& message = static_cast<IncomingMessage&>(*entry);
    bind(message, request);
    cover_match(context_.events, message,
                {{message.unfinished_link.linked(), "arriving"}, "unexpected"});
    hand_over_if_ready(message);
  } else if (is_gone(named)) {
    request.fail();
  } else {
    matcher_.add(request);
  }
}

std::optional<Sighting> Receiver::probe(Connection* named, TagFilter filter, bool claims) {
  context_.driver.spend(Work::kMatch);
  const Selector selector = selector_of(named != nullptr ? &named->peer() : nullptr, filter);
  auto* message = static_cast<IncomingMessage*>(matcher_.find_message(selector));
  COVER(context_.events, bins::kQueue, {{message != nullptr, "probe_finds"}, "probe_misses"});
  if (message == nullptr) {
    if (!is_gone(named)) return std::nullopt;
    return Sighting{.status = Status::kUnreachable, .peer = named->peer().route.id()};
  }
  Sighting sighting{.peer = message->peer.route.id(),
                    .tag = message->envelope().tag,
                    .message_bytes = message->length_bytes};
  if (claims) {
    matcher_.remove(*message);
    message->is_claimed = true;
    sighting.claim = ClaimCode::of(*message);
  }
  return sighting;
}

void Receiver::post_claimed(const Receive& receive, std::uint64_t claim) {
  IncomingMessage* message = ClaimCode::find(messages_, claim);
  if (message == nullptr || !std::exchange(message->is_claimed, false)) {
    context_.completions.push(
        {.id = receive.id, .status = Status::kUnreachable, .peer = receive.peer});
    return;
  }
  bind(*message, make_request(receive, &message->peer, {}));
  cover_match(context_.events, *message, "claimed");
  hand_over_if_ready(*message);
}

void Receiver::cancel(OperationId id, const Selector& selector) {
  PostedEntry* posted = matcher_.find_posted(id, selector);
  if (posted == nullptr) return;
  matcher_.remove(*posted);
  COVER(context_.events, bins::kQueue, "cancelled");
  static_cast<ReceiveRequest*>(posted)->cancel();
}

Verdict Receiver::on_message(Peer& peer, const ReceivedPacket& packet) {
  const bool continues =
      opcode_of(packet.header) == Opcode::kEager && packet.header.get<field::Offset>() != 0;
  return continues ? on_later_fragment(peer, packet) : on_first_packet(peer, packet);
}

// ORD-2 and ORD-3.
Verdict Receiver::on_first_packet(Peer& peer, const ReceivedPacket& packet) {
  const std::optional<std::uint32_t> length = message_length(packet);
  const MessageSequence sequence{packet.header.get<field::MsgSeq>()};
  // Half way round is ahead: it is the first that the largest `hold_limit` has no room for.
  const std::int64_t ahead = -peer.messages.expected.ahead_of(sequence);
  COVER(context_.events, bins::kOrder, "matched",
        {{ahead == 0, "in_turn"},
         {ahead < 0, "stale"},
         {ahead > context_.config.held_messages, "too_far"},
         "held"});
  if (!length || ahead < 0 || (ahead > 0 && held_.contains(held_key(peer, sequence)))) {
    return Verdict::kMalformed;
  }
  if (ahead > context_.config.held_messages) return Verdict::kNoRoom;

  IncomingMessage& message = messages_.make(peer, packet.header, *length);
  if (ahead == 0) {
    offer(message);
  } else {
    ++context_.counters.held_messages;
    message.is_held = true;
    COVER(context_.events, bins::kWrap,
          {{sequence.value() < peer.messages.expected.value(), "held_across_msgseq"}});
    held_.emplace(held_key(peer, sequence), &message);
  }
  store_first_packet(message, packet);
  if (!message.send_token && !message.has_all_data()) {
    peer.unfinished[packet.header.get<bth::Flow>()].push_front(message.unfinished_link);
  }
  hand_over_if_ready(message);
  if (ahead == 0) release_held(peer);
  return Verdict::kAccepted;
}

// MQ-13: a fragment may overlap the one before it, and the last may be padded.
Verdict Receiver::on_later_fragment(Peer& peer, const ReceivedPacket& packet) {
  const Header& header = packet.header;
  const std::uint32_t offset = header.get<field::Offset>();
  for (IncomingMessage& message : peer.unfinished[header.get<bth::Flow>()]) {
    if (message.sequence.value() != header.get<field::MsgSeq>()) continue;
    if (header.get<field::MessageLength>() != message.length_bytes ||
        offset > message.arrived_bytes ||
        offset + packet.payload.size() >= std::uint64_t{message.length_bytes} + kDwordBytes) {
      break;
    }
    store(message, offset, packet.payload);
    if (message.has_all_data()) message.unfinished_link.unlink();
    hand_over_if_ready(message);
    return Verdict::kAccepted;
  }
  return Verdict::kMalformed;
}

void Receiver::store_first_packet(IncomingMessage& message, const ReceivedPacket& packet) {
  const Opcode opcode = opcode_of(packet.header);
  store(message, 0,
        opcode == Opcode::kTiny
            ? inline_bytes(packet.header, field::kTinyData, message.length_bytes)
            : packet.payload);
  if (opcode == Opcode::kShort) {
    store(message, message.arrived_bytes,
          inline_bytes(packet.header, field::kShortTail, message.length_bytes % kDwordBytes));
  }
}

void Receiver::store(IncomingMessage& message, std::uint32_t offset_bytes, ConstBytes bytes) {
  bytes = bytes.first(std::min<std::size_t>(bytes.size(), message.length_bytes - offset_bytes));
  const auto end = static_cast<std::uint32_t>(offset_bytes + bytes.size());
  if (message.receive == nullptr && end > message.buffer.bytes().size()) {
    if (message.arrived_bytes == 0) {
      ++context_.counters.rx_sysbuf_num;
      context_.counters.rx_sysbuf_bytes += message.length_bytes;
    }
    Buffer larger = context_.buffers.take(std::min<std::uint64_t>(
        message.length_bytes, std::max<std::uint64_t>(kFirstBufferBytes, end)));
    context_.copy(message.buffer.bytes().first(message.arrived_bytes), larger.bytes());
    message.buffer = std::move(larger);
  }
  context_.copy(bytes,
                message.receive != nullptr ? message.receive->target() : message.buffer.bytes(),
                offset_bytes);
  message.arrived_bytes = std::max(message.arrived_bytes, end);
}

// MQ-2, for the message whose turn it is.
void Receiver::offer(IncomingMessage& message) {
  message.peer.messages.expected = message.sequence.next();
  context_.driver.spend(Work::kMatch);
  Counters& counters = context_.counters;
  if (PostedEntry* entry = matcher_.find_receive(message.envelope())) {
    matcher_.remove(*entry);
    bind(message, static_cast<ReceiveRequest&>(*entry));
    cover_match(context_.events, message, "posted");
    ++counters.rx_user_num;
    counters.rx_user_bytes += message.length_bytes;
  } else {
    matcher_.add(message);
    ++counters.rx_sys_num;
    counters.rx_sys_bytes += message.length_bytes;
  }
}

void Receiver::release_held(Peer& peer) {
  while (!held_.empty()) {
    const auto due = held_.find(held_key(peer, peer.messages.expected));
    if (due == held_.end()) return;
    IncomingMessage& message = *due->second;
    held_.erase(due);
    message.is_held = false;
    offer(message);
    hand_over_if_ready(message);
  }
}

// MQ-3: what has come is copied now, and the rest goes straight to the receive.
void Receiver::bind(IncomingMessage& message, ReceiveRequest& request) {
  request.match(message.peer, message.envelope().tag, message.length_bytes);
  context_.copy(message.buffer.bytes().first(message.arrived_bytes), request.target());
  message.buffer = {};
  message.receive = &request;
}

void Receiver::hand_over_if_ready(IncomingMessage& message) {
  if (message.receive == nullptr || (!message.send_token && !message.has_all_data())) return;
  ReceiveRequest& request = *message.receive;
  const std::optional<std::uint32_t> send_token = message.send_token;
  const bool has_data = message.has_all_data();
  messages_.release(message);
  if (!send_token) {
    request.complete();
  } else if (!has_data && expected_.takes(request.target().size())) {
    expected_.start(request, *send_token);
  } else {
    request.send_plain_cts(*send_token, has_data);
  }
}

Verdict Receiver::on_long_data(const Peer& peer, const ReceivedPacket& packet) {
  ReceiveRequest* request = Token::find(requests_, packet.header.get<field::ReceiveToken>());
  return request != nullptr && request->peer() == &peer && request->on_long_data(packet)
             ? Verdict::kAccepted
             : Verdict::kMalformed;
}

void Receiver::fail(const Peer& peer, Parting parting) {
  expected_.abandon(peer);
  messages_.for_each([&](IncomingMessage& message) {
    if (&message.peer != &peer) return;
    const bool awaits_receive = message.is_unexpected() || message.is_claimed;
    if (awaits_receive && parting == Parting::kClosed && message.has_all_data() &&
        !message.send_token) {
      return;
    }
    if (message.is_unexpected()) matcher_.remove(message);
    if (message.is_held) held_.erase(held_key(peer, message.sequence));
    messages_.release(message);
  });
  requests_.for_each([&](ReceiveRequest& request) {
    if (request.peer() != &peer) return;
    if (request.is_posted()) matcher_.remove(request);
    request.fail();
  });
}

void Receiver::list_awaited(std::vector<std::string>& lines) const {
  std::set<std::string> distinct;
  requests_.for_each([&](const ReceiveRequest& request) {
    if (request.peer() == nullptr) {
      distinct.insert("a message from any node");
    } else if (request.is_posted() || request.awaits_long_data()) {
      distinct.insert(fmt::format("{} from node {}",
                                  request.is_posted() ? "a message" : "LONG_DATA",
                                  request.peer()->route.id()));
    }
  });
  messages_.for_each([&](const IncomingMessage& message) {
    const PeerId peer = message.peer.route.id();
    if (message.is_held) {
      distinct.insert(fmt::format("message {} from node {}, which later ones overtook",
                                  message.peer.messages.expected.value(), peer));
    } else if (message.unfinished_link.linked()) {
      distinct.insert(fmt::format("the rest of an EAGER message from node {}", peer));
    }
  });
  lines.insert(lines.end(), distinct.begin(), distinct.end());
}

}  // namespace hfisim::psm

#include "hfisim/host/rxd/mailbox.h"

#include <algorithm>
#include <set>
#include <utility>

#include <fmt/core.h>

#include "hfisim/host/common/handle_code.h"
#include "hfisim/host/rxd/bins.h"

namespace hfisim::rxd {
namespace {

Op op_of(std::optional<TagFilter> filter) { return filter ? Op::kTagged : Op::kMsg; }

}  // namespace

Mailbox::Mailbox(Context& context, Transmitter& transmitter, Windows& windows)
    : context_(context), transmitter_(transmitter), windows_(windows) {}

bool Mailbox::on_message(Peer& peer, const Packet& start) {
  Matcher& matcher = lists(start.operation.op);
  context_.driver.spend(Work::kMatch, 0);
  if (PostedEntry* entry = matcher.find_receive({peer.id, start.operation.tag})) {
    auto& receive = static_cast<PostedReceive&>(*entry);
    COVER(context_.events, bins::kMatch, "posted");
    match(windows_.take_slot(peer, start), receive.id(), receive.buffers, start.payload);
    remove(receive);
    return true;
  }
  // One receive slot is kept for transfers that can finish without the application.
  const Config& config = context_.config;
  if (unexpected_ >= std::min(config.unexpected_limit, config.receive_slots - 1)) return false;
  Incoming& message = windows_.take_slot(peer, start);
  message.first_bytes.emplace(context_, start.payload);
  matcher.add(message);
  ++unexpected_;
  ++context_.counters.unexpected_messages;
  return true;
}

void Mailbox::post(const Receive& receive, std::optional<TagFilter> filter, Peer* named) {
  const Op op = op_of(filter);
  const Selector selector = selector_of(receive, filter);
  if (Incoming* message = find_message(op, selector)) {
    COVER(context_.events, bins::kMatch, "unexpected");
    return match(*message, receive.id, receive.buffers, take_unexpected(*message).bytes());
  }
  PostedReceive& posted = receives_.make(context_, receive, selector, op, named);
  lists(op).add(posted);
  // A start that found no room may be the one that it waits for.
  if (named == nullptr) return transmitter_.invite(Shortage::kUnexpectedRoom);
  named->posted.push_back(posted.of_peer);
  transmitter_.invite(*named);
}

void Mailbox::cancel(const Receive& receive, std::optional<TagFilter> filter) {
  context_.driver.spend(Work::kMatch, 0);
  PostedEntry* posted = lists(op_of(filter)).find_posted(receive.id, selector_of(receive, filter));
  if (posted == nullptr) return;
  ++context_.counters.cancelled_receives;
  COVER(context_.events, bins::kMatch, "cancelled");
  end(static_cast<PostedReceive&>(*posted), Status::kCancelled);
}

std::optional<Sighting> Mailbox::probe(const Selector& selector, Claim claim) {
  Incoming* message = find_message(Op::kTagged, selector);
  if (message == nullptr) return std::nullopt;
  COVER(context_.events, bins::kMatch, {{claim == Claim::kYes, "claimed"}, "peeked"});
  if (claim == Claim::kYes) {
    tagged_.remove(*message);
    ++context_.counters.claimed_messages;
  }
  return Sighting{.peer = message->peer.id,
                  .tag = message->header.tag,
                  .message_bytes = message->header.size_bytes,
                  .remote_data = message->header.remote_data,
                  .claim = claim == Claim::kYes ? ClaimCode::of(*message) : 0};
}

void Mailbox::receive_claimed(const Receive& receive, std::uint64_t claim) {
  if (Incoming* message = find_claimed(claim)) {
    return match(*message, receive.id, receive.buffers, take_unexpected(*message).bytes());
  }
  context_.completions.push({receive.id, Status::kUnreachable, receive.peer});
}

void Mailbox::discard(std::uint64_t claim) {
  Incoming* message = find_claimed(claim);
  if (message == nullptr) return;
  take_unexpected(*message);
  ++context_.counters.discarded_messages;
  COVER(context_.events, bins::kMatch, "discarded");
  transmitter_.discard(message->peer, message->id);
  windows_.release(*message, Fate::kDiscarded);
}

void Mailbox::abandon(Peer& peer) {
  for (Incoming& transfer : peer.incoming) {
    if (transfer.first_bytes) take_unexpected(transfer);
    windows_.release(transfer, Fate::kAbandoned);
  }
  for (PostedReceive& receive : peer.posted) end(receive, Status::kUnreachable);
}

Incoming* Mailbox::find_message(Op op, const Selector& selector) {
  context_.driver.spend(Work::kMatch, 0);
  return static_cast<Incoming*>(lists(op).find_message(selector));
}

Incoming* Mailbox::find_claimed(std::uint64_t claim) const {
  Incoming* message = windows_.find(ClaimCode::handle(claim));
  return message != nullptr && message->first_bytes && !message->is_unexpected() ? message
                                                                                 : nullptr;
}

Copy Mailbox::take_unexpected(Incoming& message) {
  if (message.is_unexpected()) lists(message.header.op).remove(message);
  --unexpected_;
  transmitter_.invite(Shortage::kUnexpectedRoom);
  return *std::exchange(message.first_bytes, std::nullopt);
}

void Mailbox::match(Incoming& message, OperationId id, std::span<const Bytes> buffers,
                    ConstBytes first_bytes) {
  message.receive = id;
  message.buffers.assign(buffers.begin(), buffers.end());
  message.cursor = BufferCursor<Bytes>(message.buffers);
  windows_.open(message, first_bytes);
}

void Mailbox::remove(PostedReceive& receive) {
  Peer* const named = receive.peer;
  lists(receive.op).remove(receive);
  receives_.release(receive);
  if (named != nullptr && named->watch && named->posted.empty()) named->watch->cancel();
}

void Mailbox::end(PostedReceive& receive, Status status) {
  context_.completions.push({receive.id(), status, receive.selector().source});
  remove(receive);
}

void Mailbox::list_awaited(std::vector<std::string>& lines) const {
  std::set<PeerId> sources;
  receives_.for_each(
      [&sources](const PostedReceive& receive) { sources.insert(receive.selector().source); });
  for (const PeerId source : sources) {
    lines.push_back(source == kAnyPeer ? "a message from any node"
                                       : fmt::format("a message from node {}", source));
  }
}

}  // namespace hfisim::rxd

#include "hfisim/host/psm/active_receiver.h"

#include <algorithm>
#include <utility>

#include "hfisim/base/errors.h"
#include "hfisim/host/psm/active_packet.h"
#include "hfisim/host/psm/bins.h"

namespace hfisim::psm {
namespace {

constexpr std::uint32_t kMostHeld = 1024;

class OneReply final : public Replier {
 public:
  OneReply(ActiveSender& sender, Peer& peer) : sender_(sender), peer_(peer) {}

  void reply(const ActiveMessage& message) override {
    ensure(!std::exchange(used_, true), "a handler replies at most once");
    sender_.reply(peer_, message);
  }

 private:
  ActiveSender& sender_;
  Peer& peer_;
  bool used_ = false;
};

}  // namespace

Verdict ActiveReceiver::on_packet(Peer& peer, const ReceivedPacket& packet) {
  const Opcode opcode = opcode_of(packet.header);
  ActiveArguments arguments;
  const std::optional<ActiveMessage> message =
      decode_active(packet.header, packet.payload, arguments);
  if (!message) return Verdict::kMalformed;
  if (opcode == Opcode::kAmRequest && !sender_.can_reply_to(peer)) {
    COVER(context_.events, bins::kWait, "reply_slot");
    return Verdict::kNoRoom;
  }

  const MessageSequence sequence{packet.header.get<field::MsgSeq>()};
  const std::int64_t ahead = sequence.ahead_of(peer.active.expected);
  const bool is_too_far = ahead > std::min(kMostHeld, context_.config.held_messages);
  COVER(context_.events, bins::kOrder, "active",
        {{ahead == 0, "in_turn"}, {ahead < 0, "stale"}, {is_too_far, "too_far"}, "held"});
  if (is_too_far) return Verdict::kNoRoom;
  if (ahead == 0) {
    COVER(context_.events, bins::kActive,
          {{opcode == Opcode::kAmReply, "reply"},
           {opcode == Opcode::kAmRequest, "request"},
           "no_reply"},
          {{message->data.empty(), "no_data"},
           {packet.header.get<field::AmIsTiny>() != 0, "in_header"},
           "in_payload"});
    run(peer, opcode, *message);
    release_held(peer);
  } else if (ahead < 0 || held_.contains(held_key(peer, sequence))) {
    ++context_.counters.duplicate_packets;
  } else {
    hold(peer, sequence, packet);
  }
  return Verdict::kAccepted;
}

void ActiveReceiver::hold(const Peer& peer, MessageSequence sequence,
                          const ReceivedPacket& packet) {
  Held held{&peer, packet.header, context_.buffers.take(packet.payload.size()),
            packet.payload.size()};
  context_.copy(packet.payload, held.storage.bytes());
  held_.emplace(held_key(peer, sequence), std::move(held));
  ++context_.counters.held_messages;
}

void ActiveReceiver::release_held(Peer& peer) {
  while (const auto due = held_.extract(held_key(peer, peer.active.expected))) {
    const Held& held = due.mapped();
    ActiveArguments arguments;
    run(peer, opcode_of(held.header),
        *decode_active(held.header, held.storage.bytes().first(held.payload_bytes), arguments));
  }
}

void ActiveReceiver::run(Peer& peer, Opcode opcode, const ActiveMessage& message) {
  peer.active.expected = peer.active.expected.next();
  COVER(context_.events, bins::kWrap, {{peer.active.expected.value() == 0, "active_msgseq"}});
  Counters& counters = context_.counters;
  if (handlers_ == nullptr) {
    ++counters.unknown_packets;
    return;
  }
  const bool is_reply = opcode == Opcode::kAmReply;
  ++(is_reply ? counters.am_reply_recv : counters.am_request_recv);
  OneReply replier(sender_, peer);
  handlers_->on_active_message(peer.route.id(), message, is_reply,
                               opcode == Opcode::kAmRequest ? &replier : nullptr);
}

void ActiveReceiver::abandon(const Peer& peer) {
  std::erase_if(held_, [&](const auto& entry) { return entry.second.peer == &peer; });
}

}  // namespace hfisim::psm

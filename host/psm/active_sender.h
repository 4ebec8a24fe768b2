// Active messages on their way out (AM-5, AM-6). Each is copied when it is posted.
//
// A reply must never wait, so replies have slots of their own, and a request is refused while they
// are all in use. An endpoint whose own request is unacknowledged refuses none: its replies may be
// queued behind that request, and two such endpoints would refuse each other for ever.
#pragma once

#include <cstdint>

#include "hfisim/host/common/active_messages.h"
#include "hfisim/host/psm/peer.h"

namespace hfisim::psm {

class ActiveSender;

class ActiveSend final : public Pooled, public BlockUser, public BlockOwner {
 public:
  ActiveSend(ActiveSender& sender, Peer& peer, Opcode opcode, const ActiveMessage& message,
             OperationId id);

 private:
  friend ActiveSender;

  bool queue_blocks() override;
  void on_block_released() override;
  void queue();
  [[nodiscard]] bool is_reply() const { return opcode_of(header_) == Opcode::kAmReply; }

  ActiveSender& sender_;
  Peer& peer_;
  Header header_;
  Buffer payload_;
  const OperationId id_;
  const std::size_t data_bytes_;
  Status status_ = Status::kOk;
  bool has_slot_ = false;
  bool has_block_ = false;
  Link<ActiveSend> slot_link_{this};
};

class ActiveSender {
 public:
  explicit ActiveSender(SendPath& path) : path_(path), context_(path.context) {}

  /// AM-1.
  [[nodiscard]] static std::size_t max_data_bytes(const Peer& peer);
  /// Both throw InputError for a message that does not fit one packet.
  void request(OperationId id, Peer& peer, const ActiveMessage& message, bool wants_reply);
  void reply(Peer& peer, const ActiveMessage& message);
  [[nodiscard]] bool can_reply_to(const Peer& peer) const {
    return peer.active_replies < reply_slots() || peer.active_requests > 0;
  }
  /// Fails every request to the peer.
  void fail(Peer& peer);

  [[nodiscard]] std::size_t sends() const { return sends_.in_use(); }

 private:
  friend ActiveSend;

  [[nodiscard]] std::uint32_t request_slots() const { return context_.config.active_slots / 3; }
  [[nodiscard]] std::uint32_t reply_slots() const { return 2 * request_slots() + 1; }
  [[nodiscard]] ActiveSend& make(Peer& peer, Opcode opcode, const ActiveMessage& message,
                                 OperationId id);
  static void take_slot(ActiveSend& request);
  void finish(ActiveSend& send);

  SendPath& path_;
  Context& context_;
  Pool<ActiveSend> sends_;
};

}  // namespace hfisim::psm

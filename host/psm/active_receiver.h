// Runs the handlers of a peer's active messages, in the order sent whichever flows they took
// (AM-4).
#pragma once

#include <cstdint>
#include <unordered_map>

#include "hfisim/host/psm/active_sender.h"

namespace hfisim::psm {

class ActiveReceiver {
 public:
  ActiveReceiver(Context& context, ActiveSender& sender)
      : context_(context), sender_(sender), held_(&context.memory) {}

  void set_handlers(ActiveHandlers& handlers) { handlers_ = &handlers; }
  [[nodiscard]] Verdict on_packet(Peer& peer, const ReceivedPacket& packet);
  /// Drops what is held of the peer's.
  void abandon(const Peer& peer);

  [[nodiscard]] std::size_t held() const { return held_.size(); }

 private:
  struct Held {
    const Peer* peer;
    Header header;
    Buffer storage;
    std::size_t payload_bytes;
  };

  void hold(const Peer& peer, MessageSequence sequence, const ReceivedPacket& packet);
  void release_held(Peer& peer);
  void run(Peer& peer, Opcode opcode, const ActiveMessage& message);

  Context& context_;
  ActiveSender& sender_;
  ActiveHandlers* handlers_ = nullptr;
  std::pmr::unordered_map<std::uint64_t, Held> held_;
};

}  // namespace hfisim::psm
